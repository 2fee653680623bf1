package page

import (
	"testing"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

func TestGeometry(t *testing.T) {
	if g := NewGeometry(4096 * mem.MiB); g.Page != [Large]mem.Size{2 * mem.MiB, 32 * mem.MiB} || g.Object != [Large]mem.Size{256 * mem.KiB, 4 * mem.MiB} {
		t.Errorf("a large heap has %+v", g)
	}
	for heap := 256 * mem.KiB; heap <= 1<<42; heap += heap / 3 {
		g := NewGeometry(heap)
		if g.Page[Small] > heap/16 || g.Page[Small]%g.Granule() != 0 || g.Granule()%vm.StartSpan != 0 || g.ClassOf(vm.ZeroStep) != Small {
			t.Errorf("a heap of %d has %+v", heap, g)
		}
		for class := range Large {
			if g.Object[class] > g.Page[g.ClassOf(g.Object[class])]/4 || g.ClassOf(g.Object[class]+mem.Word) <= class {
				t.Errorf("a heap of %d has %+v", heap, g)
			}
		}
	}
}
