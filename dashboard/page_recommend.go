package dashboard

import (
	"errors"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/gcfarm/gcfarm/internal/report"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/store/trial"
)

type recommendPage struct {
	sweepHead
	Require, Minimize string
	Prices            priceForm
	Carried           []hidden
	Filters           filterBar
	Problem, Command  string
	Result            *analysis.Recommendation
	Picks             []pickBox
	Known             []analysis.Metric
}

type pickBox struct {
	analysis.Pick
	Heading string
	Lines   []pickLine
	// Out holds the cells that are ruled out, with the reason as Standing.
	Out []pickLine
}

type pickLine struct {
	link
	Figures         []figureText
	Standing, Doubt string
}

func (s *server) recommendPage(c *gin.Context) error {
	loaded, err := s.load(c.Request.Context(), c.Param("id"))
	if err != nil {
		return err
	}
	id := loaded.status.ID
	a := addressOf(c, sweepPath(id)+"/recommend")
	page := recommendPage{
		sweepHead: newSweepHead(loaded.status, a), Require: a.query.Get("require"), Minimize: a.query.Get("minimize"),
		Prices: newPriceForm(a, loaded.Cells), Filters: newFilterBar(a, loaded.Cells),
	}
	page.Carried = a.carried(append(page.Prices.names(), "require", "minimize")...)
	page.Known, _ = analysis.Measured(loaded.samples)
	q := report.Query{Where: page.Filters.where, Require: commaList(page.Require), Minimize: commaList(page.Minimize), Prices: page.Prices.texts()}
	if page.Result, err = report.Recommend(loaded.Source, q); errors.As(err, new(report.QueryError)) {
		page.Problem = err.Error()
		return render(s, c, http.StatusOK, "recommend", page)
	} else if err != nil {
		return err
	}
	page.Command = commandLine{"gcfarm", "recommend", id}.asking(q).on(c).String()
	add := func(heading string, pick analysis.Pick, fixed ...trial.Axis) {
		box := pickBox{Pick: pick, Heading: heading}
		for _, out := range pick.RuledOut {
			box.Out = append(box.Out, pickLine{link: cellLink(id, out.Cell, fixed), Standing: out.Reason})
		}
		if pick.Best != nil {
			for _, choice := range append([]analysis.Choice{*pick.Best}, pick.RunnersUp...) {
				line := pickLine{link: cellLink(id, choice.Cell, fixed), Standing: pick.Standing(choice)}
				if choice.Change != nil {
					line.Doubt = choice.Change.Words()
				}
				for _, m := range page.Result.Metrics {
					line.Figures = append(line.Figures, textOf(m, choice.Figures[m.Name]))
				}
				box.Lines = append(box.Lines, line)
			}
		}
		page.Picks = append(page.Picks, box)
	}
	for _, pick := range page.Result.Overall {
		add(pick.Workload+" across the priced classes", pick, trial.WorkloadAxis)
	}
	for _, pick := range page.Result.Picks {
		add(strings.TrimSuffix(pick.Workload+" on "+pick.Hardware, " on "), pick, trial.WorkloadAxis, trial.HardwareAxis)
	}
	return render(s, c, http.StatusOK, "recommend", page)
}
