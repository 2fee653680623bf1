package gclog

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gcfarm/gcfarm/internal/measure"
	"github.com/gcfarm/gcfarm/internal/report/diagnosis"
	"github.com/gcfarm/gcfarm/store/trial"
)

// pool counts the runs of a log together. Each has been diagnosed alone, since a
// restart would hide a leak.
type pool struct {
	summary *Summary
	facts   Facts
	conclusion
	files []string
	runs  int
	// other names a second collector that a run used.
	other                        string
	beside, outOfMemory, resized bool
}

func (p *pool) add(r *run, facts Facts, c conclusion) {
	shift := r.account.shift
	if p.runs++; p.runs == 1 {
		p.facts = facts
		p.facts.Timed = false
	} else {
		p.join(facts)
	}
	var offset int64
	if facts.Timed {
		p.facts.at(facts.Last + shift)
		offset = p.facts.at(facts.First+shift) - p.facts.First
	}
	for _, f := range c.Findings {
		if f.FromNS != nil {
			*f.FromNS, *f.ToNS = *f.FromNS+offset, *f.ToNS+offset
		}
		f.Evidence["run"] = float64(r.index)
		p.Findings = diagnosis.Merge(p.Findings, []trial.Finding{f})
	}
	for _, s := range c.survivors {
		s.AtNS += offset
		p.survivors = append(p.survivors, s)
	}
	slices.SortStableFunc(p.survivors, func(a, b trial.Survivors) int { return cmp.Compare(a.AtNS, b.AtNS) })
	p.survivors = diagnosis.Thin(p.survivors, measure.TimelineLimit)
	if c.LiveBytes != nil && (p.LiveBytes == nil || *c.LiveBytes > *p.LiveBytes) {
		p.LiveBytes, p.LiveIsUpperBound = c.LiveBytes, c.LiveIsUpperBound
	}
	p.beside, p.outOfMemory = p.beside || r.beside, p.outOfMemory || r.outOfMemory
	for _, file := range r.files {
		if !slices.Contains(p.files, file) {
			p.files = append(p.files, file)
		}
	}
}

func (p *pool) join(next Facts) {
	f := &p.facts
	if !sameCollector(*f, next) {
		p.other = next.Collector
	}
	p.resized = p.resized || (f.HeapBytes != next.HeapBytes && f.HeapBytes > 0 && next.HeapBytes > 0)
	f.Collector, f.Version = cmp.Or(f.Collector, next.Collector), cmp.Or(next.Version, f.Version)
	f.HeapBytes, f.CPUs = max(f.HeapBytes, next.HeapBytes), cmp.Or(next.CPUs, f.CPUs)
	f.Missing, f.JNIWaits = min(f.Missing+next.Missing, maxValue), f.JNIWaits || next.JNIWaits
	f.AllocationUnknown = f.AllocationUnknown || next.AllocationUnknown
	f.PausesLogged, f.StallsLogged = f.PausesLogged && next.PausesLogged, f.StallsLogged && next.StallsLogged
}

func (p *pool) finish() (Run, error) {
	if p.other != "" {
		return Run{}, fmt.Errorf("it holds runs of both %s and %s: %w", p.facts.Collector, p.other, ErrMixedRuns)
	}
	for i, f := range p.Findings {
		if p.runs == 1 {
			delete(f.Evidence, "run")
		} else {
			p.Findings[i].Message = fmt.Sprintf("In run %.0f of %d: %s", f.Evidence["run"], p.runs, f.Message)
		}
	}
	record := newRecord(p.facts, p.summary, p.conclusion, p.outOfMemory)
	if p.runs > 1 {
		how := "one after another"
		if p.beside {
			// One program's pause does not stop another.
			how, record.MMU, record.PauseShare = "some of them at once", nil, nil
		}
		if p.resized {
			how += " and in different heaps"
		}
		warn(&record, "several-runs", fmt.Sprintf("the log holds %d runs, %s, which are counted together; --each splits them", p.runs, how))
	}
	return Run{Files: p.files, Record: record}, nil
}
