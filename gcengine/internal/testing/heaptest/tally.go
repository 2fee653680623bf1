package heaptest

import (
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/gcengine"
)

// Tally returns a function that adds up counters, written "a b", over heaps. When
// the test ends none of them may be 0, which proves that their mechanisms ran.
func Tally(t *testing.T, counters string) func(*testing.T, *gcengine.Heap) {
	sums := map[string]int64{}
	t.Cleanup(func() {
		for name, sum := range sums {
			if sum == 0 {
				t.Errorf("%s stayed 0", name)
			}
		}
	})
	return func(t *testing.T, h *gcengine.Heap) {
		for name := range strings.FieldsSeq(counters) {
			sums[name] += Counter(t, h, name)
		}
	}
}

// Inline has the future mutators of a verified heap take the inlined paths, which
// Verify otherwise bypasses. The heap is still checked around each pause, so a store
// that a filter wrongly lets through is caught.
func Inline(_ *testing.T, h *gcengine.Heap) { Core(h).Verifying = false }
