package workload

import (
	"cmp"
	"sync"
	"time"

	"github.com/gcfarm/gcfarm/gcengine"
)

// Round is one run of a workload. Its checksum and its operations are the sums of
// its threads'. Call Serial and Parallel one after another, and not from a mutator.
type Round struct {
	// Heap is for mutators beyond those of Serial and Parallel.
	Heap   *gcengine.Heap
	Params Params
	// Thorough asks for checks that the checksum does not cover, whatever they cost.
	Thorough bool

	began  time.Time
	mu     sync.Mutex
	result Result
}

// Thread is one mutator of a round, and what it has to report.
type Thread struct {
	Mutator *gcengine.Mutator
	// Index is below the parameter "threads".
	Index int
	// Params and Thorough are the round's.
	Params   Params
	Thorough bool

	// Checksum and Operations start at 0, and are the thread's to add to.
	Checksum   uint64
	Operations int64

	began    time.Time
	requests []Request
}

// Serial runs body on one thread, with the Index 0: to build what the threads of
// Parallel will share, say, or to read it back.
func (r *Round) Serial(body func(t *Thread) error) error { return r.runThread(0, body) }

// Parallel runs body on as many threads as the parameter "threads" says. Once all
// have ended it returns the error of the first that has one.
func (r *Round) Parallel(body func(t *Thread) error) error {
	errs := make([]error, len(r.result.Requests))
	var others sync.WaitGroup
	for i := 1; i < len(errs); i++ {
		others.Go(func() { errs[i] = r.runThread(i, body) })
	}
	errs[0] = r.runThread(0, body)
	others.Wait()
	return cmp.Or(errs...)
}

func (r *Round) runThread(i int, body func(t *Thread) error) error {
	t := &Thread{Index: i, Params: r.Params, Thorough: r.Thorough, began: r.began, requests: r.result.Requests[i]}
	err := r.Heap.Run(func(m *gcengine.Mutator) error {
		t.Mutator = m
		return body(t)
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	r.result.Checksum += t.Checksum
	r.result.Operations += t.Operations
	r.result.Requests[i] = t.requests
	return err
}

// Now returns the time since the round began.
func (t *Thread) Now() time.Duration { return time.Since(t.began) }

// Finish records a request that ends now, and counts it as an operation. start is
// from Now or, in an open loop, the time at which the request was due. It returns
// Now: in a closed loop, the start of the next.
func (t *Thread) Finish(start time.Duration) time.Duration {
	now := t.Now()
	t.requests = append(t.requests, Request{Start: start, Latency: now - start})
	t.Operations++
	return now
}
