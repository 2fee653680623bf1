package coordinator

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/gcfarm/gcfarm/internal/wire"
)

// metrics holds the counters, and collects the gauges from the coordinator.
type metrics struct {
	c        *Coordinator
	registry *prometheus.Registry

	trials, redeliveries                        *prometheus.CounterVec
	requeued, duplicates, rejected, storeErrors prometheus.Counter
	depth, running, workers, sweeps, ready      *prometheus.Desc
}

func newMetrics(c *Coordinator) *metrics {
	registry := prometheus.NewRegistry()
	factory := promauto.With(registry)
	counter := func(name, help string) prometheus.Counter {
		return factory.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	byClass := []string{"hardware"}
	m := &metrics{
		c: c, registry: registry,
		trials: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "gcfarm_trials_total", Help: "Results stored, by their status on arrival.",
		}, []string{"status"}),
		redeliveries: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "gcfarm_redeliveries_total", Help: "Trials that were delivered again, by what the worker was told to do.",
		}, []string{"verdict"}),
		requeued:    counter("gcfarm_requeued_total", "Trials queued again because NATS had lost them."),
		duplicates:  counter("gcfarm_duplicate_results_total", "Results dropped because their trial had one already."),
		rejected:    counter("gcfarm_rejected_messages_total", "Results and heartbeats that were malformed or of another wire version."),
		storeErrors: counter("gcfarm_store_errors_total", "Failed attempts to store a result or a sweep."),
		depth:       prometheus.NewDesc("gcfarm_queue_depth", "Trials that have not started.", byClass, nil),
		running:     prometheus.NewDesc("gcfarm_trials_running", "Trials that live workers hold.", byClass, nil),
		workers:     prometheus.NewDesc("gcfarm_workers", "Live workers.", byClass, nil),
		sweeps:      prometheus.NewDesc("gcfarm_sweeps_running", "Sweeps that have not ended.", nil, nil),
		ready:       prometheus.NewDesc("gcfarm_ready", "1 if results can be stored.", nil, nil),
	}
	// A series that exists from the start has a rate from its first event.
	for _, status := range statuses() {
		m.trials.WithLabelValues(string(status))
	}
	for _, verdict := range []wire.Verdict{wire.VerdictRun, wire.VerdictWait, wire.VerdictDrop} {
		m.redeliveries.WithLabelValues(string(verdict))
	}
	registry.MustRegister(m, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// Metrics serves the farm's metrics in Prometheus's format. It is not promised.
func (c *Coordinator) Metrics() http.Handler {
	serve := promhttp.HandlerFor(c.metrics.registry, promhttp.HandlerOpts{})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A result can be read from the store before its change has counted it. Waiting
		// for that change keeps the counters from lagging behind what a client has seen.
		c.runningSweeps()
		serve.ServeHTTP(w, r)
	})
}

func (c *Coordinator) runningSweeps() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.runs)
}

func (m *metrics) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{m.depth, m.running, m.workers, m.sweeps, m.ready} {
		out <- desc
	}
}

func (m *metrics) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value int, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	classes := map[string]Queue{}
	for _, q := range m.c.Queues() {
		sum := classes[q.Need.Hardware]
		sum.Pending, sum.Running = sum.Pending+q.Pending, sum.Running+q.Running
		classes[q.Need.Hardware] = sum
	}
	for _, w := range m.c.Workers() {
		sum := classes[w.Hardware]
		sum.Workers++
		classes[w.Hardware] = sum
	}
	for hardware, sum := range classes {
		gauge(m.depth, sum.Pending, hardware)
		gauge(m.running, sum.Running, hardware)
		gauge(m.workers, sum.Workers, hardware)
	}
	gauge(m.sweeps, m.c.runningSweeps())
	ready := 0
	if m.c.Ready() == nil {
		ready = 1
	}
	gauge(m.ready, ready)
}
