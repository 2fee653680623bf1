package sgen

import (
	"testing"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
)

// A program with a steady live set, of which each nursery replaces what it can.
func TestSizingSimulation(t *testing.T) {
	const heap = 256 * mem.MiB
	for _, fixed := range []mem.Size{0, 4 * mem.MiB, 2 * heap} {
		for _, live := range []mem.Size{mem.MiB, 40 * mem.MiB, 200 * mem.MiB} {
			s, old, minors, majors := newSizing(fixed, heap), live, 0, 0
			for range 1000 {
				nursery := s.nursery(heap - old)
				if old+2*nursery > heap || fixed != 0 && nursery > fixed {
					t.Fatalf("fixed %d, live %d: a nursery of %d beside %d old bytes", fixed, live, nursery, old)
				}
				if s.majorDue(heap - old) {
					if !s.markingDue(heap - old) {
						t.Fatal("a major collection is due before marking is")
					}
					old, majors = live, majors+1
					s.majorDone(heap - old)
				} else {
					old, minors = old+min(nursery, live), minors+1
				}
			}
			if majors == 0 || majors > minors {
				t.Errorf("fixed %d, live %d: %d major and %d minor collections", fixed, live, majors, minors)
			}
		}
	}
}

func TestNurseryFitsTheFreePages(t *testing.T) {
	const free = 8 * mem.MiB
	s := newSizing(0, free)
	if nursery := s.nursery(room(free, 100*free, 0)); nursery >= free {
		t.Errorf("with many free cells the nursery takes %d of %d free bytes", nursery, free)
	}
}
