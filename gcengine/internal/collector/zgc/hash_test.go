package zgc_test

import (
	"testing"

	"github.com/gcfarm/gcfarm/gcengine"
)

// A new hash makes the mutator look at the slots of all others, the dead included.
func TestHashingInAnyStepKeepsHashesAndRevivesNothing(t *testing.T) {
	for _, step := range steps() {
		t.Run(step, func(t *testing.T) {
			run(t, "", func(f *fixture, m *gcengine.Mutator) {
				live, doomed := m.NewHandle(f.NewNode(m, 1)), m.NewHandle(f.NewNode(m, 2))
				weak := m.NewHandle(m.NewReference(gcengine.Weak, m.Get(doomed), gcengine.Nil, gcengine.Nil))
				hash := m.IdentityHash(m.Get(live))
				m.IdentityHash(m.Get(doomed))
				m.Collect() // so that the slots hold addresses from before a move
				m.Release(doomed)

				daemon := f.CycleTo(m, step)
				m.IdentityHash(f.NewNode(m, 3))
				during := m.IdentityHash(m.Get(live))
				if step != "relocate" {
					daemon = f.Advance(m, daemon, "relocate")
				}
				if after := m.IdentityHash(m.Get(live)); during != hash || after != hash {
					t.Errorf("the hash went from %d to %d and %d", hash, during, after)
				}
				if m.Referent(m.Get(weak)) != gcengine.Nil {
					t.Error("the dead object has survived the cycle")
				}
				daemon.Release()
			})
		})
	}
}
