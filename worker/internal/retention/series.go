// Package retention turns the engine's retainer censuses into what a trial
// leaves: a series in its record, and a profile that go tool pprof opens.
package retention

import (
	"time"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/store/trial"
)

// These bound the size of a trial's record.
const (
	maxCensuses = 120
	maxSets     = 16
)

// other labels the sum of the sets that a census in a record does not list.
const other = "OTHER"

// Series returns censuses for a record, whose offsets clock gives. A long series
// is thinned evenly, and keeps its first, last and largest census.
func Series(censuses []gcengine.Census, clock func(offset time.Duration) int64) []trial.Census {
	var series []trial.Census
	peak, stride := largest(censuses), (len(censuses)+maxCensuses-1)/maxCensuses
	for i, census := range censuses {
		if i%stride == 0 || i == peak || i == len(censuses)-1 {
			series = append(series, trial.Census{AtNS: clock(census.At), AllocatedBytes: census.AllocatedBytes, Sets: topSets(census.Sets)})
		}
	}
	return series
}

func topSets(sets []gcengine.RetainerSet) []trial.RetainerSet {
	top := []trial.RetainerSet{}
	for i, set := range sets {
		if i < maxSets {
			top = append(top, trial.RetainerSet{Retainers: set.Retainers})
		} else if i == maxSets {
			top = append(top, trial.RetainerSet{Retainers: []string{other}})
		}
		top[len(top)-1].Bytes += set.Bytes
		top[len(top)-1].Objects += set.Objects
	}
	return top
}

// largest returns the index of the census with the most bytes, the last of
// equals, or -1 if there is none.
func largest(censuses []gcengine.Census) int {
	index, most := -1, int64(0)
	for i, census := range censuses {
		var bytes int64
		for _, set := range census.Sets {
			bytes += set.Bytes
		}
		if bytes >= most {
			index, most = i, bytes
		}
	}
	return index
}
