package sgen_test

import (
	"slices"
	"testing"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
)

// watch returns a root of a weak reference to obj.
func watch(m *gcengine.Mutator, obj gcengine.Ref) gcengine.Root {
	return m.NewHandle(m.NewReference(gcengine.Weak, obj, gcengine.Nil, gcengine.Nil))
}

func alive(m *gcengine.Mutator, weak gcengine.Root) bool {
	return m.Referent(m.Get(weak)) != gcengine.Nil
}

func TestToggleReferences(t *testing.T) {
	eachDesign(t, func(t *testing.T, options string) {
		verdicts := []gcengine.Toggle{gcengine.ToggleStrong, gcengine.ToggleWeak, gcengine.ToggleDrop}
		heaptest.Run(t, heaptest.New(t, "sgen", options), func(m *gcengine.Mutator) {
			const objects = 900
			c, asked := newCells(m), 0
			m.SetToggler(func(p gcengine.Peer) gcengine.Toggle {
				asked++
				return verdicts[p.Word(1)%3]
			})
			var weak []gcengine.Root
			for i := range objects {
				obj := c.new(uint64(i))
				m.AddToggle(obj)
				weak = append(weak, watch(m, obj))
			}
			m.CollectYoung()
			asked = 0
			m.Collect()
			if asked != objects/3 {
				t.Errorf("asked about %d objects, want only the %d strong ones", asked, objects/3)
			}
			for i, w := range weak {
				if alive(m, w) != (i%3 == 0) {
					t.Fatalf("object %d: alive = %v", i, alive(m, w))
				}
			}
			verdicts[0] = gcengine.ToggleWeak
			if m.Collect(); alive(m, weak[0]) {
				t.Error("a toggle that turned weak still holds its object")
			}
		})
	})
}

// A reaches B through a link: a plain object, an opaque one, or an ephemeron that
// has A as its key. The foreign heap keeps A; C is on its own.
func TestBridge(t *testing.T) {
	eachDesign(t, func(t *testing.T, options string) {
		for link, wantXrefs := range map[string]int{"plain": 1, "opaque": 0, "ephemeron": 1} {
			h := heaptest.New(t, "sgen", options, "bridge-compare=true")
			heaptest.Run(t, h, func(m *gcengine.Mutator) {
				peer := cells{m: m, cell: m.Define(gcengine.TypeSpec{Name: "Peer", Refs: 1, Words: 1, Bridged: true})}
				between := m.Define(gcengine.TypeSpec{Name: "Link", Refs: 2, Opaque: link == "opaque"})
				a, b := m.NewHandle(peer.new('A')), m.NewHandle(peer.new('B'))
				if link == "ephemeron" {
					m.NewHandle(m.NewEphemeron(m.Get(a), m.Get(b)))
				} else {
					x := m.NewPair(between, m.Get(b), gcengine.Nil)
					m.Store(m.Get(a), 0, x)
				}
				weak := []gcengine.Root{watch(m, m.Get(a)), watch(m, m.Get(b)), watch(m, peer.new('C'))}
				m.Release(a)
				m.Release(b)

				var xrefs [][2]uint64
				keep := true
				m.SetBridge(func(g gcengine.DeadGraph) {
					for i := range g.CrossReferences() {
						from, to := g.CrossReference(i)
						xrefs = append(xrefs, [2]uint64{g.Object(from, 0).Word(1), g.Object(to, 0).Word(1)})
					}
					for i := range g.Components() {
						if keep && g.Object(i, 0).Word(1) == 'A' {
							g.Keep(i)
						}
					}
				})
				m.CollectYoung()
				if !slices.Equal(xrefs, [][2]uint64{{'A', 'B'}}[:wantXrefs]) {
					t.Errorf("%s: cross-references %c", link, xrefs)
				}
				wantCounter(t, h, "sgen.bridge.sccs", 3)
				if m.Collect(); !alive(m, weak[0]) || !alive(m, weak[1]) || alive(m, weak[2]) {
					t.Errorf("%s: A and what it reaches must live, and C must not", link)
				}
				keep = false
				if m.Collect(); alive(m, weak[0]) || alive(m, weak[1]) {
					t.Errorf("%s: A and B outlived the foreign heap's interest", link)
				}
			})
		}
	})
}
