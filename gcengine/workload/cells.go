package workload

import "github.com/gcfarm/gcfarm/gcengine"

// A cell of a list has the next cell, a spare reference and a number.
const (
	cellNext  = 0
	cellValue = 2
	cellBytes = 32
	// mostListBytes keeps the walk of a list, which does not poll, short.
	mostListBytes = 512 << 10
)

func defineCell(m *gcengine.Mutator, name string) gcengine.Type {
	return m.Define(gcengine.TypeSpec{Name: name, Refs: 2, Words: 1})
}

// newList returns a list of the numbers from base+n down to base+1.
func newList(m *gcengine.Mutator, cell gcengine.Type, base uint64, n int) gcengine.Ref {
	list := gcengine.Nil
	for range n {
		base++
		list = m.NewPair(cell, list, gcengine.Nil)
		m.SetWord(list, cellValue, base)
	}
	return list
}

func sumList(m *gcengine.Mutator, list gcengine.Ref) (sum uint64) {
	for ; list != gcengine.Nil; list = m.Load(list, cellNext) {
		sum += m.Word(list, cellValue)
	}
	return sum
}

// newNumbered returns a raw array, of at least 8 bytes, with a number in its first
// and last words.
func newNumbered(m *gcengine.Mutator, raw gcengine.Type, size int, number uint64) gcengine.Ref {
	obj := m.NewArray(raw, size)
	m.SetWord(obj, 0, number)
	m.SetWord(obj, size/8-1, number)
	return obj
}

// numberOf returns the number that newNumbered gave obj, or 0 if obj is nil or
// its two ends disagree.
func numberOf(m *gcengine.Mutator, obj gcengine.Ref) uint64 {
	if obj == gcengine.Nil || m.Word(obj, 0) != m.Word(obj, m.Len(obj)/8-1) {
		return 0
	}
	return m.Word(obj, 0)
}
