package analysis

import "strings"

// Counters are a trial's counters by what they count.
type Counters struct {
	// Metadata is by kind of side table, and the pins are by type.
	Metadata, PinnedBytes, PinnedObjects, Others map[string]int64
}

// SplitCounters sorts counters by their names.
func SplitCounters(counters map[string]int64) Counters {
	c := Counters{map[string]int64{}, map[string]int64{}, map[string]int64{}, map[string]int64{}}
	for name, n := range counters {
		pinned, isPin := strings.CutPrefix(name, "pins.type.")
		if kind, ok := MetadataKind(name); ok {
			c.Metadata[kind] = n
		} else if typeName, ok := strings.CutSuffix(pinned, ".bytes"); ok && isPin {
			c.PinnedBytes[typeName] = n
		} else if typeName, ok := strings.CutSuffix(pinned, ".objects"); ok && isPin {
			c.PinnedObjects[typeName] = n
		} else {
			c.Others[name] = n
		}
	}
	return c
}
