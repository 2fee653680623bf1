// Package diagnosis names the troubles that a run's collections show, and the
// configurations that would test a remedy.
//
// A reader of a log feeds a History. Each rule is a pure function of that and of
// the record's figures, and its thresholds are the constants beside it.
package diagnosis

import (
	"cmp"
	"slices"
	"time"

	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/store/trial"
)

const (
	millisecond = int64(time.Millisecond)
	second      = int64(time.Second)
	mib         = 1 << 20
)

// Run is what the rules need of a run beside its history.
type Run struct {
	Collector string
	// HeapBytes and WallNS are 0 if they are unknown.
	HeapBytes, WallNS int64
}

// Result is what a history shows.
type Result struct {
	Findings []trial.Finding
	// LiveBytes is nil if the heap was never seen after a collection.
	LiveBytes        *int64
	LiveIsUpperBound bool
}

// examination is one run before the rules.
type examination struct {
	Run
	*History
	// limit is the heap limit, or else the most that was seen committed.
	limit int64
	// samples are the survivors up to the run's end, or to its death.
	samples []trial.Survivors
	died    bool
	Result
}

// Diagnose applies every rule to a run.
func Diagnose(run Run, h *History) Result {
	e := &examination{Run: run, History: h, limit: cmp.Or(run.HeapBytes, h.capacity), samples: h.survivors.kept}
	death := e.outOfMemory()
	e.LiveBytes, e.LiveIsUpperBound = liveSet(e.samples)
	if e.died = death != nil; e.died {
		var peak int64
		if e.samples, peak = untilDeath(e.samples); peak > 0 {
			e.LiveBytes, e.LiveIsUpperBound = &peak, false
		}
	}
	leak := e.leak()
	var tooSmall *trial.Finding
	// A heap that fills is too small on the way, which says nothing new.
	if death == nil && leak == nil {
		tooSmall = e.heapTooSmall()
	}
	for _, f := range []*trial.Finding{death, leak, tooSmall, e.explicitGC(), e.humongous(), e.metaspace(), e.safepoints(), e.starvation()} {
		if f != nil {
			e.Findings = append(e.Findings, *f)
		}
	}
	if f := e.oversized(); f != nil && death == nil && leak == nil && tooSmall == nil {
		e.Findings = append(e.Findings, *f)
	}
	return e.Result
}

// Conclude completes the record of a live trial that has ended: its share of
// time paused, and the findings that need no log. Those that it has stay.
func Conclude(r *trial.Record) {
	run, h := Run{Collector: r.Collector, HeapBytes: r.HeapBytes}, &History{}
	if r.WallNS != nil && *r.WallNS > 0 && r.Pauses != nil && r.Pauses.TotalNS != nil {
		r.PauseShare = new(min(float64(*r.Pauses.TotalNS)/float64(*r.WallNS), 1))
		// Verification lengthens pauses, and a log has told more of them.
		verified := slices.ContainsFunc(r.Warnings, func(w trial.Warning) bool { return w.Code == "verify" })
		if r.Runtime.Name == "gcengine" && !verified {
			run.WallNS, h.paused[heapFilled], h.stalls = *r.WallNS, summed(r.Pauses), summed(r.Stalls)
		}
	}
	if r.Status == trial.OutOfMemory {
		h.OutOfMemory(0, cmp.Or(r.Error, "out of memory"))
	}
	r.Findings = Merge(r.Findings, Diagnose(run, h).Findings)
}

func summed(d *trial.Distribution) incidents {
	if d == nil || d.TotalNS == nil || d.MaxNS == nil {
		return incidents{}
	}
	return incidents{count: d.Count, totalNS: *d.TotalNS, maxNS: *d.MaxNS}
}

var gravity = []string{
	trial.FindingOutOfMemory, trial.FindingLeak, trial.FindingHeapTooSmall, trial.FindingExplicitGC, trial.FindingHumongous,
	trial.FindingMetaspace, trial.FindingSlowSafepoints, trial.FindingStarvedOfCPU, trial.FindingHeapOversized,
}

// Merge returns the findings with those of more whose codes they lack, gravest first.
func Merge(findings, more []trial.Finding) []trial.Finding {
	findings = slices.Clone(findings)
	for _, f := range more {
		if !Has(findings, f.Code) {
			findings = append(findings, f)
		}
	}
	slices.SortStableFunc(findings, func(a, b trial.Finding) int {
		return slices.Index(gravity, a.Code) - slices.Index(gravity, b.Code)
	})
	return findings
}

// Has reports whether one of the findings has the code.
func Has(findings []trial.Finding, code string) bool {
	return slices.ContainsFunc(findings, func(f trial.Finding) bool { return f.Code == code })
}

// finding makes one that showed from one time to another.
func (e *examination) finding(code string, from, to int64, message, remedy string, evidence map[string]float64) *trial.Finding {
	f := &trial.Finding{Code: code, Message: message, Remedy: remedy, Evidence: evidence}
	if e.Timed {
		f.FromNS, f.ToNS = new(max(from, 0)), new(max(to, 0))
	}
	return f
}

// When says in words when a finding showed, or nothing if that is unknown.
func When(f trial.Finding) string {
	switch {
	case f.FromNS == nil || f.ToNS == nil:
		return ""
	case Duration(*f.FromNS) == Duration(*f.ToNS):
		return "at " + Duration(*f.ToNS)
	}
	return "from " + Duration(*f.FromNS) + " to " + Duration(*f.ToNS)
}

// Duration writes a time, which in a log may be days.
func Duration(ns int64) string {
	switch d := time.Duration(ns); {
	case d >= 48*time.Hour:
		return analysis.Count.Format(float64(d.Round(time.Hour)/time.Hour)/24) + " days"
	case d >= 2*time.Hour:
		return analysis.Count.Format(d.Round(time.Minute).Hours()) + " h"
	case d >= 2*time.Minute:
		return analysis.Count.Format(d.Round(time.Second).Minutes()) + " min"
	}
	return analysis.Nanoseconds.Format(float64(ns))
}

func size(bytes int64) string { return analysis.Bytes.Format(float64(bytes)) }

func percent(share float64) string { return analysis.Share.Format(share) }

func plural(n int64, noun string) string { return analysis.Plural(int(n), noun) }

// share is part over whole, or 0 if the whole is unknown.
func share(part, whole int64) float64 {
	if whole <= 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

func (h *History) pausedNS() (total int64) {
	for _, p := range h.paused {
		total += p.totalNS
	}
	return total
}
