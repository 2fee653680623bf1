// Package heaptest makes heaps for tests, and holds collectors at breakpoints.
//
// It imports gcengine, and so every collector. A collector's own tests must
// therefore be in an external test package to use it.
package heaptest

import (
	"strings"
	"testing"
	"unsafe"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// HeapSize is the default size, which the race detector can afford.
const HeapSize = 8 << 20

// Scale returns an amount of work: n, or a tenth of it under the race detector,
// which is very slow at the first atomic access to each address.
func Scale(n int) int {
	if mem.Race {
		return n / 10
	}
	return n
}

// Verify is Config.Verify for a test that is not about verification. The verifier runs
// alone, and under the race detector takes ten times as long as all that can race.
const Verify = !mem.Race

// New returns a heap of HeapSize, verified as Verify says. Options are written "stress=16KiB".
func New(t testing.TB, collector string, options ...string) *gcengine.Heap {
	t.Helper()
	return Open(t, gcengine.Config{Collector: collector, Options: Options(options...), Verify: Verify})
}

// Open returns a heap, of HeapSize if config gives none. When the test ends the
// heap is collected once more, which verifies it if config says so, and closed.
func Open(t testing.TB, config gcengine.Config) *gcengine.Heap {
	t.Helper()
	if config.HeapSize == 0 {
		config.HeapSize = HeapSize
	}
	h, err := gcengine.New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if !t.Failed() {
			if err := h.Run(func(m *gcengine.Mutator) error { m.Collect(); return nil }); err != nil {
				t.Errorf("the heap after the test: %v", err)
			}
		}
		if err := h.Close(); err != nil {
			t.Error(err)
		}
	})
	return h
}

// Options turns settings such as "a=1 b=2" into a map. The last of a name wins.
func Options(settings ...string) map[string]string {
	options := map[string]string{}
	for setting := range strings.FieldsSeq(strings.Join(settings, " ")) {
		name, value, _ := strings.Cut(setting, "=")
		options[name] = value
	}
	return options
}

// Run runs body as a mutator, and ends the test if the mutator is unwound.
func Run(t testing.TB, h *gcengine.Heap, body func(m *gcengine.Mutator)) {
	t.Helper()
	if err := h.Run(func(m *gcengine.Mutator) error { body(m); return nil }); err != nil {
		t.Fatal(err)
	}
}

// Go runs body as a mutator on a new goroutine. The result waits for its end,
// and a mutator must call it inside Block.
func Go(t testing.TB, h *gcengine.Heap, body func(m *gcengine.Mutator)) (wait func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := h.Run(func(m *gcengine.Mutator) error { body(m); return nil }); err != nil {
			t.Error(err)
		}
	}()
	return func() { <-done }
}

// Core returns the inside of h, which each Reset replaces.
func Core(h *gcengine.Heap) *vm.Heap {
	return *(**vm.Heap)(unsafe.Pointer(h)) // it is the first field
}

// Thread returns the inside of m.
func Thread(m *gcengine.Mutator) *vm.Thread {
	return (*vm.Thread)(unsafe.Pointer(m)) // it is the first field
}

// Collects reports whether h's collector ever frees anything.
func Collects(h *gcengine.Heap) bool { return Core(h).Collects() }

// Counter returns one of h's counters, which must exist.
func Counter(t testing.TB, h *gcengine.Heap, name string) int64 {
	t.Helper()
	value, ok := Core(h).Report()[name]
	if !ok {
		t.Errorf("there is no counter %s", name)
	}
	return value
}
