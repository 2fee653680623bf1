package workload

import (
	"fmt"
	"testing"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
)

func TestBridgeWithBothProcessors(t *testing.T) {
	for _, processor := range []string{"tarjan", "kosaraju"} {
		for _, size := range []int{2, 3, 25} {
			in, err := bridge().Prepare(heaptest.Options(fmt.Sprint("graphs=150 window=7 payload=64 threads=2 size=", size)))
			if err != nil {
				t.Fatal(err)
			}
			h := heaptest.New(t, "sgen", "stress=64KiB bridge-compare=true bridge="+processor)
			result, err := in.Run(h, true)
			if want, _ := in.Checksum(); err != nil || result.Checksum != want {
				t.Errorf("%s, size %d: checksum %d, want %d; error %v", processor, size, result.Checksum, want, err)
			}
			for _, counter := range []string{"sgen.bridge.sccs", "sgen.bridge.xrefs", "sgen.toggle.strong"} {
				if heaptest.Counter(t, h, counter) == 0 {
					t.Errorf("%s, size %d: %s is 0", processor, size, counter)
				}
			}
		}
	}
}

func TestOnlyTheBridgeFreesACycleThroughBothHeaps(t *testing.T) {
	const size = 6
	in, err := bridge().Prepare(heaptest.Options(fmt.Sprint("size=", size)))
	if err != nil {
		t.Fatal(err)
	}
	foreign := newForeignHeap(1, size)
	heaptest.Run(t, heaptest.New(t, "sgen"), func(m *gcengine.Mutator) {
		m.SetBridge(foreign.collectCycles)
		b := newBridger(&Thread{Params: in.params, Mutator: m}, foreign)
		root := b.build(b.cycle)
		m.Collect()
		if err := b.retire(root); err != nil || b.Checksum != size*(size+1)/2 || b.pool.used != size {
			t.Errorf("counting left %d of %d nodes, with the checksum %d: %v", b.pool.used, size, b.Checksum, err)
		}
		if m.Collect(); b.pool.used != 0 {
			t.Errorf("the bridge left %d nodes", b.pool.used)
		}
	})
}
