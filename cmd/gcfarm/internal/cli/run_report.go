package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/gcfarm/gcfarm/internal/cpulist"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/internal/shell"
	"github.com/gcfarm/gcfarm/store/trial"
)

const topRetainerSets = 10

// printRecord writes one trial for a person to read. What was not measured has
// no line.
func printRecord(w io.Writer, r *trial.Record) error {
	table := newTable(w)
	row := namedRows(table)
	row("collector", strings.Join(append([]string{r.Collector}, shell.Pairs(r.Options)...), " "))
	if r.Runtime.Name != "gcengine" {
		row("runtime", r.Runtime.Version)
	}
	row("workload", strings.Join(append([]string{r.Workload}, shell.Pairs(r.Params)...), " "))
	row("program", r.ProgramID)
	row("heap", r.Heap)
	if len(r.CPUList) > 0 {
		row("cpus", fmt.Sprintf("%d (pinned to %s)", r.CPUs, cpulist.Format(r.CPUList)))
	}
	row("status", string(r.Status))
	if r.Failure != nil {
		row("stage", string(r.Failure.Stage))
	}
	row("checksum", r.Checksum)
	row("wall", formatFigure(analysis.Nanoseconds, r.WallNS))
	row("cpu", formatFigure(analysis.Nanoseconds, r.CPUNS))
	row("operations", formatCount(r.Operations))
	if r.Errors != nil && *r.Errors > 0 {
		row("errors", formatCount(r.Errors))
	}
	row("allocated", formatFigure(analysis.Bytes, r.AllocatedBytes))
	row("peak rss", formatFigure(analysis.Bytes, r.MaxRSSBytes))
	if r.HugePageBytes != nil && *r.HugePageBytes > 0 {
		row("huge pages", formatFigure(analysis.Bytes, r.HugePageBytes))
	}
	row("collections", formatCount(r.Collections))
	row("pauses", formatDistribution(r.Pauses, true))
	row("stalls", formatDistribution(r.Stalls, true))
	row("latency", formatDistribution(r.Latency, false))
	for _, warning := range r.Warnings {
		row("warning", warning.Message)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	return printRetainers(w, r.Retainers)
}

// printRetainers lists the top sets of the largest census, which is the one in
// the profile.
func printRetainers(w io.Writer, censuses []trial.Census) error {
	var largest trial.Census
	var total int64
	for _, census := range censuses {
		var bytes int64
		for _, set := range census.Sets {
			bytes += set.Bytes
		}
		if bytes >= total {
			largest, total = census, bytes
		}
	}
	if total == 0 {
		return nil
	}
	fmt.Fprintf(w, "\nTop retainer sets, in the largest census of %d (%s live):\n", len(censuses), analysis.Bytes.Format(float64(total)))
	table := newTable(w)
	fmt.Fprintln(table, "BYTES\tSHARE\tOBJECTS\tRETAINED BY")
	for _, set := range largest.Sets[:min(len(largest.Sets), topRetainerSets)] {
		fmt.Fprintf(table, "%s\t%.1f%%\t%s\t%s\n", analysis.Bytes.Format(float64(set.Bytes)),
			100*float64(set.Bytes)/float64(total), analysis.GroupDigits(set.Objects), plain(strings.Join(set.Retainers, ", ")))
	}
	return table.Flush()
}

func formatFigure(unit analysis.Unit, value *int64) string {
	if value == nil {
		return ""
	}
	return unit.Format(float64(*value))
}

func formatCount(value *int64) string {
	if value == nil {
		return ""
	}
	return analysis.GroupDigits(*value)
}

func formatDistribution(d *trial.Distribution, withTotal bool) string {
	switch {
	case d == nil:
		return ""
	case d.Count == 0 && (d.TotalNS == nil || *d.TotalNS == 0) && withTotal:
		return "none"
	}
	var parts []string
	add := func(name string, value *int64) {
		if value != nil {
			parts = append(parts, name+" "+formatFigure(analysis.Nanoseconds, value))
		}
	}
	if withTotal {
		parts = append(parts, analysis.GroupDigits(d.Count))
		add("total", d.TotalNS)
	}
	add("p50", d.P50NS)
	add("p99", d.P99NS)
	if !withTotal {
		add("p99.9", d.P999NS)
	}
	add("max", d.MaxNS)
	return strings.Join(parts, ", ")
}
