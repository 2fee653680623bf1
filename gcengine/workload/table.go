package workload

import "github.com/gcfarm/gcfarm/gcengine"

const pageSlots = 512

// table is a rooted array of references in pages, so that even a long one is no
// large object.
type table struct {
	root gcengine.Root
	size int
}

func newTable(m *gcengine.Mutator, name string, size int) table {
	return newTableOf(m, defineTable(m, name), size)
}

func defineTable(m *gcengine.Mutator, name string) gcengine.Type {
	return m.Define(gcengine.TypeSpec{Name: name, Layout: gcengine.RefArray, Retainer: true})
}

func newTableOf(m *gcengine.Mutator, page gcengine.Type, size int) table {
	t := table{m.NewHandle(m.NewArray(page, (size+pageSlots-1)/pageSlots)), size}
	for i := 0; i < size; i += pageSlots {
		slots := m.NewArray(page, min(size-i, pageSlots))
		m.Store(m.Get(t.root), i/pageSlots, slots)
	}
	return t
}

// slot returns where element i is.
func (t table) slot(m *gcengine.Mutator, i int) (page gcengine.Ref, slot int) {
	return m.Load(m.Get(t.root), i/pageSlots), i % pageSlots
}

func (t table) get(m *gcengine.Mutator, i int) gcengine.Ref { return m.Load(t.slot(m, i)) }

// swap puts obj in element i, and returns what was there.
func (t table) swap(m *gcengine.Mutator, i int, obj gcengine.Ref) gcengine.Ref {
	page, slot := t.slot(m, i)
	old := m.Load(page, slot)
	m.Store(page, slot, obj)
	return old
}

// each visits the elements that are not nil, with a safepoint before each.
func (t table) each(m *gcengine.Mutator, visit func(i int, obj gcengine.Ref)) {
	for i := range t.size {
		m.Poll()
		if obj := t.get(m, i); obj != gcengine.Nil {
			visit(i, obj)
		}
	}
}
