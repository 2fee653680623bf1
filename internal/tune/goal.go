package tune

import (
	"slices"

	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/store/trial"
)

// Goal is what a tuning is after, with the meaning that recommend gives it.
type Goal struct {
	asked   trial.Goal
	options analysis.RecommendOptions
	// settings are the keys, such as heap, that come before the first measured one,
	// which is key. Later keys could only break an exact tie in a measurement.
	settings []analysis.Metric
	key      analysis.Metric
}

// NewGoal reads a goal for one hardware class. It must name something to minimise.
func NewGoal(asked trial.Goal, class string) (Goal, error) {
	options, err := analysis.ParseRecommendOptions(asked.Require, asked.Minimize, asked.Prices, analysis.Unmeasured([]trial.Cell{{Hardware: class}}))
	if err != nil {
		return Goal{}, err
	}
	g := Goal{asked: asked, options: options}
	keys := append(options.Metrics(), analysis.MustMetric("wall"))
	measured := slices.IndexFunc(keys, func(m analysis.Metric) bool { return !m.Exact })
	g.settings, g.key = keys[:min(measured, len(options.Minimize))], keys[measured]
	return g, nil
}

// keys returns what orders the cells, the measured key last.
func (g Goal) keys() []analysis.Metric { return append(slices.Clone(g.settings), g.key) }

// constrained reports whether the best cell lies at the edge of what works.
func (g Goal) constrained() bool { return len(g.options.Require)+len(g.settings) > 0 }

// minimises reports whether a setting, heap or cpus, is to be as small as it can be.
func (g Goal) minimises(setting string) bool {
	return slices.ContainsFunc(g.settings, func(m analysis.Metric) bool { return m.Name == setting })
}

// CountsCPUs reports whether fewer CPUs can be better.
func (g Goal) CountsCPUs() bool { return g.minimises("cpus") || g.key.Name == "cost" }

// wantsSpeed reports whether a slow trial is bound to lose.
func (g Goal) wantsSpeed() bool {
	return len(g.settings) == 0 && slices.Contains([]string{"wall", "cpu", "throughput"}, g.key.Name)
}

// wantsRoom reports whether a smaller footprint is a gain, even with no collection.
func (g Goal) wantsRoom() bool {
	return len(g.settings) > 0 || slices.Contains([]string{"rss", "cost", "metadata"}, g.key.Name)
}

// pick is the answer of recommend among some cells of one workload and class.
func (g Goal) pick(cells ...*analysis.Cell) analysis.Pick {
	return analysis.Recommend(cells, g.options).Picks[0]
}
