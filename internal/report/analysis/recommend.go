package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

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

// Recommendation names the best configurations.
type Recommendation struct {
	Require []string `json:"require"`
	// Order lists the keys, with the one that breaks ties last.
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
	// Qualified of the Considered configurations meet every requirement.
	Qualified  int     `json:"qualified"`
	Considered int     `json:"considered"`
	Unmet      []Unmet `json:"unmet,omitempty"`
}

// Choice is a cell with the figures that it was chosen by.
type Choice struct {
	*Cell
	Figures map[string]Estimate `json:"figures"`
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
	// Settings tie all the time, so something measured has the last word.
	if measured := func(m Metric) bool { return !m.Exact }; !slices.ContainsFunc(keys, measured) {
		candidates := append(slices.Clone(required), MustMetric("wall"))
		keys = append(keys, candidates[slices.IndexFunc(candidates, measured)])
	}
	for _, m := range keys {
		r.Order = append(r.Order, m.Name)
	}
	for _, m := range slices.Concat(keys, required) {
		if !hasMetric(r.Metrics, m.Name) {
			r.Metrics = append(r.Metrics, m)
		}
	}
	q := question{options.Require, keys, asked, r.Metrics}
	for _, group := range Partition(cells, trial.CollectorAxis, trial.HeapAxis, trial.CPUsAxis, trial.BuildAxis) {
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
	shown []Metric
}

func (q question) answer(cells []*Cell) Pick {
	pick := Pick{Workload: cells[0].Label(trial.WorkloadAxis), Considered: len(cells)}
	qualified := slices.DeleteFunc(slices.Clone(cells), func(c *Cell) bool {
		return !c.sound() ||
			slices.ContainsFunc(q.require, func(r Requirement) bool { return !r.MetBy(c) }) ||
			slices.ContainsFunc(q.keys[:q.asked], func(m Metric) bool { return !c.has(m) })
	})
	if pick.Qualified = len(qualified); pick.Qualified == 0 {
		pick.Unmet = q.explain(cells)
		return pick
	}
	choose := func(c *Cell) Choice {
		choice := Choice{c, map[string]Estimate{}}
		for _, m := range q.shown {
			if e := c.Estimate(m); e.N > 0 {
				choice.Figures[m.Name] = e
			}
		}
		return choice
	}
	best, tied := rank(qualified, q.keys)
	pick.Best = new(choose(best))
	for _, c := range tied {
		pick.RunnersUp = append(pick.RunnersUp, choose(c))
	}
	return pick
}

// rank returns the first of the cells by the medians of the keys, and in order
// the others that the trials do not show to be worse.
func rank(cells []*Cell, keys []Metric) (best *Cell, tied []*Cell) {
	scores := map[*Cell][]float64{}
	for _, c := range cells {
		for _, m := range keys {
			score := math.Inf(1)
			if e := c.Estimate(m); e.N > 0 {
				score = m.badness(e.Median)
			}
			scores[c] = append(scores[c], score)
		}
	}
	ordered := slices.Clone(cells)
	slices.SortStableFunc(ordered, func(a, b *Cell) int { return slices.Compare(scores[a], scores[b]) })
	best = ordered[0]
	out := map[*Cell]bool{}
	open := ordered[1:]
	for _, m := range keys {
		base := best.Sample(m)
		changes := map[*Cell]*Change{}
		var family []*Change
		for _, c := range open {
			if sample := c.Sample(m); len(sample) > 0 && len(base) > 0 {
				changes[c] = newChange(m, base, sample)
				family = append(family, changes[c])
			}
		}
		judge(family)
		// The first key that tells a cell from the best settles it.
		open = slices.DeleteFunc(slices.Clone(open), func(c *Cell) bool {
			change := changes[c]
			out[c] = change != nil && change.Verdict == Worse
			return out[c] || change != nil && change.Verdict == Better
		})
	}
	return best, slices.DeleteFunc(ordered[1:], func(c *Cell) bool { return out[c] })
}

// explain says why none of the cells qualifies.
func (q question) explain(cells []*Cell) []Unmet {
	sound := slices.DeleteFunc(slices.Clone(cells), func(c *Cell) bool { return !c.sound() })
	if len(sound) == 0 {
		outcomes := distinct(cells, func(c *Cell) string {
			if c.Completed() {
				return "failed operations"
			}
			return string(c.Status)
		})
		return []Unmet{{Reason: "no configuration completed without errors (" + strings.Join(outcomes, ", ") + ")"}}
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
				reason = "there is no cost, which needs a price for the hardware class and a peak RSS"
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
		_, ok := r.worst(c)
		return !ok
	})
	if len(measured) == 0 {
		return fmt.Sprintf("nothing meets %s: no configuration measured %s", r, r.Metric.Name)
	}
	nearest := slices.MaxFunc(measured, func(a, b *Cell) int {
		x, _ := r.worst(a)
		y, _ := r.worst(b)
		return cmp.Compare(r.margin(x), r.margin(y))
	})
	return fmt.Sprintf("nothing meets %s: the nearest is %s, with %s", r,
		nearest.Without(trial.WorkloadAxis, trial.HardwareAxis), r.Metric.Unit.FormatEstimate(nearest.Estimate(r.Metric)))
}
