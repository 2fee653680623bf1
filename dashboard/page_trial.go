package dashboard

import (
	"cmp"
	"maps"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/gclog"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/internal/report/chart"
	"github.com/gcfarm/gcfarm/internal/report/diagnosis"
	"github.com/gcfarm/gcfarm/store/trial"
)

type trialPage struct {
	frame
	*trial.Record
	Parent            coordinator.SweepStatus
	Name              link
	Setting, CellHref string
	Headline          []namedFigure
	Distributions     []distributionRow
	// FromLog says that the trial was imported from a GC log.
	FromLog bool
	// Explained says that the findings tell all that its error does.
	Explained                  bool
	Troubles                   []trouble
	LogFigures                 []diagnosis.Figure
	Suggestion, SuggestionHref string
	CausesPanel                *panel
	SurvivorsPanel             *panel
	TimelinePanel              *panel
	RetainersPanel             *panel
	Breakdowns                 []breakdown
	OtherCounters              []share
	Downloads                  []download
	Repeat                     *repeat
}

// trouble is a finding, with when it showed.
type trouble struct {
	trial.Finding
	When  string
	Grave bool
}

type distributionRow struct {
	Name, Help string
	Values     []string
}

// breakdown is a whole divided into shares, largest first.
type breakdown struct {
	Title, Help, Collector string
	Shares                 []share
}

type share struct {
	Name, Value, Note string
	// Bar is a percentage of the largest share.
	Bar float64
}

type download struct{ Label, Href, Help string }

func (s *server) trialPage(c *gin.Context) error {
	record, err := s.farm.Trial(c.Param("id"))
	if err != nil {
		return err
	}
	r := &record
	parent, err := s.farm.Sweep(r.Sweep)
	if err != nil {
		return err
	}
	config := r.Cell()
	path := "/trials/" + url.PathEscape(r.ID)
	page := trialPage{
		frame: frame{Title: "Trial " + r.ID, Section: "sweeps"}, Record: r, Parent: parent,
		Name:    link{Label: config.Label(trial.CollectorAxis) + " on " + config.Label(trial.WorkloadAxis), Collector: r.Collector},
		Setting: config.Without(trial.CollectorAxis, trial.WorkloadAxis).String(), CellHref: path + "/cell",
		Distributions: distributionRows(r),
		Downloads:     []download{{"Trial record", "/api/v1" + path, "JSON"}},
	}
	for _, name := range []string{"wall", "cpu", "throughput", "collections", "pause_total", "stall_total", "rss"} {
		m := analysis.MustMetric(name)
		if value, ok := m.Of(nil, r); ok {
			page.Headline = append(page.Headline, namedFigure{m, figureText{Median: m.Unit.Format(value)}})
		}
	}
	if err := page.diagnose(path); err != nil {
		return err
	}
	if figure := chart.Timeline(r); figure != nil {
		page.TimelinePanel = new(newPanel(figure, address{path: path + "/charts/timeline"}))
	}
	if figure := chart.Retainers(r); figure != nil {
		page.RetainersPanel = new(newPanel(figure, address{path: path + "/charts/retainers"}))
	}
	page.Breakdowns, page.OtherCounters = breakdowns(r)
	for _, artifact := range r.Artifacts {
		opener := map[string]string{trial.ArtifactEvents: ", for gcfarm events", trial.ArtifactRetainers: ", for go tool pprof"}[artifact.Kind]
		page.Downloads = append(page.Downloads, download{
			artifact.Name, "/api/v1" + path + "/artifacts/" + url.PathEscape(artifact.Name), analysis.Bytes.Format(float64(artifact.Bytes)) + opener,
		})
	}
	if !parent.Imported {
		if page.Repeat, err = s.repeatOf(r); err != nil {
			return err
		}
	}
	return render(s, c, http.StatusOK, "trial", page)
}

// diagnose adds the findings, and what they rest on.
func (p *trialPage) diagnose(path string) (err error) {
	r := p.Record
	for _, f := range r.Findings {
		p.Troubles = append(p.Troubles, trouble{f, diagnosis.When(f), f.Code == trial.FindingOutOfMemory || f.Code == trial.FindingLeak})
	}
	p.Explained = slices.ContainsFunc(r.Findings, func(f trial.Finding) bool {
		return analysis.Imported(r) || strings.Contains(f.Message, strings.TrimPrefix(r.Error, "out of memory: "))
	})
	p.LogFigures = diagnosis.Figures(r)
	if figure := chart.AfterCollection(r); figure != nil {
		p.SurvivorsPanel = new(newPanel(figure, address{path: path + "/charts/after-collection"}))
	}
	if figure := chart.PausesByCause(r); figure != nil {
		p.CausesPanel = new(newPanel(figure, address{path: path + "/charts/causes"}))
	}
	if p.FromLog = analysis.Imported(r); p.FromLog {
		if r.WallNS != nil {
			p.LogFigures = slices.Insert(p.LogFigures, 0, diagnosis.Figure{Name: "covers", Value: diagnosis.Duration(*r.WallNS)})
		}
		if r.Hardware == gclog.UnknownHardware {
			p.Setting = r.Cell().Without(trial.CollectorAxis, trial.WorkloadAxis, trial.HardwareAxis).String()
		}
		p.SuggestionHref = path + "/suggestion.yaml"
		p.Suggestion, err = diagnosis.SweepFile(r)
	}
	return err
}

// trialCell leads from a trial to its cell, whose name can depend on the sweep's
// other trials.
func (s *server) trialCell(c *gin.Context) error {
	record, err := s.farm.Trial(c.Param("id"))
	if err != nil {
		return err
	}
	loaded, err := s.load(c.Request.Context(), record.Sweep)
	if err != nil {
		return err
	}
	target := sweepPath(record.Sweep)
	for _, cell := range loaded.Cells {
		if slices.ContainsFunc(cell.Trials, func(r *trial.Record) bool { return r.ID == record.ID }) {
			target = cellPath(record.Sweep, cell)
		}
	}
	c.Redirect(http.StatusFound, target)
	return nil
}

func distributionRows(r *trial.Record) []distributionRow {
	var rows []distributionRow
	add := func(name, help string, d *trial.Distribution) {
		if d == nil {
			return
		}
		row := distributionRow{name, help, []string{analysis.GroupDigits(d.Count)}}
		for _, ns := range []*int64{d.TotalNS, d.P50NS, d.P90NS, d.P99NS, d.P999NS, d.MaxNS} {
			text := "–"
			if ns != nil {
				text = analysis.Nanoseconds.Format(float64(*ns))
			}
			row.Values = append(row.Values, text)
		}
		rows = append(rows, row)
	}
	pauses := "From the request to stop until mutators may run."
	if analysis.Imported(r) {
		pauses = "As the collector logged them."
	}
	add("Pauses", pauses, r.Pauses)
	add("Time to safepoint", "The first part of a pause, until all mutators have stopped.", r.TimeToSafepoint)
	add("Pauses once stopped", "A pause without its time to safepoint.", r.PausesAtSafepoint)
	add("Resume delay", "From the end of a pause until a mutator really runs.", r.ResumeDelay)
	add("Stalls", "Waits for the collector outside a pause.", r.Stalls)
	add("Latency", "The time of each request.", r.Latency)
	add("Metered latency", "As if requests had arrived evenly and queued.", r.MeteredLatency)
	return rows
}

// breakdowns returns the phases and the counters that form a whole, and then the
// other counters.
func breakdowns(r *trial.Record) (wholes []breakdown, others []share) {
	counters := analysis.SplitCounters(r.Counters)
	for _, name := range slices.Sorted(maps.Keys(counters.Others)) {
		others = append(others, share{Name: name, Value: analysis.CounterMetric(name).Unit.Format(float64(counters.Others[name]))})
	}
	add := func(title, help string, unit analysis.Unit, amounts, counts map[string]int64, noun string) {
		names := slices.SortedFunc(maps.Keys(amounts), func(a, b string) int { return cmp.Or(cmp.Compare(amounts[b], amounts[a]), cmp.Compare(a, b)) })
		whole := breakdown{Title: title, Help: help, Collector: r.Collector}
		for _, name := range names {
			part := share{Name: name, Value: unit.Format(float64(amounts[name]))}
			part.Bar = math.Round(1000*float64(max(amounts[name], 0))/float64(max(amounts[names[0]], 1))) / 10
			if n, ok := counts[name]; ok {
				part.Note = analysis.Plural(int(n), noun)
			}
			whole.Shares = append(whole.Shares, part)
		}
		if len(names) > 0 {
			wholes = append(wholes, whole)
		}
	}
	paused, pauses := map[string]int64{}, map[string]int64{}
	for _, c := range r.PausesByCause {
		paused[c.Cause], pauses[c.Cause] = c.TotalNS, c.Count
	}
	add("Pauses by cause", "Why the collector stopped the program, in the runtime's words.", analysis.Nanoseconds, paused, pauses, "pause")
	add("Time by phase", "The collector's total time in each phase, within pauses or beside the mutators.", analysis.Nanoseconds, r.PhaseNS, nil, "")
	add("Metadata by kind", "The peak size of each side table, which the heap limit does not cover.", analysis.Bytes, counters.Metadata, nil, "")
	add("Pins by type", "What the collector could not move, summed over all collections.", analysis.Bytes, counters.PinnedBytes, counters.PinnedObjects, "object")
	return wholes, others
}

func (s *server) trialChart(c *gin.Context) error {
	record, err := s.farm.Trial(c.Param("id"))
	if err != nil {
		return err
	}
	var figure *chart.Figure
	switch chartName(c) {
	case "timeline":
		figure = chart.Timeline(&record)
	case "after-collection":
		figure = chart.AfterCollection(&record)
	case "causes":
		figure = chart.PausesByCause(&record)
	case "retainers":
		figure = chart.Retainers(&record)
	}
	if figure == nil {
		return refuse(http.StatusNotFound, "trial %s has no chart %q", record.ID, chartName(c))
	}
	return sendChart(c, figure, record.ID)
}
