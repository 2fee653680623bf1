//go:build slow

package dashboard

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	tt "github.com/gcfarm/gcfarm/internal/testing/trialtest"
	"github.com/gcfarm/gcfarm/store/trial"
)

// A scene is a subtest with the site and browser that all scenes share.
type scene func(*testing.T, *site, *browser)

func TestBrowserShowsAllThatAPageKnows(t *testing.T) {
	t.Parallel()
	s := newSite(t, Config{})
	b := newBrowser(t, s)
	for name, play := range map[string]scene{
		"regressions": regressionsComeFirst, "baselines": everyBaselineIsOffered, "hardware": aGapIsNoSameOrder,
		"history": historyMarksTheCommit, "findings": findingsSayHowSureTheyAre,
		"bars": barsKeepTheirNames, "lines": everySeriesAndNoteIsThere, "timeline": timelineTakesFocus,
	} {
		t.Run(name, func(t *testing.T) {
			site, browser := *s, *b
			site.t, browser.t = t, t
			browser.do(chromedp.EmulateViewport(1280, 900))
			play(t, &site, &browser)
		})
	}
}

func (s *site) storeAt(name, commit string, records ...[]trial.Record) string {
	s.t.Helper()
	status, err := s.Import(s.t.Context(), coordinator.Import{Name: name, Labels: map[string]string{"commit": commit}, Records: slices.Concat(records...)}, "")
	if err != nil {
		s.t.Fatal(err)
	}
	return status.ID
}

func regressionsComeFirst(_ *testing.T, s *site, b *browser) {
	sweep := func(commit string, slightly, much float64) string {
		var records [][]trial.Record
		for i := range rowsPerPage {
			records = append(records, tt.Cell("g1", []float64{100}, tt.Workload("a-workload-with-a-long-name-"+strconv.Itoa(i)), tt.CPUs(1+i%2)))
		}
		return s.storeAt("nightly", commit, append(records, tt.Cell("nogc", tt.From(1), tt.Failed(trial.OutOfMemory)),
			tt.Cell("sgen", tt.From(slightly)), tt.Cell("zgc", tt.From(much), tt.Heap(3)))...)
	}
	path := "/compare?before=" + sweep("0a1b2c3", 1000, 100) + "&after=" + sweep("4d5e6f7", 1020, 200)
	b.open(path)
	b.has("#regressions", "splay, zgc, 3x, 1 CPU: Wall time from 102 ms to 202 ms")
	b.has("#comparison tbody tr", "zgc")
	b.finds(`all(".sides p").map(side => side.querySelector(".tag").textContent + " " + /\d{4}/.test(side.querySelector("time").textContent))`, "commit 0a1b2c3 true,commit 4d5e6f7 true")
	b.has("#menu-after option:checked", "UTC · 4d5e6f7 · nightly")
	b.open(path + "&workload=splay")
	b.finds(`all("#comparison .pill").map(pill => pill.className + ": " + pill.textContent).join("|")`,
		"pill worse: worse: a regression|pill none: worse, within the threshold|pill none: out-of-memory; before: out-of-memory")

	b.do(chromedp.EmulateViewport(360, 740))
	b.open(path)
	b.onFirstScreen("#regressions li")
	b.until(`document.querySelector("#comparison").scrollIntoView() ?? true`)
	b.onFirstScreen("#comparison td:has(.swatch)", "#comparison span.median", "#comparison .pill")
	b.open(path + "&collector=sgen")
	b.has("#regressions", "The worst change is in sgen: Wall time from 1.00 s to 1.02 s")
	b.onFirstScreen("#regressions li")
}

func everyBaselineIsOffered(_ *testing.T, s *site, b *browser) {
	before, after := s.store("plain", tt.Cell("sgen", tt.From(100))), s.store("stressed", tt.Cell("sgen", tt.From(200), tt.Option("stress", "256KiB")))
	path := "/compare?before=" + before + "&after=" + after
	for _, baseline := range []string{"sgen", "stress default"} {
		b.open(path)
		b.has("#decision", `choose the baseline "collector=sgen"`)
		b.choose("#menu-baseline", baseline)
		b.has("#regressions", "sgen stress=256KiB")
	}
	b.open(path + "&baseline=stress=256KiB")
	b.has("#decision", "The baseline in the address was not used")
}

func aGapIsNoSameOrder(_ *testing.T, s *site, b *browser) {
	var records [][]trial.Record
	for _, class := range []string{"a", "b"} {
		records = append(records, tt.Cell("g1", tt.From(200), tt.Hardware(class)), tt.Cell("sgen", tt.From(300), tt.Hardware(class)))
	}
	id := s.store("gap", append(records, tt.Cell("zgc", tt.From(100), tt.Hardware("a")), tt.Cell("zgc", tt.From(1), tt.Hardware("b"), tt.Failed(trial.OutOfMemory)))...)
	for query, want := range map[string]string{
		"": "zgc has no place on b, but leads on a", "?metric=latency_p99": "Nothing to compare", "?collector=g1&collector=sgen": "the same order",
	} {
		b.open("/sweeps/" + id + "/hardware" + query)
		b.has("#reversals", want)
		b.finds(`all("#reversals")[0].textContent.includes("the same order")`, strconv.FormatBool(want == "the same order"))
	}
}

func historyMarksTheCommit(t *testing.T, s *site, b *browser) {
	verified := func(r *trial.Record) { r.Warnings = []trial.Warning{{Code: "verify"}} }
	larger := func(r *trial.Record) { r.HeapBytes *= 4 }
	var id string
	for i, run := range [][]trial.Record{
		tt.Cell("immix", tt.From(100)), tt.Cell("immix", tt.From(500), verified), tt.Cell("immix", tt.From(100)),
		tt.Cell("immix", tt.From(50), larger), tt.Cell("immix", tt.From(150)), tt.Cell("immix", tt.From(150)),
	} {
		id = s.storeAt(strings.Repeat("a long name ", 9), strings.Repeat(strconv.Itoa(i), 40), run)
	}
	b.open("/trials/" + id + "-0-0/cell")
	b.finds(`all("#runs .commit").filter(cell => cell.scrollWidth <= cell.clientWidth).map(cell => cell.textContent[7]).join("")`, "543210")
	b.finds(`all("#history .chart [data-series]:has(.mark)").map(line => line.dataset.series + ": " + [...line.querySelectorAll(".mark")].map(mark => mark.ariaLabel.match(/Commit (\d)/)[1]).join("")).join("|")`,
		"build default, heap 128 MiB: 0245|build default, heap 512 MiB: 3")
	b.has("#history .chart", "44444444 +48.8%")
	b.has("#history .notes", "verification of the heap: 11111111")
	b.has("#runs tr:has(.pill.worse)", "44444444")
	b.follow("#runs a.change")
	b.has("#decision", "1 regression")
	runs := decode[analysis.Trend](s.get("/api/v1/trials/" + id + "-0-0/history").is(http.StatusOK)).Runs
	if step := runs[4].Step; step == nil || !step.Confirmed || step.AfterCommit != runs[2].Commit || runs[1].LeftOut == "" {
		t.Errorf("the runs are %+v", runs)
	}
}

func findingsSayHowSureTheyAre(_ *testing.T, s *site, b *browser) {
	noisy := func(r *trial.Record) { r.Warnings = []trial.Warning{{Code: "other-load"}} }
	var records [][]trial.Record
	for _, workload := range []string{"ring", "splay"} {
		records = append(records, tt.Cell("g1", []float64{10, 10}, tt.Workload(workload), noisy), tt.Cell("zgc", []float64{50, 50}, tt.Workload(workload)))
	}
	b.open("/sweeps/" + s.store("two repeats", records...))
	b.finds(`all("#findings .pill").map(pill => pill.textContent).slice(0, 2)`, "too few trials,too few trials")
	for _, want := range []string{"Throughput 100 kops/s", "5.00× against the next, zgc", "other-load, few-trials"} {
		b.has(".finding", want)
	}
	b.follow(".finding .winner a")
	b.has("#reading", "All rows: g1")
	b.count("#comparison tbody tr", 2)
}
