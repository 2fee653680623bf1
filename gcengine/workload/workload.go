// Package workload holds the programs that the engine's collectors are measured
// with. They use only the public API of [gcengine], the same code for every
// collector.
//
// A workload does a fixed amount of work and returns a checksum, read back from
// the heap, that depends on its parameters alone. So every run also tests the
// collector.
package workload

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/option"
)

const mib = 1 << 20

// Workload describes a workload.
type Workload struct {
	Name    string
	Summary string
	// Params lists the names that [Workload.Prepare] accepts.
	Params []gcengine.Option
	// DefaultHeap is a heap size, in bytes, that suits the default parameters.
	DefaultHeap int64
	// Portable says that the workload is defined exactly, so that it does the
	// same work and has the same checksum in other languages.
	Portable bool

	// run does one round.
	run func(r *round) error
	// requests returns how many requests each thread times; nil if none.
	requests func(params option.Values) int
	// known returns one thread's checksum, where that is known beforehand.
	known func(params option.Values) (uint64, bool)
}

// All lists the workloads.
func All() []Workload {
	return slices.Concat([]Workload{binaryTrees(), gcbench(), ring(), splay()}, engineWorkloads())
}

// Find returns the workload of a name.
func Find(name string) (Workload, error) {
	var names []string
	for _, w := range All() {
		if strings.EqualFold(w.Name, name) {
			return w, nil
		}
		names = append(names, w.Name)
	}
	return Workload{}, fmt.Errorf("unknown workload %q; the valid ones are %s", name, strings.Join(names, ", "))
}

// Instance is a workload with its parameters, ready to run any number of rounds,
// one at a time.
type Instance struct {
	workload Workload
	params   option.Values
	threads  int
	// requests has room for every timed request, so that a round allocates
	// none on Go's heap.
	requests [][]Request
}

// Prepare checks parameters, given by name, and fills in the defaults.
func (w Workload) Prepare(params map[string]string) (*Instance, error) {
	if w.run == nil {
		return nil, errors.New("a Workload must come from All or Find")
	}
	var table []option.Option
	for _, param := range w.Params {
		table = append(table, option.Option(param))
	}
	values, err := option.Resolve(table, params)
	if err != nil {
		return nil, fmt.Errorf("parameters of %s: %w", w.Name, err)
	}
	in := &Instance{workload: w, params: values, threads: cmp.Or(values.Int("threads"), runtime.NumCPU())}
	if w.requests != nil {
		const mostRequests = 1 << 28
		n := w.requests(values)
		if n*in.threads > mostRequests {
			return nil, fmt.Errorf("parameters of %s: %d threads of %d timed requests are more than the limit of %d in all", w.Name, in.threads, n, mostRequests)
		}
		for range in.threads {
			in.requests = append(in.requests, make([]Request, 0, n))
		}
	}
	return in, nil
}

// Checksum returns what every round must give, if that is known beforehand.
func (in *Instance) Checksum() (sum uint64, known bool) {
	if in.workload.known == nil {
		return 0, false
	}
	sum, known = in.workload.known(in.params)
	return sum * uint64(in.threads), known
}

// Result is the outcome of a round.
type Result struct {
	Checksum uint64
	// Operations counts the workload's own units of work.
	Operations int64
	// Requests holds each thread's timed requests, in order, if the workload
	// has any. The instance's next round overwrites them.
	Requests [][]Request
}

// ErrWrongContent says that a thorough round found an object with other content
// than it was given.
var ErrWrongContent = errors.New("an object has the wrong content")

// Run does one round on h, which should be empty. A thorough round also checks
// the data that the checksum does not cover, and so is slower.
func (in *Instance) Run(h *gcengine.Heap, thorough bool) (Result, error) {
	r := &round{heap: h, params: in.params, threads: in.threads, thorough: thorough, clock: newClock()}
	r.result.Requests = in.requests
	err := in.workload.run(r)
	return r.result, err
}

// round is one run of an instance.
type round struct {
	heap     *gcengine.Heap
	params   option.Values
	threads  int
	thorough bool
	clock    clock

	mu     sync.Mutex
	result Result
}

// thread is one mutator of a round, and what it has to report.
type thread struct {
	*round
	m          *gcengine.Mutator
	index      int
	checksum   uint64
	operations int64
	requests   []Request
}

// parallel runs body on each of the round's threads, and adds up their results.
// The caller must not be a running mutator.
func (r *round) parallel(body func(t *thread) error) error {
	errs := make([]error, r.threads)
	run := func(i int) {
		t := &thread{round: r, index: i}
		if r.result.Requests != nil {
			t.requests = r.result.Requests[i][:0]
		}
		errs[i] = r.heap.Run(func(m *gcengine.Mutator) error {
			t.m = m
			return body(t)
		})
		r.mu.Lock()
		defer r.mu.Unlock()
		r.result.Checksum += t.checksum
		r.result.Operations += t.operations
		if r.result.Requests != nil {
			r.result.Requests[i] = t.requests
		}
	}
	var others sync.WaitGroup
	for i := 1; i < r.threads; i++ {
		others.Go(func() { run(i) })
	}
	run(0)
	others.Wait()
	return cmp.Or(errs...)
}

// copies returns a run function for independent copies of body.
func copies(body func(t *thread) error) func(*round) error {
	return func(r *round) error { return r.parallel(body) }
}

// withThreads adds the parameter that every workload has.
func withThreads(params ...gcengine.Option) []gcengine.Option {
	return append(params, gcengine.Option{Name: "threads", Kind: option.Int, Default: "1", Choices: []string{"cpus"}, Min: 1, Max: 1024,
		Help: "Mutator threads; cpus is one for each CPU"})
}
