package catalog

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/workload"
)

func TestMatch(t *testing.T) {
	valid := []string{"nogc", "marksweep", "g1", "zgc", "jvm/serial", "jvm/zgc"}
	for typed, want := range map[string]string{
		"ZGC":        "zgc",
		"zcg":        `did you mean "zgc"?`,
		"mark-sweep": `did you mean "marksweep"?`,
		"serial":     `did you mean "jvm/serial"?`,
		"immix":      "of nogc, marksweep, g1, zgc, jvm/serial, jvm/zgc",
	} {
		got, err := Match("collector", typed, valid)
		if err != nil {
			got = err.Error()
		}
		if !strings.HasSuffix(got, want) {
			t.Errorf("%q gives %s", typed, got)
		}
	}
}

func TestMergeAddsWithoutChangingItsOperands(t *testing.T) {
	base := func() Catalog {
		return Catalog{Collectors: []Collector{{Name: "g1", Summary: "first", Options: []gcengine.Option{{Name: "a"}}}}}
	}
	patched := Catalog{
		Collectors: []Collector{{Name: "g1", Summary: "second", Options: []gcengine.Option{{Name: "b"}, {Name: "a"}}}, {Name: "new"}},
		Builds:     []string{"patched"},
	}
	want := Catalog{
		Collectors: []Collector{{Name: "g1", Summary: "first", Options: []gcengine.Option{{Name: "a"}, {Name: "b"}}}, {Name: "new"}},
		Builds:     []string{"patched"},
	}
	first := base()
	if got := first.Merge(patched, patched); !reflect.DeepEqual(got, want) || !reflect.DeepEqual(first, base()) {
		t.Errorf("got %+v from %+v", got, first)
	}
}

// A default that is not in its canonical spelling would make two cells of one
// configuration, and hide a known checksum.
func TestBuiltinDefaultsAreCanonical(t *testing.T) {
	check := func(owner string, table []gcengine.Option) {
		for _, o := range table {
			if got, err := o.Normalize(o.Default); err != nil || got != o.Default {
				t.Errorf("%s: the default %q of %s reads as %q, %v", owner, o.Default, o.Name, got, err)
			}
		}
	}
	for _, c := range Builtin().Collectors {
		check(c.Name, c.Options)
	}
	for _, w := range Builtin().Workloads {
		check(w.Name, w.Params)
	}
}

func TestLacksIsWhatTheEngineRefuses(t *testing.T) {
	small := map[string]map[string]string{"bridge": {"graphs": "2"}, "pinned-io": {"transfers": "2"}}
	for name, params := range small {
		w, _ := workload.Find(name)
		instance, err := w.Prepare(params)
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range gcengine.Collectors() {
			heap, err := gcengine.New(gcengine.Config{Collector: c.Name, HeapSize: 64 << 20})
			if err != nil {
				t.Fatal(err)
			}
			_, err = instance.Run(heap, false)
			if lack := Lacks(c.Name, name); (lack == nil) != (err == nil) || err != nil && !errors.Is(err, gcengine.ErrUnsupported) {
				t.Errorf("%s on %s: the catalog says %v, and the engine %v", name, c.Name, lack, err)
			}
			if err := heap.Close(); err != nil {
				t.Error(err)
			}
		}
		if err := Lacks(Workload{Name: name}.MinHeapCollector(), name); err != nil {
			t.Errorf("no minimum heap can be found: %v", err)
		}
	}
}
