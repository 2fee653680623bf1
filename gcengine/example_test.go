package gcengine_test

import (
	"fmt"
	"log"

	"github.com/gcfarm/gcfarm/gcengine"
)

// This builds a list, has a copying collector move it, and reads it back.
func Example() {
	heap, err := gcengine.New(gcengine.Config{Collector: "semispace", HeapSize: 8 << 20, Verify: true})
	if err != nil {
		log.Fatal(err)
	}
	defer heap.Close()

	err = heap.Run(func(m *gcengine.Mutator) error {
		const next, value = 0, 1 // references come first, then data
		cell := m.Define(gcengine.TypeSpec{Name: "Cell", Refs: 1, Words: 1})

		// Allocating may move objects, so the head lives on the root stack.
		m.Push(gcengine.Nil)
		for n := range uint64(3) {
			head := m.New(cell)
			m.SetWord(head, value, n+1)
			m.Store(head, next, m.Pop())
			m.Push(head)
		}
		m.Collect()
		for c := m.Pop(); c != gcengine.Nil; c = m.Load(c, next) {
			fmt.Println(m.Word(c, value))
		}
		return nil
	})
	fmt.Println("collections:", heap.Stats().Collections, "error:", err)
	// Output:
	// 3
	// 2
	// 1
	// collections: 1 error: <nil>
}
