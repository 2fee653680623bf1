package dashboard

import (
	"slices"

	"github.com/gcfarm/gcfarm/internal/report"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/store/trial"
)

// baselineMenu offers every value of some axes. The chosen one is among them just as
// it is, so that sending the form again gives the same table; unset names the lack of one.
func baselineMenu(cells []*analysis.Cell, axes []trial.Axis, chosen analysis.Selector, unset string) menu {
	m := menu{Name: "baseline", Label: "Baseline"}
	if chosen.Axis != "" && !slices.Contains(axes, chosen.Axis) {
		axes = append(slices.Clone(axes), chosen.Axis)
	}
	if unset != "" && len(axes) > 0 {
		m.Groups = []menuGroup{{"Default", []menuItem{{Label: unset, Selected: chosen.Axis == ""}}}}
	}
	for _, axis := range axes {
		// A collector with variants comes by its bare name too, which compares like with like.
		values := analysis.Values(cells, axis)
		if axis == chosen.Axis {
			values = append(values, chosen.Value)
		}
		group, seen := menuGroup{Label: axis.Name()}, map[string]bool{}
		for _, value := range append(values, analysis.Labels(cells, axis)...) {
			baseline := analysis.Selector{Axis: axis, Value: value}
			item := menuItem{baseline.String(), value, baseline == chosen}
			if axis != trial.CollectorAxis {
				item.Label = axis.Name() + " " + value
			}
			if !seen[value] {
				group.Items, seen[value] = append(group.Items, item), true
			}
		}
		m.Groups = append(m.Groups, group)
	}
	return m
}

// judgedMenu offers the metrics that a table can be judged by. If none was asked
// for, it says so, since each cell then has the one that suits it.
func judgedMenu(samples []*analysis.Cell, t *analysis.Table, q report.Query) menu {
	m := metricMenu("metric", samples, t.Metrics[0])
	unset := menuItem{Label: "What suits each cell", Selected: len(q.Metrics) == 0}
	if unset.Selected {
		for i := range m.Groups[0].Items {
			m.Groups[0].Items[i].Selected = false
		}
		if t.Tested == 1 {
			unset.Label = "Default: " + t.Metrics[0].Title
		}
	}
	m.Groups = slices.Insert(m.Groups, 0, menuGroup{"Default", []menuItem{unset}})
	return m
}
