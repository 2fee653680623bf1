package refs

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	_ "github.com/gcfarm/gcfarm/internal/testing/seeded"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/option"
	"github.com/gcfarm/gcfarm/gcengine/internal/roots"
)

func newRegistry(t *testing.T, settings map[string]string) *Registry {
	values, err := option.Resolve(Options(), settings)
	if err != nil {
		t.Fatal(err)
	}
	return NewRegistry(roots.NewArea(mem.Memory{}, mem.Range{}, nil), values, 100*mem.MiB)
}

func TestSoftPoliciesKeepAnEqualAge(t *testing.T) {
	const now = 1_000_000
	for policy, oldestKept := range map[string]int{"lru-max-heap": 30 * 50, "lru-current-heap": 4 * 50, "always-clear": -1} {
		r := newRegistry(t, map[string]string{"soft-policy": policy, "soft-ms-per-mib": "50"})
		r.SetFree(30*mem.MiB+512*mem.KiB, 4*mem.MiB)
		r.advance(now * time.Millisecond)
		for _, age := range []int{0, 200, 201, 1500, 1501} {
			if got := r.keepsSoft(uint64(now - age)); got != (age <= oldestKept) {
				t.Errorf("%s at an age of %d ms: keeps is %t", policy, age, got)
			}
		}
	}
}

func TestSoftClockNeverRunsBackwards(t *testing.T) {
	r := newRegistry(t, nil)
	r.advance(5 * time.Second)
	if r.advance(time.Second); r.Stamp() != 5000 {
		t.Errorf("the clock reads %d", r.Stamp())
	}
	if r.SetFree(0, 0); !r.keepsSoft(5000) || !r.keepsSoft(5001) || r.keepsSoft(4999) {
		t.Error("a full heap must keep exactly what was used since the last collection")
	}
}

func TestDiscoveryModes(t *testing.T) {
	if newRegistry(t, nil).ByReferent || !newRegistry(t, map[string]string{"ref-discovery": "referent"}).ByReferent {
		t.Error("ref-discovery is not honoured")
	}
}

func TestPhaseThreads(t *testing.T) {
	for _, c := range [][4]int{{0, 1000, 8, 1}, {999, 1000, 8, 1}, {1000, 1000, 8, 2}, {3500, 1000, 8, 4}, {1e6, 1000, 8, 8}, {1, 0, 8, 8}} {
		if got := phaseThreads(c[0], c[1], c[2]); got != c[3] {
			t.Errorf("%d references at %d a thread use %d of %d threads, want %d", c[0], c[1], got, c[2], c[3])
		}
	}
}

func TestBalanceLosesNothingAndMovesLittle(t *testing.T) {
	meta := mem.NewMetadata()
	defer meta.Release()
	rapid.Check(t, func(t *rapid.T) {
		lengths := rapid.SliceOfN(rapid.IntRange(0, 100), 1, 8).Draw(t, "lengths")
		threads, even := rapid.IntRange(1, len(lengths)).Draw(t, "threads"), rapid.Bool().Draw(t, "even")
		lists := make([]list, len(lengths))
		var before, after []mem.Addr
		for i, n := range lengths {
			lists[i].Vector = mem.NewVector[mem.Addr](meta.Account("test"))
			for range n {
				lists[i].Push(mem.Addr(len(before)))
				before = append(before, mem.Addr(len(before)))
			}
		}
		balance(lists, threads, len(before), even)
		for i := range lists {
			n := lists[i].Len()
			if i >= threads && n > 0 || even && n > len(before)/threads+1 || !even && i < threads && n < lengths[i] {
				t.Fatalf("list %d went from %d entries to %d", i, lengths[i], n)
			}
			after = append(after, lists[i].Items...)
		}
		if slices.Sort(after); !slices.Equal(before, after) {
			t.Fatal("entries were lost or doubled")
		}
	})
}
