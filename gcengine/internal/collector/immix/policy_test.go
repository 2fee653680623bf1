package immix

import (
	"testing"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
)

func TestYoungCollectionsThatDoNotPayBecomeRare(t *testing.T) {
	const room, live = 100 * mem.MiB, 30 * mem.MiB
	p := policy{room: room, fullRoom: room}
	run := func(collections int, survived mem.Size) (kinds string) {
		for range collections {
			if p.fullDue() {
				p.fullDone(room, live, 0)
				kinds += "F"
			} else {
				p.youngDone(p.room, survived, p.room-survived)
				kinds += "y"
			}
		}
		return kinds
	}
	if got, want := run(11, live), "yFyFFyFFFFy"; got != want {
		t.Errorf("with many survivors the collections are %s, want %s", got, want)
	}
	if got, want := run(17, 10*mem.MiB), "FFFFFFFFyyyyyyFyy"; got != want {
		t.Errorf("with few survivors after that they are %s, want %s", got, want)
	}
}
