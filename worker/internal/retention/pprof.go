package retention

import (
	"bytes"
	"fmt"
	"os"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/gcfarm/gcfarm/gcengine"
)

// SaveProfile writes the largest of the censuses to a file, as a pprof profile.
// There must be at least one.
func SaveProfile(path string, censuses []gcengine.Census) error {
	var data bytes.Buffer
	err := newProfile(censuses).Write(&data)
	if err == nil {
		err = os.WriteFile(path, data.Bytes(), 0o666)
	}
	if err != nil {
		return fmt.Errorf("retainer profile: %w", err)
	}
	return nil
}

// newProfile makes each set a function, and the members of a shared set its
// callers. A retainer's flat value is then what it alone keeps alive, and its
// cumulative value all that it has a part in.
func newProfile(censuses []gcengine.Census) *profile.Profile {
	p := &profile.Profile{
		SampleType:        []*profile.ValueType{{Type: "inuse_objects", Unit: "count"}, {Type: "inuse_space", Unit: "bytes"}},
		DefaultSampleType: "inuse_space",
		// Saying that the names are known keeps pprof from looking for a binary.
		Mapping: []*profile.Mapping{{ID: 1, File: "retainers", HasFunctions: true}},
	}
	peak := largest(censuses)
	census := censuses[peak]
	p.Comments = []string{fmt.Sprintf("Census %d of %d, the largest, after %d bytes of allocation", peak+1, len(censuses), census.AllocatedBytes)}

	locations := map[string]*profile.Location{}
	locate := func(name string) *profile.Location {
		if locations[name] == nil {
			id := uint64(len(locations) + 1)
			function := &profile.Function{ID: id, Name: name}
			locations[name] = &profile.Location{ID: id, Mapping: p.Mapping[0], Line: []profile.Line{{Function: function}}}
			p.Function, p.Location = append(p.Function, function), append(p.Location, locations[name])
		}
		return locations[name]
	}
	for _, set := range census.Sets {
		stack := []*profile.Location{locate(strings.Join(set.Retainers, " + "))}
		if len(set.Retainers) > 1 {
			for _, label := range set.Retainers {
				stack = append(stack, locate(label))
			}
		}
		for _, share := range set.Types {
			p.Sample = append(p.Sample, &profile.Sample{
				Location: stack, Value: []int64{share.Objects, share.Bytes}, Label: map[string][]string{"type": {share.Type}},
			})
		}
	}
	return p
}
