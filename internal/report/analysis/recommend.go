package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/internal/report/deploy"
	"github.com/gcfarm/gcfarm/store/trial"
)

// RecommendOptions says what a user needs.
type RecommendOptions struct {
	Require []Requirement
	// Minimize orders the cells by each metric in turn, best first. None means
	// cost if there are prices, and else cpus and heap.
	Minimize []Metric
	Prices   Prices
}

// Metrics returns the metrics that the options name.
func (o RecommendOptions) Metrics() []Metric {
	metrics := slices.Clone(o.Minimize)
	for _, r := range o.Require {
		metrics = append(metrics, r.Metric)
	}
	return metrics
}

// AboutLatency reports whether the options ask how long work is held up.
func (o RecommendOptions) AboutLatency() bool {
	return slices.ContainsFunc(o.Metrics(), Metric.AboutLatency)
}

// Recommendation names the best configurations.
type Recommendation struct {
	Require []string `json:"require"`
	// Order lists the keys, with those that break ties last.
	Order []string `json:"order"`
	// Metrics are the keys and the required metrics.
	Metrics []Metric `json:"metrics"`
	// Picks has one entry for each workload on each hardware class.
	Picks []Pick `json:"picks"`
	// Overall ranks across the priced classes, with one entry for each workload.
	Overall  []Pick    `json:"overall,omitempty"`
	Warnings []Warning `json:"warnings,omitempty"`
}

// Pick is the answer for one workload.
type Pick struct {
	Workload string `json:"workload"`
	Hardware string `json:"hardware,omitempty"`
	// Best is absent if nothing qualifies; Unmet then says why.
	Best *Choice `json:"best,omitempty"`
	// RunnersUp also qualify, and cannot be shown to be worse than Best.
	RunnersUp []Choice `json:"runners_up,omitempty"`
	// Tied says that Best is only the first of some whose figures are equal.
	Tied bool `json:"tied,omitempty"`
	// CostBasis is what a cost is for: "a run", or "an hour" of a service.
	CostBasis string `json:"cost_basis,omitempty"`
	// RuledOut holds the completed cells that may not win, whatever their figures.
	RuledOut []RuledOut `json:"ruled_out,omitempty"`
	// Qualified of the Considered configurations meet every requirement.
	Qualified  int     `json:"qualified"`
	Considered int     `json:"considered"`
	Unmet      []Unmet `json:"unmet,omitempty"`
	// Deploy is how to run Best. It is absent if the trials do not say enough.
	Deploy *deploy.Settings `json:"deploy,omitempty"`
}

// Choice is a cell with the figures that it was chosen by.
type Choice struct {
	*Cell
	Figures map[string]Estimate `json:"figures"`
	// Change is that of a runner-up from the best, in the last key.
	Change *Change `json:"change,omitempty"`
}

// Standing words the place of one of a pick's choices.
func (p Pick) Standing(c Choice) string {
	switch {
	case p.Tied && (c.Cell == p.Best.Cell || c.equal()):
		return "tied"
	case c.Cell == p.Best.Cell:
		return "best"
	}
	return "runner-up"
}

// Heading returns a metric's name or title, and for cost adds what it is for.
func (p Pick) Heading(m Metric, name string) string {
	if m.Name == costName {
		return name + " of " + p.CostBasis
	}
	return name
}

// equal reports whether the choice's figures are those of the best.
func (c Choice) equal() bool { return c.Change != nil && c.Change.Delta != nil && *c.Change.Delta == 0 }

// RuledOut is a cell that may not win, and why.
type RuledOut struct {
	Cell   *Cell  `json:"cell"`
	Reason string `json:"reason"`
}

// Unmet explains why nothing qualifies.
type Unmet struct {
	Requirement string `json:"requirement,omitempty"`
	Reason      string `json:"reason"`
}

// Recommend picks, for each workload and hardware class, the best cell that
// meets every requirement across its whole interval.
func Recommend(cells []*Cell, options RecommendOptions) *Recommendation {
	keys := slices.Clone(options.Minimize)
	switch {
	case len(keys) > 0:
	case len(options.Prices) > 0:
		keys = []Metric{options.Prices.Cost()}
	default:
		keys = []Metric{MustMetric("cpus"), MustMetric("heap")}
	}
	r := &Recommendation{Require: []string{}, Picks: []Pick{}, Warnings: Warnings(cells)}
	var required []Metric
	for _, q := range options.Require {
		r.Require, required = append(r.Require, q.String()), append(required, q.Metric)
	}
	asked := len(keys)
	if len(options.Minimize) == 0 && len(options.Prices) == 0 {
		asked = 0 // a log need not tell its CPUs or heap
	}
	groups := Partition(cells, trial.CollectorAxis, trial.HeapAxis, trial.CPUsAxis, trial.BuildAxis)
	q := question{require: options.Require, keys: keys, asked: asked, latency: options.AboutLatency()}
	// Settings tie all the time, so something measured has the last word.
	if measured := func(m Metric) bool { return !m.Exact && m.Name != errorRateName }; !slices.ContainsFunc(keys, measured) {
		if i := slices.IndexFunc(required, measured); i >= 0 {
			keys = append(keys, required[i])
			q.keys = keys
		} else {
			q.byHeadline = true
			for _, name := range distinct(groups, func(group []*Cell) string { return headline(group...) }) {
				keys = append(keys, MustMetric(name))
			}
		}
	}
	for _, m := range keys {
		r.Order = append(r.Order, m.Name)
	}
	for _, m := range slices.Concat(keys, required) {
		if !hasMetric(r.Metrics, m.Name) {
			r.Metrics = append(r.Metrics, m)
		}
		if m.AboutPauses() && m.stalls().In(cells) && !hasMetric(r.Metrics, m.stalls().Name) {
			r.Metrics = append(r.Metrics, m.stalls())
		}
	}
	q.shown = r.Metrics
	for _, group := range groups {
		pick := q.answer(group)
		pick.Hardware = group[0].Hardware
		r.Picks = append(r.Picks, pick)
	}
	priced := slices.DeleteFunc(slices.Clone(cells), func(c *Cell) bool {
		_, ok := options.Prices[c.Value(trial.HardwareAxis)]
		return !ok
	})
	for _, group := range Partition(priced, trial.CollectorAxis, trial.HeapAxis, trial.CPUsAxis, trial.BuildAxis, trial.HardwareAxis) {
		r.Overall = append(r.Overall, q.answer(group))
	}
	if slices.ContainsFunc(cells, func(c *Cell) bool { return c.sound() && c.OK < MinForInterval }) {
		r.Warnings = append(r.Warnings, Warning{Code: "few-trials",
			Message: fmt.Sprintf("an interval needs %d trials; cells with fewer are judged by their range, in round brackets", MinForInterval)})
	}
	return r
}

// Satisfied reports whether every workload has a best configuration somewhere.
func (r *Recommendation) Satisfied() bool {
	for _, picks := range groupBy(r.Picks, func(p Pick) string { return p.Workload }) {
		if !slices.ContainsFunc(picks, func(p Pick) bool { return p.Best != nil }) {
			return false
		}
	}
	return len(r.Picks) > 0
}

// question is what Recommend asks of each group of cells.
type question struct {
	require []Requirement
	// keys orders the cells; a cell must have the first asked of them.
	keys  []Metric
	asked int
	// byHeadline says that each group's own headline metric breaks ties.
	byHeadline bool
	// latency says that the user asked about it.
	latency bool
	shown   []Metric
}

func (q question) answer(cells []*Cell) Pick {
	pick := Pick{Workload: cells[0].Label(trial.WorkloadAxis), Considered: len(cells)}
	if q.byHeadline {
		q.keys = append(slices.Clone(q.keys), MustMetric(headline(cells...)))
	}
	// Where latency only breaks ties, it matters once some cell has something to say of it.
	q.latency = q.latency || q.keys[len(q.keys)-1].AboutLatency() && slices.ContainsFunc(cells, func(c *Cell) bool { return c.sound() && !c.neverCollected() })
	var eligible []*Cell
	for _, c := range cells {
		if !c.Completed() {
			continue
		}
		if reason := q.flaw(c); reason != "" {
			pick.RuledOut = append(pick.RuledOut, RuledOut{c, reason})
		} else {
			eligible = append(eligible, c)
		}
	}
	qualified := slices.DeleteFunc(slices.Clone(eligible), func(c *Cell) bool {
		return slices.ContainsFunc(q.require, func(r Requirement) bool { return !r.MetBy(c) }) ||
			slices.ContainsFunc(q.keys[:q.asked], func(m Metric) bool { return !c.has(m) })
	})
	if pick.Qualified = len(qualified); pick.Qualified == 0 {
		pick.Unmet = q.explain(cells, eligible)
		return pick
	}
	choose := func(c *Cell) Choice {
		choice := Choice{Cell: c, Figures: map[string]Estimate{}}
		for _, m := range q.shown {
			if e := c.Estimate(m); e.N > 0 {
				choice.Figures[m.Name] = e
			}
		}
		return choice
	}
	best, tied := rank(qualified, q.keys)
	pick.Best, pick.Deploy = new(choose(best)), deploy.For(best.Trials)
	for _, t := range tied {
		choice := choose(t.Cell)
		choice.Change = t.change
		pick.RunnersUp, pick.Tied = append(pick.RunnersUp, choice), pick.Tied || choice.equal()
	}
	if hasMetric(q.shown, costName) {
		pick.CostBasis = best.CostBasis()
	}
	return pick
}

// flaw says why a completed cell may not be the answer, whatever its figures.
func (q question) flaw(c *Cell) string {
	switch reason := c.flaw(q.require); {
	case reason != "":
		return reason
	case q.latency && c.neverCollected():
		return "it never collected, so it says nothing about latency"
	case hasMetric(q.shown, "heap") && c.warns("over-heap-limit"):
		return "its heap went over the limit"
	}
	return ""
}

// explain says why none of the cells qualifies.
func (q question) explain(cells, sound []*Cell) []Unmet {
	if len(sound) == 0 {
		outcomes := distinct(cells, func(c *Cell) string {
			if c.Completed() {
				return "ruled out"
			}
			return string(c.Status)
		})
		return []Unmet{{Reason: "no configuration can be judged (" + strings.Join(outcomes, ", ") + ")"}}
	}
	var unmet []Unmet
	for _, r := range q.require {
		if !slices.ContainsFunc(sound, r.MetBy) {
			unmet = append(unmet, Unmet{r.String(), r.shortfall(sound)})
		}
	}
	for _, m := range q.keys[:q.asked] {
		if !m.In(sound) {
			reason := "no configuration measured " + m.Name
			if m.Name == costName {
				reason = "there is no cost, which needs a price for the hardware class, a peak RSS and a wall time"
			}
			unmet = append(unmet, Unmet{Reason: reason})
		}
	}
	if len(unmet) == 0 {
		unmet = []Unmet{{Reason: "each requirement is met by some configuration, but none meets them all"}}
	}
	return unmet
}

// shortfall names the cell that comes nearest to a requirement that none meets.
func (r Requirement) shortfall(cells []*Cell) string {
	measured := slices.DeleteFunc(slices.Clone(cells), func(c *Cell) bool {
		_, _, ok := r.worst(c)
		return !ok
	})
	if len(measured) == 0 {
		return fmt.Sprintf("nothing meets %s: no configuration measured %s", r, r.Metric.Name)
	}
	nearest := slices.MaxFunc(measured, func(a, b *Cell) int {
		x, _, _ := r.worst(a)
		y, _, _ := r.worst(b)
		return cmp.Compare(r.margin(x), r.margin(y))
	})
	_, m, _ := r.worst(nearest)
	figure := m.Unit.FormatEstimate(nearest.Estimate(m))
	if m.Name != r.Metric.Name {
		figure = "a " + m.Name + " of " + figure
	}
	return fmt.Sprintf("nothing meets %s: the nearest is %s, with %s", r, nearest.Without(trial.WorkloadAxis, trial.HardwareAxis), figure)
}
