// Package load puts an HTTP service under a fixed rate of requests.
//
// The loop is open: request i is due at i/rate, whatever became of those before
// it, and its latency counts from then. A generator that waited for replies, or
// that started the clock on sending, would leave a collector's pause out of all
// but a few of its samples.
package load

import (
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gcfarm/gcfarm/internal/measure"
	"github.com/gcfarm/gcfarm/store/trial"
	"github.com/gcfarm/gcfarm/worker/internal/machine"
)

// Plan is one round of load.
type Plan struct {
	// Rate is in requests a second.
	Rate     float64       `json:"rate"`
	Duration time.Duration `json:"duration"`
	// Timeout counts from when a request was due.
	Timeout time.Duration `json:"timeout"`
	// Connections bounds the requests in flight. The others queue, with their clocks running.
	Connections int       `json:"connections"`
	Requests    []Request `json:"requests"`
}

// Request is one kind of request, which has Weight shares of the rate.
type Request struct {
	Method  string            `json:"method"`
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers,omitempty"`
	Body    string            `json:"body,omitempty"`
	Weight  int               `json:"weight"`
}

// Result is what became of a round's requests, under the names of a round's marker.
type Result struct {
	Operations int64               `json:"operations"`
	Errors     int64               `json:"errors"`
	Latency    *trial.Distribution `json:"latency"`
	Warnings   []trial.Warning     `json:"warnings,omitempty"`
}

const (
	// A generator has fallen behind if it took up more than lateShare of the requests
	// over lateAfter too late, which would show in the p99, or if it used more than
	// busyShare of its CPUs.
	lateAfter = 2 * time.Millisecond
	lateShare = 0.01
	busyShare = 0.9
	// maxQueue bounds the requests that wait for a connection. Beyond it the
	// schedule itself waits, and the clocks still run from when each was due.
	maxQueue = 1 << 20
)

// due is a request whose time has come.
type due struct {
	kind int
	at   time.Duration
}

// generator runs one round.
type generator struct {
	plan      Plan
	transport *http.Transport
	began     time.Time

	mu           sync.Mutex
	latency      measure.Accumulator
	errors, late int64
	firstError   error
}

// Run sends every request of the plan, and waits for each to end.
func Run(plan Plan) Result {
	// A bare transport uses no proxy and follows no redirect.
	g := &generator{plan: plan, transport: &http.Transport{MaxIdleConnsPerHost: plan.Connections, DisableCompression: true}}
	defer g.transport.CloseIdleConnections()
	total := int64(math.Ceil(plan.Rate * plan.Duration.Seconds()))
	queue := make(chan due, min(total, maxQueue))
	var senders sync.WaitGroup
	for range min(int64(plan.Connections), total) {
		senders.Go(func() { g.send(queue) })
	}
	runtime.Gosched()

	cpu, kinds := machine.CPUTime(), newMix(plan.Requests)
	g.began = time.Now()
	for i := range total {
		at := time.Duration(float64(i) / plan.Rate * float64(time.Second))
		g.sleepUntil(at)
		queue <- due{kinds.next(), at}
	}
	close(queue)
	senders.Wait()
	g.sleepUntil(plan.Duration)
	busy := float64(machine.CPUTime()-cpu) / float64(time.Since(g.began)) / float64(runtime.NumCPU())
	return Result{Operations: total, Errors: g.errors, Latency: g.latency.Distribution(), Warnings: g.warnings(total, busy)}
}

// sleepUntil sleeps in the kernel. An idle Go program's timers fire up to a
// millisecond late, which would count as the service's latency.
func (g *generator) sleepUntil(at time.Duration) {
	for left := at - time.Since(g.began); left > 0; left = at - time.Since(g.began) {
		timeout := unix.NsecToTimeval(int64(left))
		_, _ = unix.Select(0, nil, nil, nil, &timeout) // A signal only ends it early.
	}
}

func (g *generator) send(queue <-chan due) {
	var freeSince time.Duration
	for d := range queue {
		// A wait for a free connection is the service's doing, and not lateness.
		late := time.Since(g.began)-max(d.at, freeSince) > lateAfter
		err := g.exchange(g.plan.Requests[d.kind], g.began.Add(d.at+g.plan.Timeout))
		freeSince = time.Since(g.began)

		g.mu.Lock()
		g.latency.Add(int64(freeSince - d.at))
		if late {
			g.late++
		}
		if err != nil {
			if g.errors++; g.errors == 1 {
				g.firstError = err
			}
		}
		g.mu.Unlock()
	}
}

// exchange sends one request and reads the whole reply.
func (g *generator) exchange(r Request, deadline time.Time) error {
	ctx, cancel := context.WithDeadline(context.Background(), deadline)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, r.Method, r.URL, strings.NewReader(r.Body))
	if err != nil {
		return err
	}
	for name, value := range r.Headers {
		request.Header.Set(name, value)
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	response, err := g.transport.RoundTrip(request)
	if err == nil {
		_, err = io.Copy(io.Discard, response.Body)
		_ = response.Body.Close()
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return fmt.Errorf("no reply within %s", g.plan.Timeout)
	case err == nil && response.StatusCode >= http.StatusBadRequest:
		return fmt.Errorf("status %d", response.StatusCode)
	}
	return err
}

func (g *generator) warnings(total int64, busy float64) []trial.Warning {
	var warnings []trial.Warning
	if float64(g.late) > lateShare*float64(total) || busy > busyShare {
		warnings = append(warnings, trial.Warning{Code: "load-behind", Message: fmt.Sprintf(
			"the load generator fell behind, so the latency includes its own delays: it sent %d of %d requests over %s late, "+
				"and was %.0f%% busy; lower the rate, or give it an idle core", g.late, total, lateAfter, 100*busy)})
	}
	if g.errors > 0 {
		warnings = append(warnings, trial.Warning{
			Code: "failed-requests", Message: fmt.Sprintf("%d of %d requests failed; the first: %v", g.errors, total, g.firstError),
		})
	}
	return warnings
}

// mix deals out the kinds of request in exact shares, evenly spread and in the same
// order in every trial: each turn goes to the kind that is owed the most.
type mix struct {
	requests []Request
	owed     []int
}

func newMix(requests []Request) mix { return mix{requests, make([]int, len(requests))} }

func (m mix) next() int {
	most, total := 0, 0
	for i, r := range m.requests {
		m.owed[i] += r.Weight
		total += r.Weight
		if m.owed[i] > m.owed[most] {
			most = i
		}
	}
	m.owed[most] -= total
	return most
}
