package gcengine_test

import (
	"testing"

	"github.com/gcfarm/gcfarm/gcengine"
)

// A cell has two references and a number.
const number = 2

func defineCell(m *gcengine.Mutator) gcengine.Type {
	return m.Define(gcengine.TypeSpec{Name: "Cell", Refs: 2, Words: 1})
}

func defineBytes(m *gcengine.Mutator) gcengine.Type {
	return m.Define(gcengine.TypeSpec{Name: "Bytes", Layout: gcengine.RawArray})
}

func defineArray(m *gcengine.Mutator) gcengine.Type {
	return m.Define(gcengine.TypeSpec{Name: "Array", Layout: gcengine.RefArray})
}

func newCell(m *gcengine.Mutator, cell gcengine.Type, n uint64) gcengine.Ref {
	obj := m.New(cell)
	m.SetWord(obj, number, n)
	return obj
}

// everyCollector runs a subtest for each collector.
func everyCollector(t *testing.T, test func(t *testing.T, collector string)) {
	for _, c := range gcengine.Collectors() {
		t.Run(c.Name, func(t *testing.T) { test(t, c.Name) })
	}
}

// everyRealCollector leaves out the one that never collects.
func everyRealCollector(t *testing.T, test func(t *testing.T, collector string)) {
	for _, c := range gcengine.Collectors() {
		if c.Name != "nogc" {
			t.Run(c.Name, func(t *testing.T) { test(t, c.Name) })
		}
	}
}
