package policy

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
)

// Ages is the bytes of young objects by the pauses that they have survived.
type Ages [object.MaxAge + 1]mem.Size

// tenuringAge returns the first age at which objects have stopped dying: most of
// those that were one younger before the pause are still there. Copying them
// within the young generation again would be in vain.
func tenuringAge(before, after *Ages, limit int) int {
	for age := 2; age < limit; age++ {
		if after[age] > 0 && after[age] >= before[age-1]/4*3 {
			return age
		}
	}
	return limit
}
