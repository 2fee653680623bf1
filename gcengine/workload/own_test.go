package workload_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
	"github.com/gcfarm/gcfarm/gcengine/workload"
)

func ExampleWorkload() {
	boxes := workload.Workload{
		Name:   "boxes",
		Params: []gcengine.Option{{Name: "requests", Kind: "int", Default: "100", Min: 1}},
		Run: func(r *workload.Round) error {
			return r.Parallel(func(t *workload.Thread) error {
				m := t.Mutator
				box := m.Define(gcengine.TypeSpec{Name: "Box", Words: 1})
				for n := range t.Params.Int("requests") {
					start := t.Now()
					obj := m.New(box)
					m.SetWord(obj, 0, uint64(n))
					t.Checksum += m.Word(obj, 0)
					t.Finish(start)
				}
				return nil
			})
		},
	}

	instance, err := boxes.Prepare(map[string]string{"threads": "2"})
	if err != nil {
		panic(err)
	}
	heap, err := gcengine.New(gcengine.Config{Collector: "g1", HeapSize: 16 << 20})
	if err != nil {
		panic(err)
	}
	defer heap.Close()
	result, err := instance.Run(heap, false)
	fmt.Println(result.Checksum, result.Operations, len(result.Requests[1]), err)
	// Output: 9900 200 100 <nil>
}

func idle(*workload.Round) error { return nil }

func TestWrongDefinitionsAreRefused(t *testing.T) {
	with := func(params ...gcengine.Option) workload.Workload {
		return workload.Workload{Name: "mine", Run: idle, Params: params}
	}
	size := gcengine.Option{Name: "size", Kind: "int", Default: "1"}
	for want, w := range map[string]workload.Workload{
		`the Name "" must`:                {Run: idle},
		`the Name "My Load" must`:         {Name: "My Load", Run: idle},
		"DefaultHeap counts bytes":        {Name: "mine", Run: idle, DefaultHeap: 64},
		`the Name "Size" must`:            with(gcengine.Option{Name: "Size", Kind: "int", Default: "1"}),
		"two parameters are named":        with(size, size),
		`the Kind "integer" is not`:       with(gcengine.Option{Name: "size", Kind: "integer", Default: "1"}),
		"the Default of size: 1 is below": with(gcengine.Option{Name: "size", Kind: "int", Default: "1", Min: 2}),
		"parameter threads: it must":      with(gcengine.Option{Name: "threads", Kind: "int", Default: "0"}),
	} {
		if _, err := w.Prepare(nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestBuiltInDefinitionsAreNormal(t *testing.T) {
	for _, w := range workload.All() {
		if normal, err := w.Normalize(); err != nil || fmt.Sprint(normal.Params) != fmt.Sprint(w.Params) {
			t.Errorf("%s has %v, which is normally %v; error %v", w.Name, w.Params, normal.Params, err)
		}
	}
}

func TestParamsAreReadByTheirKind(t *testing.T) {
	w := workload.Workload{Name: "mine", Params: []gcengine.Option{
		{Name: "size", Kind: "size", Default: "2k"}, {Name: "share", Kind: "percent", Default: "50%"},
		{Name: "wait", Kind: "duration", Default: "1s"}, {Name: "fast", Kind: "bool", Default: "false"},
		{Name: "shape", Kind: "choice", Default: "list", Choices: []string{"list", "tree"}},
	}}
	w.Run = func(r *workload.Round) error {
		p := r.Params
		if p.Size("size") != 2048 || p.Fraction("share") != 0.5 || p.Duration("wait") != time.Second || !p.Bool("fast") || p.Text("shape") != "tree" || p.Int("threads") < 1 {
			t.Errorf("the parameters are %v", p)
		}
		for name, want := range map[string]string{"size": `of the kind "size"`, "sise": "no parameter"} {
			func() {
				defer func() {
					if message := fmt.Sprint(recover()); !strings.Contains(message, want) {
						t.Errorf("reading %s as an int gave %s", name, message)
					}
				}()
				p.Int(name)
			}()
		}
		return nil
	}
	in, err := w.Prepare(heaptest.Options("fast=true shape=Tree threads=cpus"))
	if err != nil {
		t.Fatal(err)
	}
	if result, err := in.Run(heaptest.New(t, "nogc"), false); err != nil || result.Requests != nil {
		t.Errorf("got %v, %v", result, err)
	}
}

func TestEveryStepOfARoundAddsToItsResult(t *testing.T) {
	step := func(t *workload.Thread) error { t.Checksum += 10; t.Finish(t.Now()); return nil }
	w := workload.Workload{Name: "mine", Run: func(r *workload.Round) error {
		return errors.Join(r.Serial(step), r.Parallel(step), r.Parallel(step))
	}}
	in, err := w.Prepare(heaptest.Options("threads=3"))
	if err != nil {
		t.Fatal(err)
	}
	for range 2 {
		result, err := in.Run(heaptest.New(t, "nogc"), false)
		if err != nil || result.Checksum != 70 || result.Operations != 7 || len(result.Requests[0]) != 3 || len(result.Requests[2]) != 2 {
			t.Errorf("got %v, %v", result, err)
		}
	}
}
