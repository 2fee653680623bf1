package export

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/perf/benchfmt"

	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/store/trial"
)

// writeBenchfmt writes each ok trial as one result of the Go benchmark format.
// The hardware class is file configuration, so that benchstat never pools two
// classes; the other axes are keys in the name, for its -col and -row.
func writeBenchfmt(w io.Writer, trials Source) error {
	type column struct {
		metric analysis.Metric
		unit   string
	}
	var columns []column
	for _, c := range [][2]string{
		{"wall", "ns/op"}, {"cpu", "cpu-ns/op"}, {"pause_total", "pause-ns/op"}, {"stall_total", "stall-ns/op"},
		{"pause_p50", "p50-pause-ns"}, {"pause_p99", "p99-pause-ns"}, {"pause_max", "max-pause-ns"},
		{"latency_p99", "p99-latency-ns"}, {"latency_p999", "p999-latency-ns"}, {"latency_max", "max-latency-ns"},
		{"allocated", "B/op"}, {"rss", "peak-RSS-B"}, {"collections", "collections/op"},
	} {
		columns = append(columns, column{analysis.MustMetric(c[0]), c[1]})
	}
	out := benchfmt.NewWriter(w)
	return each(trials, func(r trial.Record) error {
		result := &benchfmt.Result{Name: benchmarkName(r.Cell()), Iters: 1}
		if r.Status != trial.OK {
			// Readers skip a line that is neither a result nor configuration.
			_, err := fmt.Fprintf(w, "# %s: %s\n", result.Name, word(string(r.Status)))
			return err
		}
		if r.Hardware != "" {
			result.Config = []benchfmt.Config{{Key: "hardware", Value: []byte(word(r.Hardware)), File: true}}
		}
		for _, c := range columns {
			if value, ok := c.metric.Of(nil, &r); ok {
				result.Values = append(result.Values, benchfmt.Value{Value: value, Unit: c.unit})
			}
		}
		if len(result.Values) == 0 {
			return nil
		}
		return out.Write(result)
	})
}

func benchmarkName(c trial.Cell) benchfmt.Name {
	name := "GC"
	add := func(key, value string) {
		if value != "" {
			name += "/" + word(key) + "=" + word(value)
		}
	}
	addAll := func(settings map[string]string) {
		for _, key := range slices.Sorted(maps.Keys(settings)) {
			add(key, settings[key])
		}
	}
	add("workload", c.Workload)
	addAll(c.Params)
	add("collector", c.Collector)
	add("runtime", c.Runtime)
	addAll(c.Options)
	add("build", c.Build)
	add("heap", c.Heap)
	// Last, so that no name ends in -N, which would be read as GOMAXPROCS.
	add("cpus", strconv.Itoa(c.CPUs))
	return benchfmt.Name(name)
}

// word replaces what would end a name, or a part of one.
func word(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '/' || unicode.IsSpace(r) || unicode.IsControl(r) {
			return '_'
		}
		return r
	}, text)
}
