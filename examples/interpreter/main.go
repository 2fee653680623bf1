// Interpreter is a small Lisp on gcengine's heap, as a workload of one's own. See
// docs/how-to/your-own-workload.md.
package main

import (
	_ "embed"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/workload"
	"github.com/gcfarm/gcfarm/worker/build"
)

//go:embed service.lisp
var service string

func main() { build.Main(lisp()) }

func lisp() workload.Workload {
	return workload.Workload{
		Name:    "lisp",
		Summary: "A Lisp service that keeps sessions, and their totals in a weak-keyed table",
		Params: []gcengine.Option{
			{Name: "requests", Kind: "int", Default: "10000", Min: 1, Max: 1e7, Help: "Timed requests of each thread"},
			{Name: "sessions", Kind: "int", Default: "2000", Min: 1, Max: 1e7, Help: "Sessions that are open at once"},
			{Name: "size", Kind: "int", Default: "50", Min: 1, Max: 1e4, Help: "Numbers in a session"},
		},
		DefaultHeap: 32 << 20,
		Run:         func(r *workload.Round) error { return r.Parallel(serve) },
		Requests:    func(p workload.Params) int { return p.Int("requests") },
		Checksum: func(p workload.Params) (uint64, bool) {
			closed := max(p.Int("requests")-p.Int("sessions"), 0)
			return sumTo(closed) * sumTo(p.Int("size")) * uint64(p.Int("threads")), true
		},
	}
}

func sumTo(n int) uint64 { return uint64(n) * uint64(n+1) / 2 }

// serve gives a thread an interpreter of its own, and times each call of handle.
func serve(t *workload.Thread) error {
	in := newInterpreter(t.Mutator)
	in.define("open-sessions", in.newNumber(t.Params.Int("sessions")))
	in.define("session-size", in.newNumber(t.Params.Int("size")))
	in.run(service)

	start := t.Now()
	for request := range t.Params.Int("requests") {
		t.Checksum += uint64(in.call("handle", request+1))
		start = t.Finish(start)
	}
	return nil
}
