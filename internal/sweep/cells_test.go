package sweep

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func cellNames(t *testing.T, source string, classes ...string) []string {
	t.Helper()
	cells, err := mustParse(t, source).Cells(classes)
	if err != nil {
		t.Fatal(err)
	}
	names := make([]string, len(cells))
	for i, cell := range cells {
		names[i] = cell.String()
	}
	return names
}

func TestCellsCrossEveryAxis(t *testing.T) {
	names := cellNames(t, everyKey, "ignored")
	// Five collectors on 1 CPU and four on 2, by 2 workloads, 3 heaps, 2 classes and 2 builds.
	if want := (5 + 4) * 2 * 3 * 2 * 2; len(names) != want || len(slices.Compact(slices.Sorted(slices.Values(names)))) != want {
		t.Errorf("%d cells, want %d distinct ones", len(names), want)
	}
	if want := "jvm/g1 splay(size=8000) heap=512MiB cpus=2 runtime=jdk25 hardware=m7g build=patched"; names[len(names)-1] != want {
		t.Errorf("the last cell is %s", names[len(names)-1])
	}
}

func TestCells(t *testing.T) {
	for name, c := range map[string]struct {
		source  string
		classes []string
		want    []string
	}{
		"default heaps and live classes": {
			"collectors: zgc\nworkloads: [gcbench, splay]", []string{"a", "b"},
			[]string{
				"zgc gcbench heap=128MiB cpus=1 hardware=a", "zgc gcbench heap=128MiB cpus=1 hardware=b",
				"zgc splay heap=256MiB cpus=1 hardware=a", "zgc splay heap=256MiB cpus=1 hardware=b",
			},
		},
		"entries that overlap": {
			"workloads: splay\ncollectors: [{name: sgen, options: {nursery: [1m, 2m]}}, {name: sgen, options: {nursery: 2048k}}]", nil,
			[]string{"sgen(nursery=1MiB) splay heap=256MiB cpus=1", "sgen(nursery=2MiB) splay heap=256MiB cpus=1"},
		},
		"exclusion by option, parameter and heap": {
			"collectors: {name: g1, options: {pause-goal: [5ms, 1s]}}\nworkloads: {name: splay, params: {size: [1, 2]}}\nheaps: [2x, 1GiB]\n" +
				"exclude: [{options: {pause-goal: 1000ms}, params: {size: 2}}, {heap: [1024m]}]", nil,
			[]string{
				"g1(pause-goal=5ms) splay(size=1) heap=2x cpus=1", "g1(pause-goal=1s) splay(size=1) heap=2x cpus=1",
				"g1(pause-goal=5ms) splay(size=2) heap=2x cpus=1",
			},
		},
		"exclusion of a class that the file does not list": {
			minimal + "exclude: {hardware: EPYC}", []string{"epyc", "m7g"},
			[]string{"sgen splay heap=256MiB cpus=1 hardware=m7g"},
		},
	} {
		if got := cellNames(t, c.source, c.classes...); !slices.Equal(got, c.want) {
			t.Errorf("%s:\n%s", name, strings.Join(got, "\n"))
		}
	}
}

func TestTheTrialLimitCountsClassesAndExclusions(t *testing.T) {
	s := mustParse(t, minimal+"cpus: [1, 2, 3]\nrepeats: 100000\nexclude: {cpus: 3}")
	if cells, err := s.Cells([]string{"a"}); len(cells) != 2 {
		t.Errorf("exactly at the limit: %d cells, %v", len(cells), err)
	}
	if _, err := s.Cells([]string{"a", "b"}); err == nil || !strings.Contains(err.Error(), "400000") {
		t.Errorf("twice the limit: %v", err)
	}
}

func TestCellsKnowWhatCannotRunAndWhoFindsTheMinimumHeap(t *testing.T) {
	s := mustParse(t, "collectors: [zgc, jvm/g1]\nworkloads: [splay, shop]\nheaps: [1.5x, 1GiB]")
	cells, err := s.Cells(nil)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, cell := range cells {
		spec := s.Spec(cell)
		if cell.Size.Multiple != 0 {
			Scale(&spec, cell.Size.Multiple, 48<<20)
		}
		got = append(got, fmt.Sprintf("%s %s %s=%d/%d %s %t", spec.Collector, spec.Workload, spec.Heap,
			spec.HeapBytes>>20, spec.MinHeapBytes>>20, cell.MinHeapCollector, cell.Unsupported == ""))
	}
	want := []string{
		"zgc splay 1.5x=72/48 marksweep true", "zgc splay 1GiB=1024/0  true",
		"jvm/g1 splay 1.5x=72/48 marksweep true", "jvm/g1 splay 1GiB=1024/0  true",
		"zgc shop 1.5x=72/48 jvm/serial false", "zgc shop 1GiB=1024/0  false",
		"jvm/g1 shop 1.5x=72/48 jvm/serial true", "jvm/g1 shop 1GiB=1024/0  true",
	}
	if !slices.Equal(got, want) {
		t.Error(strings.Join(got, "\n"))
	}
}
