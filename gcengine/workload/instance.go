package workload

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/option"
)

// Instance is a workload with its parameters, ready to run any number of rounds,
// one at a time.
type Instance struct {
	workload Workload
	params   Params
	// requests has a list for each thread, which all rounds use in turn.
	requests [][]Request
}

// Prepare checks parameters, given by name, and fills in the defaults.
func (w Workload) Prepare(params map[string]string) (*Instance, error) {
	w, err := w.Normalize()
	if err != nil {
		return nil, err
	}
	var p Params
	for _, param := range w.Params {
		p.table = append(p.table, option.Option(param))
	}
	if p.values, err = option.Resolve(p.table, params); err != nil {
		return nil, fmt.Errorf("parameters of %s: %w", w.Name, err)
	}
	if p.Text(threadsParam) == "cpus" {
		p.values[threadsParam] = strconv.Itoa(runtime.NumCPU())
	}
	in := &Instance{workload: w, params: p, requests: make([][]Request, p.Int(threadsParam))}
	if w.Requests != nil {
		const mostRequests = 1 << 28
		n, threads := max(w.Requests(p), 0), len(in.requests)
		if n > mostRequests/threads {
			return nil, fmt.Errorf("parameters of %s: %d threads of %d timed requests are more than the limit of %d in all", w.Name, threads, n, mostRequests)
		}
		for i := range in.requests {
			in.requests[i] = make([]Request, 0, n)
		}
	}
	return in, nil
}

// Checksum returns what every round must give, if that is known beforehand.
func (in *Instance) Checksum() (sum uint64, known bool) {
	if in.workload.Checksum == nil {
		return 0, false
	}
	return in.workload.Checksum(in.params)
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

// Request is one timed request.
type Request struct {
	// Start counts from the start of the round. In an open loop it is the
	// scheduled arrival.
	Start   time.Duration
	Latency time.Duration
}

// ErrWrongContent says that a round found an object with other content than it
// was given. A trial that ends with it has the status of a wrong checksum.
var ErrWrongContent = errors.New("an object has the wrong content")

// Run does one round on h, which should be empty. A thorough round also checks
// the data that the checksum does not cover, and so is slower.
func (in *Instance) Run(h *gcengine.Heap, thorough bool) (Result, error) {
	for i := range in.requests {
		in.requests[i] = in.requests[i][:0]
	}
	r := &Round{Heap: h, Params: in.params, Thorough: thorough, began: time.Now(), result: Result{Requests: in.requests}}
	err := in.workload.Run(r)
	if in.workload.Requests == nil && !slices.ContainsFunc(in.requests, func(timed []Request) bool { return len(timed) > 0 }) {
		r.result.Requests = nil
	}
	return r.result, err
}
