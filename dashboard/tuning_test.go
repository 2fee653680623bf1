package dashboard

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/testing/slow"
	tt "github.com/gcfarm/gcfarm/internal/testing/trialtest"
	"github.com/gcfarm/gcfarm/store/trial"
)

// storeStep saves records as one sweep of the tuning t1.
func (s *site) storeStep(step int, phase string, records ...[]trial.Record) string {
	s.t.Helper()
	status, err := s.Import(s.t.Context(), coordinator.Import{
		Name:    "Tuning of " + tt.Hostile + ", step " + strconv.Itoa(step),
		Labels:  map[string]string{"tuning": "t1", "step": strconv.Itoa(step), "phase": phase, "minimize": "wall"},
		Records: slices.Concat(records...),
	}, "")
	if err != nil {
		s.t.Fatal(err)
	}
	return status.ID
}

// With its labels, another run would join the tuning and change its answer.
func TestAStepOfATuningIsNotRunAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t, Config{})
	file := tinySweep + "hardware: absent\nlabels: {tuning: t1, step: 1, phase: prove, minimize: wall}\n"
	id := decode[coordinator.SweepStatus](s.do(http.MethodPost, "/api/v1/sweeps", file, asYAML).is(http.StatusCreated)).ID
	s.do(http.MethodPost, "/api/v1/sweeps/"+id+"/cancel", "").is(http.StatusOK)
	if page := s.get("/sweeps/"+id).is(http.StatusOK, "Part of a tuning").body; strings.Contains(page, "un again") {
		t.Error("the page offers to run it again")
	}
	s.do(http.MethodPost, "/sweeps/"+id+"/again", "").is(http.StatusConflict, "gcfarm tune")
}

func TestBrowserFollowsATuning(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	s := newSite(t, Config{})
	b := newBrowser(t, s)
	program := func(r *trial.Record) {
		r.Workload, r.Heap, r.Runtime = tt.Hostile, "128MiB", trial.Runtime{Name: "jvm", Version: "17.0.9"}
	}
	young := tt.Option("NewRatio", "1")
	s.storeStep(1, "probe", tt.Cell("jvm/g1", []float64{100, 101}, program))
	for step := 2; step < 60; step++ { // more than a page of the list
		s.storeStep(step, "race", tt.Cell("jvm/g1", []float64{100}, program), tt.Cell("jvm/serial", []float64{80}, program), tt.Cell("jvm/serial", []float64{40}, program, young))
	}
	b.do(chromedp.EmulateViewport(360, 740))
	b.open("/")
	b.count("#list tbody tr", 1)
	b.has("#list tbody tr", "176")
	b.follow("#sweep-t1")
	b.has("h1", `<script>alert("x")</script>`)
	b.has("#state", "running")
	b.has("#answer-0 .verdict", "Unconfirmed: jvm/serial NewRatio=1")
	b.count(".settings", 0)

	// The proof finds less than the search did, and it alone counts.
	b.until("window.neverReloaded = true")
	proof := s.storeStep(60, "prove", tt.Cell("jvm/g1", tt.From(100), program), tt.Cell("jvm/serial", tt.From(70), program, young))
	b.has("#state", "done")
	b.has("#answer-0 .verdict.success", "wall changes by -29.3%")
	b.has("#effects-0", "NewRatio")
	b.has("#search-0 .chart", "best, in the proof")
	b.until(`neverReloaded && document.querySelector(".settings [data-copy]").dataset.copy === "-XX:+UseSerialGC -Xms128m -Xmx128m -XX:NewRatio=1"`)
	b.until("document.documentElement.scrollWidth <= 360")
	b.count("main[data-live], script:not([src])", 0)
	b.onFirstScreen("#figures-0 td[data-label]")
	b.has("#search-0 .notes", "only the proof is a claim")
	b.count(`#search-0 a.mark[href="/trials/`+proof+`-1-5/cell"], #search-0 a[download]`, 3)
	s.get("/tunings/t1/charts/search.svg?panel=small").is(http.StatusOK, "best, in the proof")

	b.follow("#step-" + proof)
	b.follow(`#views a[href*="/recommend"]`)
	b.has(".settings", "memory: 256Mi")
	b.until(`document.querySelectorAll(".settings [data-copy]")[2].dataset.copy.includes("\nresources:\n  requests:")`)
	b.until("document.documentElement.scrollWidth <= 360")
	b.follow("#tuning")
	b.has("#state", "done")
	s.get("/tunings/t2").is(http.StatusNotFound, "no tuning")
}
