package analysis

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/store/trial"
)

// Metric is one figure that can be read from a trial.
type Metric struct {
	Name           string `json:"name"`
	Title          string `json:"title"`
	Help           string `json:"help"`
	Unit           Unit   `json:"unit"`
	HigherIsBetter bool   `json:"higher_is_better"`
	// Exact marks a setting, which has no noise and needs no test.
	Exact bool `json:"-"`

	read reader
}

// reader returns a trial's figure, or false if it was not measured.
type reader func(*Cell, *trial.Record) (float64, bool)

// counterPrefix turns the name of any counter into that of a metric.
const counterPrefix = "counters."

// Metrics returns every metric but the counters, in the order of the docs.
func Metrics() []Metric {
	pauses := func(r *trial.Record) *trial.Distribution { return r.Pauses }
	stalls := func(r *trial.Record) *trial.Distribution { return r.Stalls }
	safepoints := func(r *trial.Record) *trial.Distribution { return r.TimeToSafepoint }
	stopped := func(r *trial.Record) *trial.Distribution { return r.PausesAtSafepoint }
	resumes := func(r *trial.Record) *trial.Distribution { return r.ResumeDelay }
	latency := func(r *trial.Record) *trial.Distribution { return ifAny(r.Latency) }
	metered := func(r *trial.Record) *trial.Distribution { return ifAny(r.MeteredLatency) }
	p50 := func(d *trial.Distribution) *int64 { return d.P50NS }
	p90 := func(d *trial.Distribution) *int64 { return d.P90NS }
	p99 := func(d *trial.Distribution) *int64 { return d.P99NS }
	p999 := func(d *trial.Distribution) *int64 { return d.P999NS }
	longest := func(d *trial.Distribution) *int64 { return d.MaxNS }
	total := func(d *trial.Distribution) *int64 { return d.TotalNS }
	cpu := field(func(r *trial.Record) *int64 { return r.CPUNS })
	allocated := field(func(r *trial.Record) *int64 { return r.AllocatedBytes })
	lower := func(name, title string, unit Unit, read reader, help string) Metric {
		return Metric{Name: name, Title: title, Help: help, Unit: unit, read: read}
	}
	higher := func(name, title string, unit Unit, read reader, help string) Metric {
		return Metric{Name: name, Title: title, Help: help, Unit: unit, read: read, HigherIsBetter: true}
	}
	setting := func(name, title string, unit Unit, value func(*trial.Record) int64, help string) Metric {
		read := func(_ *Cell, r *trial.Record) (float64, bool) { return float64(value(r)), value(r) > 0 }
		return Metric{Name: name, Title: title, Help: help, Unit: unit, read: read, Exact: true}
	}
	return []Metric{
		lower("wall", "Wall time", Nanoseconds, elapsed, "Elapsed time of the measured round."),
		lower("cpu", "CPU time", Nanoseconds, cpu, "CPU time of all threads, the collector's included, in the measured round."),
		higher("throughput", "Throughput", PerSecond, rate(succeeded), "The workload's operations a second, without those that failed."),
		errorRate(),
		higher("alloc_rate", "Allocation rate", BytesPerSecond, rate(allocated), "Bytes allocated a second."),
		lower("overhead_wall", "Time overhead", Ratio, over(elapsed, func(c *Cell) float64 { return c.leastWall }), "Wall time over the least that any configuration spent outside pauses: a lower bound on what collection costs."),
		lower("overhead_cpu", "CPU overhead", Ratio, over(cpu, func(c *Cell) float64 { return c.leastCPU }), "CPU time over the least that any configuration spent outside pauses: a lower bound on what collection costs."),
		lower("pause_p50", "Median pause", Nanoseconds, part(pauses, p50), "Half of the pauses are no longer. A pause lasts from the request to stop until mutators may run."),
		lower("pause_p90", "Pause p90", Nanoseconds, part(pauses, p90), "90% of the pauses are no longer."),
		lower("pause_p99", "Pause p99", Nanoseconds, part(pauses, p99), "99% of the pauses are no longer."),
		lower("pause_p999", "Pause p99.9", Nanoseconds, part(pauses, p999), "99.9% of the pauses are no longer."),
		lower("pause_max", "Longest pause", Nanoseconds, part(pauses, longest), "The longest time for which all mutators were stopped, time to safepoint included."),
		lower("pause_total", "Total pause", Nanoseconds, part(pauses, total), "The sum of all pauses."),
		lower("safepoint_p99", "Time to safepoint p99", Nanoseconds, part(safepoints, p99), "99% of the pauses took no longer to stop every mutator."),
		lower("stopped_p99", "Pause p99 once stopped", Nanoseconds, part(stopped, p99), "The 99th percentile of pauses without their time to safepoint."),
		lower("resume_p99", "Resume delay p99", Nanoseconds, part(resumes, p99), "The 99th percentile of the delay from the end of a pause until a mutator really runs."),
		lower("stall_total", "Total stall", Nanoseconds, part(stalls, total), "Time that mutators waited for the collector outside pauses. Short pauses can hide long stalls."),
		lower("stall_max", "Longest stall", Nanoseconds, part(stalls, longest), "The longest wait of one mutator for the collector outside a pause."),
		lower("delay_max", "Longest pause or stall", Nanoseconds, either(part(pauses, longest), part(stalls, longest)), "The longest time for which the collector held up a mutator, in a pause or a stall."),
		lower("latency_p50", "Median latency", Nanoseconds, part(latency, p50), "Half of the requests took no longer."),
		lower("latency_p90", "Latency p90", Nanoseconds, part(latency, p90), "90% of the requests took no longer."),
		lower("latency_p99", "Latency p99", Nanoseconds, part(latency, p99), "99% of the requests took no longer."),
		lower("latency_p999", "Latency p99.9", Nanoseconds, part(latency, p999), "99.9% of the requests took no longer."),
		lower("latency_max", "Longest request", Nanoseconds, part(latency, longest), "The time of the slowest request."),
		lower("metered_p99", "Metered latency p99", Nanoseconds, part(metered, p99), "The 99th percentile of latency if requests had arrived evenly and queued behind each pause."),
		lower("metered_p999", "Metered latency p99.9", Nanoseconds, part(metered, p999), "The 99.9th percentile of latency if requests had arrived evenly and queued behind each pause."),
		lower("metered_max", "Longest metered request", Nanoseconds, part(metered, longest), "The longest latency if requests had arrived evenly and queued behind each pause."),
		higher("mmu_1ms", "MMU at 1 ms", Share, mmu(time.Millisecond), "The smallest share of any 1 ms that is free of pauses and stalls."),
		higher("mmu_10ms", "MMU at 10 ms", Share, mmu(10*time.Millisecond), "The smallest share of any 10 ms that is free of pauses and stalls."),
		higher("mmu_100ms", "MMU at 100 ms", Share, mmu(100*time.Millisecond), "The smallest share of any 100 ms that is free of pauses and stalls."),
		setting("heap", "Heap", Bytes, func(r *trial.Record) int64 { return r.HeapBytes }, "The heap limit, which covers all object memory."),
		setting("min_heap", "Minimum heap", Bytes, func(r *trial.Record) int64 { return r.MinHeapBytes }, "The smallest heap in which the workload completes, where the heap is a multiple of it."),
		lower("rss", "Peak RSS", Bytes, field(func(r *trial.Record) *int64 { return r.MaxRSSBytes }), "The most memory that the trial's processes had resident together."),
		lower("metadata", "Metadata", Bytes, metadata, "The collector's side tables: the sum of the peak of each kind."),
		lower("allocated", "Allocated", Bytes, allocated, "Bytes allocated in the measured round."),
		lower("collections", "Collections", Count, field(func(r *trial.Record) *int64 { return r.Collections }), "Collections in the measured round."),
		setting("cpus", "CPUs", Count, func(r *trial.Record) int64 { return int64(r.CPUs) }, "The number of CPUs that the trial was given."),
	}
}

const errorRateName = "error_rate"

func errorRate() Metric {
	return Metric{
		Name: errorRateName, Title: "Error rate", Unit: Share, Help: "The share of the operations that failed.",
		read: func(_ *Cell, r *trial.Record) (float64, bool) {
			switch {
			case r.Errors == nil || *r.Errors == 0:
				return 0, r.Errors != nil || r.Operations != nil
			case r.Operations == nil:
				return 0, false
			}
			return float64(*r.Errors) / float64(max(*r.Operations, *r.Errors)), true
		},
	}
}

// LookupMetric finds a metric by name. Any counter is a metric too, under the
// name counters.NAME.
func LookupMetric(name string) (Metric, error) {
	name = strings.TrimSpace(name)
	if counter, ok := strings.CutPrefix(name, counterPrefix); ok && counter != "" {
		return CounterMetric(counter), nil
	}
	var names []string
	for _, m := range Metrics() {
		if strings.EqualFold(m.Name, name) {
			return m, nil
		}
		names = append(names, m.Name)
	}
	return Metric{}, catalog.Unknown("metric", name, append(names, counterPrefix+"NAME"))
}

// LookupMetrics finds each named metric once.
func LookupMetrics(names []string) ([]Metric, error) {
	var metrics []Metric
	for _, name := range names {
		m, err := LookupMetric(name)
		if err != nil {
			return nil, err
		}
		if !hasMetric(metrics, m.Name) {
			metrics = append(metrics, m)
		}
	}
	return metrics, nil
}

// MustMetric returns a metric whose name is written in the source.
func MustMetric(name string) Metric {
	m, err := LookupMetric(name)
	if err != nil {
		panic(err)
	}
	return m
}

func hasMetric(metrics []Metric, name string) bool {
	return slices.ContainsFunc(metrics, func(m Metric) bool { return m.Name == name })
}

// CounterMetric returns the metric that reads one counter. Its unit follows
// from the end of its name.
func CounterMetric(counter string) Metric {
	unit := Count
	switch {
	case strings.HasSuffix(counter, "bytes"):
		unit = Bytes
	case strings.HasSuffix(counter, "_ns"):
		unit = Nanoseconds
	}
	return Metric{
		Name: counterPrefix + counter, Title: counter, Unit: unit,
		Help: "A counter that the collector or runtime reports; lower counts as better.",
		read: func(_ *Cell, r *trial.Record) (float64, bool) {
			n, ok := r.Counters[counter]
			return float64(n), ok
		},
	}
}

// Measured returns the metrics, and then the counters, that the cells have.
func Measured(cells []*Cell) (metrics, counters []Metric) {
	names := map[string]bool{}
	for _, c := range cells {
		if len(c.ok) > 0 {
			for name := range c.ok[0].Counters {
				names[name] = true
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		counters = append(counters, CounterMetric(name))
	}
	return slices.DeleteFunc(Metrics(), func(m Metric) bool { return !m.In(cells) }), counters
}

// InBrief reports whether the metric can be read from a trial.Record.Brief.
func (m Metric) InBrief() bool {
	return !strings.HasPrefix(m.Name, counterPrefix) && !strings.HasPrefix(m.Name, "mmu_") &&
		!slices.Contains([]string{"metadata", "safepoint_p99", "stopped_p99", "resume_p99"}, m.Name)
}

// In reports whether any of the cells has the metric.
func (m Metric) In(cells []*Cell) bool {
	return slices.ContainsFunc(cells, func(c *Cell) bool { return c.has(m) })
}

// Of returns the figure of one trial of a cell, or false if it has none.
// Only the overheads and cost need the cell.
func (m Metric) Of(c *Cell, r *trial.Record) (float64, bool) { return m.read(c, r) }

// AboutPauses reports whether the metric measures pauses, and so leaves out stalls.
func (m Metric) AboutPauses() bool {
	return strings.HasPrefix(m.Name, "pause_") || slices.Contains([]string{"safepoint_p99", "stopped_p99", "resume_p99"}, m.Name)
}

// AboutLatency reports whether the metric measures how long work is held up.
func (m Metric) AboutLatency() bool {
	family, _, _ := strings.Cut(m.Name, "_")
	return m.AboutPauses() || slices.Contains([]string{"stall", "delay", "latency", "metered", "mmu"}, family)
}

// stalls returns the metric of stalls that belongs beside one of pauses.
func (m Metric) stalls() Metric {
	if m.Name == "pause_total" {
		return MustMetric("stall_total")
	}
	return MustMetric("stall_max")
}

// Stalls returns what must be shown beside a cell's figure: for a metric of
// pauses its stalls, and else the zero Estimate.
func (c *Cell) Stalls(m Metric) Estimate {
	if !m.AboutPauses() {
		return Estimate{}
	}
	return c.Estimate(m.stalls())
}

// badness maps values so that lower is better.
func (m Metric) badness(value float64) float64 {
	if m.HigherIsBetter {
		return -value
	}
	return value
}

func field(get func(*trial.Record) *int64) reader {
	return func(_ *Cell, r *trial.Record) (float64, bool) {
		if p := get(r); p != nil {
			return float64(*p), true
		}
		return 0, false
	}
}

// elapsed reads the wall time. That of a log is only how long it was kept.
func elapsed(_ *Cell, r *trial.Record) (float64, bool) {
	if r.WallNS == nil || Imported(r) {
		return 0, false
	}
	return float64(*r.WallNS), true
}

// succeeded reads the operations that did not fail.
func succeeded(_ *Cell, r *trial.Record) (float64, bool) {
	switch {
	case r.Operations == nil:
		return 0, false
	case r.Errors == nil:
		return float64(*r.Operations), true
	}
	return float64(max(*r.Operations-*r.Errors, 0)), true
}

// part reads one figure of a distribution. One that was measured and is empty
// reads as 0: a run without pauses has paused for no time.
func part(of func(*trial.Record) *trial.Distribution, get func(*trial.Distribution) *int64) reader {
	return func(_ *Cell, r *trial.Record) (float64, bool) {
		d := of(r)
		if d == nil {
			return 0, false
		}
		if p := get(d); p != nil {
			return float64(*p), true
		}
		return 0, d.Count == 0 && d.TotalNS != nil
	}
}

// ifAny hides a distribution without requests, which has no latency.
func ifAny(d *trial.Distribution) *trial.Distribution {
	if d != nil && d.Count == 0 && d.P99NS == nil && d.MaxNS == nil {
		return nil
	}
	return d
}

func either(main, extra reader) reader {
	return func(c *Cell, r *trial.Record) (float64, bool) {
		a, ok := main(c, r)
		b, _ := extra(c, r)
		return max(a, b), ok
	}
}

func rate(amount reader) reader {
	return func(c *Cell, r *trial.Record) (float64, bool) {
		n, ok := amount(c, r)
		if !ok || r.WallNS == nil || *r.WallNS <= 0 {
			return 0, false
		}
		return n / time.Duration(*r.WallNS).Seconds(), true
	}
}

func over(cost reader, least func(*Cell) float64) reader {
	return func(c *Cell, r *trial.Record) (float64, bool) {
		n, ok := cost(c, r)
		if !ok || least(c) <= 0 {
			return 0, false
		}
		return n / least(c), true
	}
}

func mmu(window time.Duration) reader {
	return func(c *Cell, r *trial.Record) (float64, bool) {
		if hidesWaits(r) || c != nil && c.hiddenWaits {
			return 0, false
		}
		for _, p := range r.MMU {
			if p.WindowNS == int64(window) {
				return utilization(r, p), true
			}
		}
		return 0, false
	}
}

// utilization is that of the point, but no more than the longest stall leaves: a
// stored record's curve may count pauses alone.
func utilization(r *trial.Record, p trial.MMUPoint) float64 {
	if r.Stalls == nil || r.Stalls.MaxNS == nil || p.WindowNS <= 0 {
		return p.Utilization
	}
	return min(p.Utilization, max(1-float64(*r.Stalls.MaxNS)/float64(p.WindowNS), 0))
}

func metadata(_ *Cell, r *trial.Record) (sum float64, found bool) {
	for name, n := range r.Counters {
		if _, ok := MetadataKind(name); ok {
			sum, found = sum+float64(n), true
		}
	}
	return sum, found
}

// MetadataKind returns the kind of side table whose peak size a counter gives.
func MetadataKind(counter string) (kind string, ok bool) {
	if kind, ok = strings.CutPrefix(counter, "metadata."); !ok {
		return "", false
	}
	kind, ok = strings.CutSuffix(kind, ".peak_bytes")
	return kind, ok && kind != "total"
}
