package sweep

import (
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/internal/catalog"
)

func TestACollectorsEntryHasItsOwnHeapsAndCPUs(t *testing.T) {
	s, err := Parse("s.yaml", []byte(`
collectors: [g1, {name: g1, heaps: [64m, 96m]}, {name: zgc, heaps: 3x, cpus: [2, 4]}]
workloads: ring
heaps: 64MiB
exclude: {cpus: 4}`), catalog.Builtin())
	if err != nil {
		t.Fatal(err)
	}
	cells, _ := s.Cells(nil)
	var got []string
	for _, c := range cells {
		got = append(got, c.String())
	}
	if want := "g1 ring heap=64MiB cpus=1; g1 ring heap=96MiB cpus=1; zgc ring heap=3x cpus=2"; strings.Join(got, "; ") != want {
		t.Errorf("got %q", got)
	}
}
