package tune

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/internal/report/deploy"
	"github.com/gcfarm/gcfarm/store/trial"
)

// leastGain is the smallest change that is worth leaving the defaults for.
const leastGain = 0.02

// Result is the answer of a tuning on one hardware class.
type Result struct {
	Workload string   `json:"workload"`
	Hardware string   `json:"hardware,omitempty"`
	Require  []string `json:"require"`
	Order    []string `json:"order"`
	// Confirmed says that every figure is from the proof. Otherwise Best is only the
	// search's leader, and nothing is claimed.
	Confirmed bool `json:"confirmed"`
	Improved  bool `json:"improved"`
	// Best is the baseline unless something is shown to be better. It is absent if
	// nothing meets the requirements, and Unmet then says why.
	Best     *Choice          `json:"best,omitempty"`
	Baseline *Choice          `json:"baseline"`
	Unmet    []analysis.Unmet `json:"unmet,omitempty"`
	// Change is that from the baseline to Best, in the key that decided.
	Change *Change `json:"change,omitempty"`
	// Rejected holds the finalists that the proof did not bear out.
	Rejected []*Choice `json:"rejected,omitempty"`
	// Verdict is the answer in a sentence or two.
	Verdict string            `json:"verdict"`
	Metrics []analysis.Metric `json:"metrics"`
	// Trials counts all that ended, and Repeats those of each cell in the proof.
	Trials   int                `json:"trials"`
	Repeats  int                `json:"repeats"`
	Effects  []Effect           `json:"effects,omitempty"`
	Warnings []analysis.Warning `json:"warnings,omitempty"`

	// Progress has a point for each step before the proof.
	Progress []Point `json:"-"`
}

// Choice is a configuration with its figures.
type Choice struct {
	Collector string            `json:"collector"`
	Options   map[string]string `json:"options"`
	HeapBytes int64             `json:"heap_bytes"`
	*deploy.Settings
	Figures map[string]analysis.Estimate `json:"figures"`
	// Changes are from the baseline, and only the proof gives them.
	Changes map[string]*analysis.Change `json:"changes,omitempty"`

	Cell *analysis.Cell `json:"-"`
}

// Name names the configuration, without its workload and hardware.
func (c *Choice) Name() string { return name(c.Cell) }

func name(c *analysis.Cell) string { return c.Without(trial.WorkloadAxis, trial.HardwareAxis).String() }

// Change is a relative change in one metric, with its 95% interval.
type Change struct {
	Metric string  `json:"metric"`
	Delta  float64 `json:"delta"`
	Low    float64 `json:"low"`
	High   float64 `json:"high"`
}

// Judge returns the answer that the steps give, or nil if no trial has ended.
func Judge(g Goal, steps []Step) *Result {
	var all int
	var proof []trial.Record
	for _, step := range steps {
		ended := slices.DeleteFunc(slices.Clone(step.Records), func(r trial.Record) bool { return r.Status == trial.Cancelled })
		if all += len(ended); step.Phase == Prove {
			proof = wholeRepeats(step.Records)
		}
	}
	f := newField(g, steps)
	if f.baseline == nil {
		return nil
	}
	base := f.baseline.cell
	r := &Result{Workload: base.Label(trial.WorkloadAxis), Hardware: base.Hardware, Require: []string{}, Trials: all, Progress: f.progress(steps)}
	for _, q := range g.options.Require {
		r.Require = append(r.Require, q.String())
	}
	for _, m := range g.keys() {
		r.Order = append(r.Order, m.Name)
	}
	for _, m := range slices.Concat(g.keys(), g.options.Metrics(), analysis.Beside([]*analysis.Cell{base, f.leader().cell})) {
		if !slices.ContainsFunc(r.Metrics, func(o analysis.Metric) bool { return o.Name == m.Name }) {
			r.Metrics = append(r.Metrics, m)
		}
	}
	cells := analysis.Group(proof)
	if r.Repeats = len(proof) / max(len(cells), 1); r.Repeats >= analysis.MinForInterval {
		r.confirm(f, cells)
	} else {
		r.Repeats, r.Baseline = 0, r.choice(base, nil)
		r.Verdict = "Unconfirmed: no configuration has completed its work."
		if leader := f.leader(); !leader.out {
			r.Best, r.Effects = r.choice(leader.cell, nil), f.effects(leader.config)
			r.Verdict = "Unconfirmed: " + name(leader.cell) + " leads the search, which flatters its leader. No gain is claimed."
		}
	}
	return r
}

// wholeRepeats leaves out the repeats of which a trial was cancelled or is yet to end.
func wholeRepeats(records []trial.Record) []trial.Record {
	ended, cells := map[int]int{}, map[string]bool{}
	for i, r := range records {
		if cells[configOf(&records[i]).key()] = true; r.Status != trial.Cancelled {
			ended[r.Repeat]++
		}
	}
	return slices.DeleteFunc(slices.Clone(records), func(r trial.Record) bool { return ended[r.Repeat] < len(cells) })
}

func (r *Result) choice(c, base *analysis.Cell) *Choice {
	choice := &Choice{
		Collector: c.Collector, Options: map[string]string{}, HeapBytes: c.HeapBytes, Settings: deploy.For(c.Trials),
		Figures: map[string]analysis.Estimate{}, Changes: map[string]*analysis.Change{}, Cell: c,
	}
	maps.Copy(choice.Options, c.Options)
	for _, m := range r.Metrics {
		if e := c.Estimate(m); e.N > 0 {
			choice.Figures[m.Name] = e
		}
		if base != nil && base.Completed() && c.Completed() {
			if change := analysis.Between(base, c, m); change != nil {
				choice.Changes[m.Name] = change
			}
		}
	}
	return choice
}

// confirm answers from the cells of the proof. They are tried in the search's order,
// so the proof's luck picks nothing.
func (r *Result) confirm(f *field, cells []*analysis.Cell) {
	g, finalist := f.goal, f.finalist()
	place := func(c *analysis.Cell) int {
		return map[string]int{finalist.key(): -1, f.baseline.key(): -2}[configOf(c.Trials[0]).key()]
	}
	slices.SortStableFunc(cells, func(a, b *analysis.Cell) int { return cmp.Compare(place(a), place(b)) })
	base := cells[0]
	r.Confirmed, r.Baseline, r.Warnings, r.Effects = true, r.choice(base, nil), analysis.Warnings(cells), f.effects(finalist)
	// With no collection there is nothing to judge latency by, and nothing to improve.
	serves := g.pick(base).Best != nil || f.idle() && len(g.options.Require) == 0 && base.Completed()
	var judged bool
	for _, c := range cells[1:] {
		choice := r.choice(c, base)
		qualifies := g.pick(c).Best != nil
		if qualifies && !judged {
			// One test alone may claim a gain, so that its error rate is the tuning's.
			judged = true
			if m, better := decide(g, choice); better || !serves {
				r.win(choice, m, serves)
				continue
			}
		}
		if !r.Improved {
			r.Rejected = append(r.Rejected, choice)
		}
	}
	switch {
	case r.Improved:
	case serves:
		r.Best, r.Change = r.Baseline, &Change{Metric: r.Order[0]}
		r.Verdict = "Keep the defaults: " + r.whyKeep(f)
	default:
		r.Unmet = g.pick(cells...).Unmet
		reasons := make([]string, len(r.Unmet))
		for i, unmet := range r.Unmet {
			reasons[i] = unmet.Reason
		}
		r.Verdict = "No answer: " + strings.Join(reasons, "; ") + "."
	}
}

// decide returns the first key in which a finalist differs from the baseline, and
// whether it is shown to be better in that.
func decide(g Goal, c *Choice) (analysis.Metric, bool) {
	for _, m := range g.settings {
		if change := c.Changes[m.Name]; change != nil && change.Verdict != analysis.NoDifference {
			return m, change.Verdict == analysis.Better
		}
	}
	change := c.Changes[g.key.Name]
	return g.key, change != nil && change.Verdict == analysis.Better && (change.Delta == nil || math.Abs(*change.Delta) >= leastGain)
}

// win makes a finalist the answer. serves says that the baseline would have done.
func (r *Result) win(c *Choice, m analysis.Metric, serves bool) {
	r.Best, r.Improved = c, true
	var claims []string
	if !serves {
		claims = append(claims, "it qualifies, and the defaults do not")
	}
	if change := c.Changes[m.Name]; change != nil {
		claims = append(claims, fmt.Sprintf("%s changes by %s against %s", m.Name, change, r.Baseline.Name()))
		if change.Delta != nil && change.Low != nil && change.High != nil {
			r.Change = &Change{m.Name, *change.Delta, *change.Low, *change.High}
		}
	}
	r.Verdict = fmt.Sprintf("Use %s: %s, in %d fresh trials of each.", c.Name(), strings.Join(claims, "; "), r.Repeats)
}

func (r *Result) whyKeep(f *field) string {
	switch {
	case f.idle() && len(r.Rejected) == 0:
		return "the program never collected, so its collector has nothing to do better."
	case len(r.Rejected) == 0:
		return "nothing that was tried did measurably better."
	}
	c := r.Rejected[0]
	m, _ := decide(f.goal, c)
	if change := c.Changes[m.Name]; change != nil && f.goal.pick(c.Cell).Best != nil {
		return fmt.Sprintf("in %d fresh trials, %s changed %s by %s, which is not a sure gain of %.0f%% or more.",
			r.Repeats, c.Name(), m.Name, change, 100*leastGain)
	}
	return fmt.Sprintf("in %d fresh trials, %s did not qualify.", r.Repeats, c.Name())
}
