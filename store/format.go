package store

import (
	"encoding/json"

	"github.com/gcfarm/gcfarm/store/internal/layout"
)

// firstSealedFormat is the first whose values have checksums.
const firstSealedFormat = 2

// An upgrade returns a value's content as the next format has it.
type upgrade func(table layout.Table, content []byte) []byte

// upgradesFrom returns the steps from a format to the current one. A released step
// never changes: a new format appends one, and adds a fixture to testdata.
func upgradesFrom(format int) []upgrade {
	return []upgrade{foldPlaceIntoSpec}[format-1:]
}

// foldPlaceIntoSpec moves a cell's hardware and build, which format 1 kept beside
// its spec, into it. It knows none of today's types, since they will change.
func foldPlaceIntoSpec(table layout.Table, content []byte) []byte {
	var cell, spec map[string]json.RawMessage
	if table != layout.Cells || json.Unmarshal(content, &cell) != nil || json.Unmarshal(cell["spec"], &spec) != nil || spec == nil {
		return content
	}
	for _, axis := range []string{"hardware", "build"} {
		if value, ok := cell[axis]; ok {
			spec[axis] = value
			delete(cell, axis)
		}
	}
	cell["spec"], _ = json.Marshal(spec) // both came from JSON
	content, _ = json.Marshal(cell)
	return content
}
