package load

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/store/trial"
	"github.com/gcfarm/gcfarm/worker/internal/machine"
)

func planFor(tb testing.TB, rate float64, duration time.Duration, handler http.HandlerFunc) Plan {
	server := httptest.NewServer(handler)
	tb.Cleanup(server.Close)
	return Plan{
		Rate: rate, Duration: duration, Timeout: time.Minute, Connections: 1024,
		Requests: []Request{{Method: "GET", URL: server.URL, Weight: 1}},
	}
}

func warning(r Result, code string) string {
	if i := slices.IndexFunc(r.Warnings, func(w trial.Warning) bool { return w.Code == code }); i >= 0 {
		return r.Warnings[i].Message
	}
	return ""
}

// With one connection, only one request of 400 meets the frozen server. The others
// show the freeze only because their clocks start when they are due.
func TestFrozenServerShowsInTheP99(t *testing.T) {
	t.Parallel()
	for _, connections := range []int{1, 1024} {
		var world sync.Mutex
		var served atomic.Int64
		plan := planFor(t, 400, time.Second, func(http.ResponseWriter, *http.Request) {
			world.Lock()
			defer world.Unlock()
			if served.Add(1) == 50 {
				time.Sleep(500 * time.Millisecond)
			}
		})
		plan.Connections = connections
		r := Run(plan)
		if r.Operations != 400 || r.Latency.Count != 400 || r.Errors != 0 || r.Latency.Histogram == "" ||
			*r.Latency.P99NS < int64(480*time.Millisecond) || *r.Latency.P90NS < int64(380*time.Millisecond) {
			t.Errorf("%d connections: %d operations, %d errors, p90 %d, p99 %d", connections, r.Operations, r.Errors, *r.Latency.P90NS, *r.Latency.P99NS)
		}
	}
}

func TestRequestsAreSentAsWrittenAndInTheirShares(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	seen := map[string]int{}
	plan := planFor(t, 1000, 100*time.Millisecond, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		seen[fmt.Sprint(r.Method, r.URL.Path, r.Header["X-Key"], string(body), r.Host == "shop")]++
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(map[string]int{"/a": 200, "/moved": 302, "/bad": 400}[r.URL.Path])
	})
	base := plan.Requests[0].URL
	plan.Requests = []Request{
		{Method: "POST", URL: base + "/a", Headers: map[string]string{"x-key": "1", "host": "shop"}, Body: "{}", Weight: 7},
		{Method: "GET", URL: base + "/moved", Weight: 2}, {Method: "GET", URL: base + "/bad", Weight: 1},
	}
	r := Run(plan)
	if want := map[string]int{"POST/a[1]{}true": 70, "GET/moved[]false": 20, "GET/bad[]false": 10}; !maps.Equal(seen, want) {
		t.Errorf("the server saw %v, want %v", seen, want)
	}
	if r.Operations != 100 || r.Errors != 10 || !strings.Contains(warning(r, "failed-requests"), "status 400") {
		t.Errorf("%d operations, %d errors, warnings %v", r.Operations, r.Errors, r.Warnings)
	}
}

func TestTimeoutsAreErrorsAlsoForRequestsNeverSent(t *testing.T) {
	t.Parallel()
	plan := planFor(t, 200, 100*time.Millisecond, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	plan.Timeout, plan.Connections = 50*time.Millisecond, 1
	r := Run(plan)
	if r.Operations != 20 || r.Errors != 20 || *r.Latency.P50NS < int64(plan.Timeout) || !strings.Contains(warning(r, "failed-requests"), "within 50ms") {
		t.Errorf("%d operations, %d errors, warnings %v", r.Operations, r.Errors, r.Warnings)
	}
}

// runProcess runs a plan as a trial does, and calls started with the process's ID.
func runProcess(tb testing.TB, plan Plan, cpus []int, started func(pid int)) (Result, time.Duration) {
	cmd, err := Command(plan)
	if err != nil {
		tb.Fatal(err)
	}
	var out bytes.Buffer
	cmd.Stdout = &out
	if err := machine.StartOn(cmd, cpus); err != nil {
		tb.Fatal(err)
	}
	started(cmd.Process.Pid)
	var r Result
	err = cmd.Wait()
	if _, end, _ := bytes.Cut(out.Bytes(), []byte("\n")); err != nil || json.Unmarshal(end, &r) != nil {
		tb.Fatalf("%v: %s", err, &out)
	}
	return r, cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}

func TestGeneratorThatFallsBehindSaysSo(t *testing.T) {
	t.Parallel()
	asked := make(chan struct{}, 1000)
	plan := planFor(t, 100, 2*time.Second, func(http.ResponseWriter, *http.Request) { asked <- struct{}{} })
	r, _ := runProcess(t, plan, nil, func(pid int) {
		<-asked
		_ = syscall.Kill(pid, syscall.SIGSTOP)
		time.Sleep(300 * time.Millisecond)
		_ = syscall.Kill(pid, syscall.SIGCONT)
	})
	if r.Operations != 200 || warning(r, "load-behind") == "" {
		t.Errorf("%d operations, warnings %v", r.Operations, r.Warnings)
	}
	if calm := (&generator{late: 2}).warnings(200, 0.5); len(calm) > 0 {
		t.Errorf("a generator that kept up warns %v", calm)
	}
}

// BenchmarkOneCore holds a rate for five seconds, with the generator pinned to the
// last CPU that the benchmark may use and the server in the benchmark's process.
func BenchmarkOneCore(b *testing.B) {
	cpus, err := machine.Affinity()
	if err != nil || len(cpus) < 2 {
		b.Skip("it needs two CPUs that can be pinned")
	}
	for _, rate := range []float64{5000, 10000} {
		b.Run(fmt.Sprint(rate), func(b *testing.B) {
			plan := planFor(b, rate, 5*time.Second, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok") })
			for b.Loop() {
				r, cpu := runProcess(b, plan, cpus[len(cpus)-1:], func(int) {})
				b.ReportMetric(float64(r.Operations-r.Errors)/plan.Duration.Seconds(), "replies/s")
				b.ReportMetric(100*cpu.Seconds()/plan.Duration.Seconds(), "%cpu")
				b.ReportMetric(float64(*r.Latency.P50NS)/1e3, "p50-µs")
				b.ReportMetric(float64(*r.Latency.P99NS)/1e3, "p99-µs")
				b.ReportMetric(float64(len(r.Warnings)), "warnings")
			}
		})
	}
}
