package dashboard

import (
	"bytes"
	"cmp"
	"html/template"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/gcfarm/gcfarm/internal/report"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/internal/report/chart"
	"github.com/gcfarm/gcfarm/store/trial"
)

const (
	// overview is the tab that pairs time with pauses.
	overview     = "overview"
	panelsAtOnce = 12
)

// gallery is the charts of a sweep's page.
type gallery struct {
	Tabs []link
	Help string
	// Menus choose the metric and the axis, for the kinds that take them.
	Menus   []menu
	Carried []hidden
	Panels  []panel
	// Hidden counts the panels that were left out, and Problem says why there are none.
	Hidden  int
	Problem string
}

// panel is a drawn figure and where to download it.
type panel struct {
	ID       string
	Drawing  template.HTML
	SVG, PDF string
	// Notes stand under the drawing, and MoreNotes are folded away beneath them.
	Notes, MoreNotes []string
}

// newPanel takes the address of the figure's file, without its extension.
func newPanel(f *chart.Figure, file address) panel {
	const unfolded = 4
	p := panel{
		ID:  path.Base(file.path) + "-" + file.query.Get("y") + file.query.Get("panel"),
		SVG: file.at(file.path + ".svg").String(), PDF: file.at(file.path + ".pdf").String(), Notes: f.Notes,
	}
	if len(f.Notes) > unfolded+1 {
		p.Notes, p.MoreNotes = f.Notes[:unfolded], f.Notes[unfolded:]
	}
	bare := *f
	bare.Notes = nil
	p.Drawing = template.HTML(chart.Inline(&bare)) // Inline escapes all text
	return p
}

// newGallery draws some of a sweep's cells.
func (s *server) newGallery(a address, loaded *loadedSweep, cells []*analysis.Cell) (gallery, error) {
	sweep := loaded.status.ID
	current := cmp.Or(a.query.Get("chart"), overview)
	g := gallery{Help: "Wall time and the longest pause against heap: what more memory buys.", Carried: a.carried("y", "x")}
	plain := a.with("y").with("x")
	g.Tabs = []link{{ID: "chart-" + overview, Label: "Overview", Href: plain.with("chart").String(), Current: current == overview}}
	for _, kind := range chart.Kinds() {
		if kind.Name != "time" || current == kind.Name { // the overview has it
			g.Tabs = append(g.Tabs, link{ID: "chart-" + kind.Name, Label: kind.Title, Href: plain.with("chart", kind.Name).String(), Current: current == kind.Name})
		}
		if current == kind.Name {
			g.Help = kind.Help
		}
	}
	requests := []chart.Request{{Kind: current, Metric: a.query.Get("y"), X: a.query.Get("x")}}
	switch current {
	case overview:
		requests = []chart.Request{{Kind: "time"}, {Kind: "metric", Metric: "pause_max"}}
	case "overhead":
		requests = []chart.Request{{Kind: current}, {Kind: current, Metric: "overhead_cpu"}}
	case "metric":
		y, err := analysis.LookupMetric(cmp.Or(a.query.Get("y"), "wall"))
		if err != nil {
			return g, badRequest(err)
		}
		g.Help, g.Menus = y.Help, []menu{metricMenu("y", loaded.samples, y), axisMenu(cells, trial.Axis(cmp.Or(a.query.Get("x"), string(trial.HeapAxis))))}
	}
	var plans []*chart.Plan
	for _, request := range requests {
		request.Link = func(c *analysis.Cell) string { return cellPath(sweep, c) }
		request.Expand = loaded.expand
		plan, err := chart.NewPlan(cells, request)
		if err != nil {
			g.Problem = err.Error()
			return g, nil
		}
		plans = append(plans, plan)
	}
	for i := range plans[0].Panels() {
		for j, plan := range plans {
			if len(g.Panels) == panelsAtOnce {
				g.Hidden++
				continue
			}
			figure, err := plan.Figure(i)
			if err != nil {
				return g, err
			}
			// A panel that is empty because all its cells failed has to say so.
			if figure.Empty() && !figure.Failures {
				continue
			}
			file := plain.at(sweepPath(sweep)+"/charts/"+requests[j].Kind).with("chart").with("panel", plan.PanelID(i))
			g.Panels = append(g.Panels, newPanel(figure, file.with("y", commaList(requests[j].Metric)...).with("x", commaList(requests[j].X)...)))
		}
	}
	if len(g.Panels) == 0 {
		g.Problem = "None of these cells has the figures for this chart."
		if current == "latency" || current == "metered" {
			g.Problem += " Latency needs a workload with requests, such as server, splay or ring."
		}
	}
	return g, nil
}

func axisMenu(cells []*analysis.Cell, chosen trial.Axis) menu {
	axes := offeredAxes(cells)
	if !slices.Contains(axes, chosen) {
		axes = append(axes, chosen)
	}
	var items []menuItem
	for _, axis := range axes {
		items = append(items, menuItem{string(axis), axis.Name(), axis == chosen})
	}
	return menu{Name: "x", Label: "Against", Groups: []menuGroup{{Label: "Axes", Items: items}}}
}

// sweepChart serves one panel of the gallery as a file.
func (s *server) sweepChart(c *gin.Context) error {
	loaded, err := s.load(c.Request.Context(), c.Param("id"))
	if err != nil {
		return err
	}
	cells, err := report.Select(loaded.Source, report.Query{Where: newFilterBar(addressOf(c, ""), loaded.Cells).where})
	if err != nil {
		return err
	}
	plan, err := chart.NewPlan(cells, chart.Request{Kind: chartName(c), Metric: c.Query("y"), X: c.Query("x"), Expand: loaded.expand})
	if err != nil {
		return badRequest(err)
	}
	for i := range plan.Panels() {
		if id := c.Query("panel"); id == "" || id == plan.PanelID(i) {
			figure, err := plan.Figure(i)
			if err != nil {
				return err
			}
			return sendChart(c, figure, loaded.status.ID+"-"+strconv.Itoa(i+1))
		}
	}
	return refuse(http.StatusNotFound, "the chart has no such panel")
}

// chartName returns the requested file's name without its extension.
func chartName(c *gin.Context) string {
	return strings.TrimSuffix(c.Param("file"), path.Ext(c.Param("file")))
}

// sendChart answers with a figure in the format that the file's name asks for.
func sendChart(c *gin.Context, figure *chart.Figure, prefix string) error {
	write, contentType := chart.WriteSVG, "image/svg+xml"
	switch path.Ext(c.Param("file")) {
	case ".svg":
	case ".pdf":
		write, contentType = chart.WritePDF, "application/pdf"
	default:
		return refuse(http.StatusNotFound, "a chart's name ends in .svg or .pdf")
	}
	var file bytes.Buffer
	if err := write(&file, figure); err != nil {
		return err
	}
	attach(c, contentType, prefix+"-"+c.Param("file"))
	_, err := file.WriteTo(c.Writer)
	return err
}
