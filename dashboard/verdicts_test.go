package dashboard

import (
	"html"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/internal/measure"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	tt "github.com/gcfarm/gcfarm/internal/testing/trialtest"
	"github.com/gcfarm/gcfarm/store/trial"
)

func between(page, from, to string) string {
	_, part, _ := strings.Cut(page, from)
	part, _, _ = strings.Cut(part, to)
	return part
}

func TestTheMenusReproduceTheTableOnShow(t *testing.T) {
	t.Parallel()
	s := newSite(t, Config{})
	goal := func(collector, value string, ms float64) []trial.Record {
		return tt.Cell(collector, tt.From(ms), tt.Option("goal", value))
	}
	twice := func(r *trial.Record) { r.Operations = new(int64(2000)) }
	for _, id := range []string{
		s.store("variants", goal("g1", "5", 100), goal("g1", "50", 200), goal("zgc", "5", 120), goal("zgc", "50", 150)),
		s.store("mixed", tt.Cell("g1", tt.From(100)), tt.Cell("sgen", tt.From(90)), tt.Cell("zgc", tt.From(100), twice)),
	} {
		page, sent := s.get("/sweeps/"+id).is(200).body, url.Values{}
		for _, name := range []string{"baseline", "metric"} {
			selected := regexp.MustCompile(`value="([^"]*)" selected`).FindAllStringSubmatch(between(page, `id="menu-`+name, "</select>"), -1)
			if len(selected) != 1 {
				t.Fatalf("the menu %s selects %q", name, selected)
			}
			sent.Set(name, html.UnescapeString(selected[0][1]))
		}
		if shown, again := between(page, "<tbody>", "</tbody>"), between(s.get("/sweeps/"+id+"?"+sent.Encode()).body, "<tbody>", "</tbody>"); shown != again {
			t.Errorf("%v turns\n%s\ninto\n%s", sent, shown, again)
		}
	}
}

func TestFindingsNameOnlyWhatCounts(t *testing.T) {
	t.Parallel()
	s := newSite(t, Config{})
	winners := func(records ...[]trial.Record) (id, names string) {
		id = s.store("sweep", records...)
		for _, w := range decode[[]analysis.Findings](s.get("/api/v1/sweeps/" + id + "/findings"))[0].Workloads[0].Winners[:2] {
			if names += w.Metric.Name + ":"; w.Best != nil {
				names += w.Best.Collector + strings.Repeat("+", len(w.Tied))
			}
			names += " "
		}
		return id, strings.TrimSpace(names)
	}
	twice := func(r *trial.Record) { r.Operations, r.CPUs = new(int64(2000)), 2 }
	idle := func(r *trial.Record) { r.Collections, r.Pauses = new(int64), measure.NewDistribution([]int64{}) }
	logged := func(r *trial.Record) { r.Warnings, r.Operations = []trial.Warning{{Code: "whole-log"}}, nil }
	serving := func(p99 int64) tt.Change {
		return func(r *trial.Record) { r.Service, r.Latency = new(true), &trial.Distribution{Count: 9, P99NS: &p99} }
	}
	for want, records := range map[string][][]trial.Record{
		"throughput:zgc delay_max:g1":  {tt.Cell("g1", tt.From(100)), tt.Cell("zgc", tt.From(110), twice)},
		"throughput:nogc delay_max:g1": {tt.Cell("g1", tt.From(100)), tt.Cell("nogc", tt.From(50), idle)},
		"wall: delay_max:g1":           {tt.Cell("g1", tt.From(100), logged), tt.Cell("zgc", tt.From(200), logged)},
		"wall: latency_p99:zgc":        {tt.Cell("g1", tt.From(100), serving(9e6)), tt.Cell("zgc", tt.From(200), serving(1e6))},
	} {
		if _, got := winners(records...); got != want {
			t.Errorf("the winners are %s, want %s", got, want)
		}
	}
	id, _ := winners(tt.Cell("g1", tt.From(100)), tt.Cell("zgc", tt.DownTo(100.5)))
	s.get("/sweeps/"+id).is(200, "Tied with zgc; the trials could miss ")
	id, _ = winners(tt.Cell("g1", tt.From(100)), tt.Cell("g1", tt.From(100), twice))
	s.get("/sweeps/"+id+"?chart=speedup").is(200, "Speed-up over 1: 2.00×")
}

func TestHardwareCostsAndStalls(t *testing.T) {
	t.Parallel()
	s := newSite(t, Config{})
	stalling := func(r *trial.Record) { r.Stalls = measure.NewDistribution([]int64{85e6}) }
	id := s.store("classes", tt.Cell("g1", tt.From(2400), tt.Hardware("slow"), stalling), tt.Cell("g1", tt.From(1000), tt.Hardware("fast")), tt.Cell("g1", tt.From(1000), tt.Hardware("twin")))
	path := "/sweeps/" + id + "/hardware"
	s.get(path+"?cpu.slow=0.8&cpu.fast=1").is(200, "cost 0.000278 a run, the least")
	s.get(path+"?cpu.slow=0.8&cpu.fast=1&gib.fast=1").is(200, `"slow" leaves gib blank`)
	if page := s.get(path + "?cpu.twin=1&cpu.fast=1").body; strings.Contains(page, ", the least") {
		t.Error("equal costs have a winner")
	}
	failing := func(r *trial.Record) { r.Errors = new(int64(500)) }
	broken := s.store("broken", tt.Cell("g1", tt.From(1000)), tt.Cell("g1", tt.From(500), tt.Hardware("twin"), failing))
	if page := s.get("/sweeps/"+broken+"/hardware?cpu.small=1&cpu.twin=1").is(200, "3,000 failed operations").body; strings.Contains(page, ", the least") || strings.Contains(page, ">better<") {
		t.Error("failed operations win")
	}
	s.get(path+"?metric=pause_max").is(200, "stalls 85.0 ms")
	s.get("/api/v1/trials/"+id+"-0-0/history?metric=pause_max").is(200, `"stalls":{"n":6,"median":85000000`)
}
