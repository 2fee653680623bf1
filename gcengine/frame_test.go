package gcengine_test

import (
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
)

func TestVerifyCatchesMisusedFrames(t *testing.T) {
	type mutator = *gcengine.Mutator
	for name, c := range map[string]struct {
		want   string
		misuse func(m mutator, f gcengine.Frame)
	}{
		"Get under a frame":    {"not on top", func(m mutator, f gcengine.Frame) { m.Enter(1); f.Get(0) }},
		"Get under a Push":     {"not on top", func(m mutator, f gcengine.Frame) { m.Push(gcengine.Nil); f.Get(0) }},
		"Set under a frame":    {"not on top", func(m mutator, f gcengine.Frame) { m.Enter(1); f.Set(0, gcengine.Nil) }},
		"Leave under a frame":  {"not on top", func(m mutator, f gcengine.Frame) { m.Enter(1); m.Leave(f) }},
		"Get after a Pop":      {"not on top", func(m mutator, f gcengine.Frame) { m.Pop(); f.Get(0) }},
		"Get after Leave":      {"after its Leave", func(m mutator, f gcengine.Frame) { m.Leave(f); m.Enter(2); f.Get(0) }},
		"Get past the end":     {"slot 2 is not among the 2", func(_ mutator, f gcengine.Frame) { f.Get(2) }},
		"Set before the start": {"slot -1 is not among", func(_ mutator, f gcengine.Frame) { f.Set(-1, gcengine.Nil) }},
		"Set of a stale Ref":   {"stale", func(m mutator, f gcengine.Frame) { obj := m.New(defineCell(m)); m.Collect(); f.Set(0, obj) }},
	} {
		err := heaptest.Open(t, gcengine.Config{Collector: "semispace", Verify: true}).Run(func(m mutator) error { c.misuse(m, m.Enter(2)); return nil })
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}
