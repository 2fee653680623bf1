package gcengine_test

import (
	"fmt"

	"github.com/gcfarm/gcfarm/gcengine"
)

// This is the program of "Objects, frames and arrays" in docs/engine.md.
func ExampleMutator_Enter() {
	heap, err := gcengine.New(gcengine.Config{Collector: "zgc", HeapSize: 8 << 20, Verify: true, Options: map[string]string{"stress": "64"}})
	if err != nil {
		panic(err)
	}
	defer heap.Close()
	err = heap.Run(func(m *gcengine.Mutator) error {
		const name, next, number = 0, 1, 2 // references come first, then data words
		node := m.Define(gcengine.TypeSpec{Name: "Node", Refs: 2, Words: 1})
		text := m.Define(gcengine.TypeSpec{Name: "Text", Layout: gcengine.RawArray})
		table := m.Define(gcengine.TypeSpec{Name: "Table", Layout: gcengine.RefArray})

		const list, label = 0, 1
		f := m.Enter(2) // two roots, both Nil
		for i, word := range []string{"one", "two", "three"} {
			f.Set(label, m.NewArray(text, len(word)))
			copy(m.Bytes(f.Get(label)), word)
			n := m.New(node) // may move the label and the list, so read them afterwards
			m.Store(n, name, f.Get(label))
			m.Store(n, next, f.Get(list))
			m.SetWord(n, number, uint64(i))
			f.Set(list, n)
		}

		index := m.NewArray(table, 3) // the last safepoint: index and n stay valid
		for n := f.Get(list); n != gcengine.Nil; n = m.Load(n, next) {
			m.Store(index, int(m.Word(n, number)), m.Load(n, name))
		}
		fmt.Println(m.Len(index), string(m.Bytes(m.Load(index, 1)))) // 3 two
		m.Leave(f)
		return nil
	})
	fmt.Println(err)
	// Output:
	// 3 two
	// <nil>
}
