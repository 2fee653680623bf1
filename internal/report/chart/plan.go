package chart

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/store/trial"
)

// Kind is one way to chart a sweep.
type Kind struct {
	Name, Title, Help string
	// metric is the default of a kind that takes one, and axis is the one that
	// runs along a panel.
	metric string
	axis   trial.Axis
	build  func(*Plan, *Figure, []*analysis.Cell) error
}

// Kinds returns every kind of chart of a sweep.
func Kinds() []Kind {
	return []Kind{
		{"time", "Time", "Wall time against heap: what more memory buys.", "wall", trial.HeapAxis, (*Plan).against},
		{"overhead", "Overhead", "Lower-bound overhead against heap: at 1.2×, collection adds at least 20%.", "overhead_wall", trial.HeapAxis, (*Plan).against},
		{"pauses", "Pauses", "Pause time by percentile, from the merged histograms of each cell's trials.", "", "", (*Plan).pauses},
		{"stalls", "Stalls", "Stall time by percentile: waits for the collector outside pauses.", "", "", (*Plan).stalls},
		{"latency", "Latency", "Request latency by percentile, from the merged histograms of each cell's trials.", "", "", (*Plan).latency},
		{"metered", "Metered latency", "Latency by percentile if requests had arrived evenly and queued behind each pause.", "", "", (*Plan).metered},
		{"mmu", "MMU", "Minimum mutator utilisation: the smallest share of any window of that length that is free of pauses and stalls.", "", "", (*Plan).mmu},
		{"pareto", "Trade-off", "Throughput against tail latency. Nothing beats a point of the Pareto front in both.", "", trial.HeapAxis, (*Plan).pareto},
		{"speedup", "Speed-up", "How many times as fast each configuration runs as on its fewest CPUs.", "", trial.CPUsAxis, (*Plan).speedup},
		{"metric", "Any metric", "Any metric or counter against any axis, option or parameter.", "wall", trial.HeapAxis, (*Plan).against},
	}
}

// LookupKind finds a kind by name.
func LookupKind(name string) (Kind, error) {
	var names []string
	for _, k := range Kinds() {
		if strings.EqualFold(k.Name, name) {
			return k, nil
		}
		names = append(names, k.Name)
	}
	return Kind{}, fmt.Errorf("unknown kind of chart %q; choose from %s", name, strings.Join(names, ", "))
}

// Request says which chart to draw.
type Request struct {
	Kind string
	// Metric replaces the kind's own, or for pareto the measure of latency.
	Metric string
	// X replaces the heap as the axis that a metric is drawn against.
	X string
	// Link returns where a cell's points lead. It may be nil.
	Link func(*analysis.Cell) string
	// Expand returns cells with their whole records. It must be set if the cells
	// have only briefs, and is called for just the panels that need more.
	Expand func([]*analysis.Cell) ([]*analysis.Cell, error)
}

// Plan is a chart divided into panels, so that a panel holds only cells that
// are alternatives to each other. Panels are drawn on demand.
type Plan struct {
	Kind   Kind
	metric analysis.Metric
	axis   trial.Axis
	link   func(*analysis.Cell) string
	expand func([]*analysis.Cell) ([]*analysis.Cell, error)
	panels [][]*analysis.Cell
	// within holds the axes that vary within a panel, and unnamed those that a
	// series' name leaves out.
	within, unnamed []trial.Axis
	styles          map[string]Style
}

// NewPlan checks a request against the cells.
func NewPlan(cells []*analysis.Cell, request Request) (*Plan, error) {
	kind, err := LookupKind(request.Kind)
	if err != nil {
		return nil, err
	}
	p := &Plan{Kind: kind, axis: kind.axis, link: request.Link, expand: request.Expand}
	if request.Metric != "" && kind.metric == "" && kind.Name != "pareto" {
		return nil, fmt.Errorf("a chart of kind %s takes no metric; use the kind metric", kind.Name)
	}
	if name := cmp.Or(request.Metric, kind.metric); name != "" {
		if p.metric, err = analysis.LookupMetric(name); err != nil {
			return nil, err
		}
	}
	if request.X != "" {
		if kind.metric == "" {
			return nil, fmt.Errorf("a chart of kind %s has a fixed x axis; use the kind metric", kind.Name)
		}
		if p.axis, err = analysis.ParseAxis(request.X, cells); err != nil {
			return nil, err
		}
		if cells = analysis.OnAxis(cells, p.axis); len(cells) == 0 {
			return nil, fmt.Errorf("no cell sets %s", p.axis.Name())
		}
	}
	if kind.Name == "speedup" && len(analysis.Values(cells, trial.CPUsAxis)) < 2 {
		return nil, errors.New("speed-up needs more than one CPU count; sweep them, as in cpus: [1, 2, 4]")
	}
	p.within = []trial.Axis{trial.CollectorAxis, trial.BuildAxis}
	p.unnamed = []trial.Axis{trial.WorkloadAxis, trial.HeapAxis, trial.CPUsAxis, trial.HardwareAxis}
	if p.axis != "" {
		p.within = append(p.within, p.axis)
	}
	if p.axis == trial.WorkloadAxis && len(analysis.Partition(cells, trial.HeapAxis)) == len(cells) {
		p.within = append(p.within, trial.HeapAxis) // each workload has its own
	}
	if p.axis != "" && p.axis != trial.CollectorAxis {
		p.unnamed = append(p.unnamed, p.axis)
	}
	if len(analysis.Values(cells, trial.BuildAxis)) == 1 {
		p.unnamed = append(p.unnamed, trial.BuildAxis)
	}
	p.panels = analysis.Partition(cells, p.within...)
	p.styles = map[string]Style{}
	variants := map[string]int{}
	for _, c := range cells {
		if _, ok := p.styles[p.name(c)]; !ok {
			p.styles[p.name(c)] = StyleOf(c.Collector).variant(variants[c.Collector])
			variants[c.Collector]++
		}
	}
	return p, nil
}

// Panels returns the number of panels.
func (p *Plan) Panels() int { return len(p.panels) }

// PanelID names a panel in a way that holds while a sweep gains cells.
func (p *Plan) PanelID(panel int) string { return analysis.ID(p.panels[panel][0].Without(p.within...)) }

// Figure draws one panel.
func (p *Plan) Figure(panel int) (*Figure, error) {
	cells := p.panels[panel]
	// The kinds without an axis are those that draw histograms and MMU curves.
	if p.expand != nil && (p.axis == "" || !p.metric.InBrief()) {
		var err error
		if cells, err = p.expand(cells); err != nil {
			return nil, err
		}
	}
	f := &Figure{Subtitle: cells[0].Without(p.within...).String()}
	if err := p.Kind.build(p, f, cells); err != nil {
		return nil, fmt.Errorf("%s: %w", f.Subtitle, err)
	}
	failures := p.failures(cells)
	f.Notes, f.Failures = append(failures, f.Notes...), len(failures) > 0
	var warnings []string
	for _, w := range analysis.Warnings(cells) {
		warnings = append(warnings, fmt.Sprintf("%s (%d)", w.Code, w.Trials))
	}
	f.noteOn("Trials with warnings", warnings)
	if !f.Empty() && slices.ContainsFunc(cells, func(c *analysis.Cell) bool { return c.OK > 0 && c.OK < analysis.MinForInterval }) {
		f.Notes = append(f.Notes, fmt.Sprintf("With under %d trials, the range stands in for the 95%% interval", analysis.MinForInterval))
	}
	return f, nil
}

func (p *Plan) name(c *analysis.Cell) string { return c.Without(p.unnamed...).String() }

// lines splits a panel's cells into series, each in the order of the axis.
func (p *Plan) lines(cells []*analysis.Cell) [][]*analysis.Cell {
	return analysis.Partition(cells, p.unnamed...)
}

func (p *Plan) series(line ...*analysis.Cell) Series {
	s := Series{Name: p.name(line[0]), Style: p.styles[p.name(line[0])], Line: true}
	if slices.ContainsFunc(line, func(c *analysis.Cell) bool { return c.Failed > 0 }) {
		s.Caveat = "fails"
	}
	return s
}

// point returns a cell's point, whose tip names the cell and then gives lines.
func (p *Plan) point(c *analysis.Cell, x, y Value, lines ...string) Point {
	count := analysis.Plural(c.OK, "trial")
	if c.Failed > 0 {
		count += ", " + c.Outcome()
	}
	point := Point{X: x, Y: y, Hollow: !c.Completed(), Tip: strings.Join(slices.Concat([]string{c.String()}, lines, []string{count}), "\n")}
	if p.link != nil {
		point.Link = p.link(c)
	}
	return point
}

func reading(m analysis.Metric, e analysis.Estimate) string {
	return m.Title + ": " + m.Unit.FormatEstimate(e)
}

// failures words what failed, so that a gap in a line has a reason. Series that
// failed alike share a note.
func (p *Plan) failures(cells []*analysis.Cell) []string {
	var notes []string
	index := map[string]int{}
	for _, failed := range analysis.Failures(cells) {
		for _, line := range p.lines(failed) {
			how := string(line[0].Status)
			if p.axis != "" && p.axis != trial.CollectorAxis {
				how += " at " + p.axis.Name() + " " + strings.Join(analysis.Values(line, p.axis), ", ")
			}
			if slices.ContainsFunc(line, func(c *analysis.Cell) bool { return c.OK > 0 }) {
				how += " (hollow: only some trials)"
			}
			if i, ok := index[how]; ok {
				notes[i] += "; " + p.name(line[0])
			} else {
				index[how], notes = len(notes), append(notes, how+": "+p.name(line[0]))
			}
		}
	}
	return notes
}

// noteOn adds a note about some series, if there are any.
func (f *Figure) noteOn(what string, names []string) {
	var once []string
	for _, name := range names {
		if !slices.Contains(once, name) {
			once = append(once, name)
		}
	}
	if len(once) > 0 {
		f.Notes = append(f.Notes, what+": "+strings.Join(once, "; "))
	}
}
