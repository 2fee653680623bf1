package dashboard

import (
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/gcfarm/gcfarm/internal/report/analysis"
)

// getComparison answers as 'gcfarm compare --json' does.
func (s *server) getComparison(c *gin.Context) error {
	metrics, err := analysis.LookupMetrics(commaList(c.QueryArray("metric")...))
	if err != nil {
		return badRequest(err)
	}
	later, err := s.selectedCells(c, c.Param("id"), metrics...)
	if err != nil {
		return err
	}
	earlier := later
	if against := c.Query("against"); against != "" {
		if earlier, err = s.selectedCells(c, against, metrics...); err != nil {
			return err
		}
	}
	options := analysis.CompareOptions{Metrics: metrics}
	if baseline := c.Query("baseline"); baseline != "" {
		if options.Baseline, err = analysis.ParseSelector(baseline, earlier); err != nil {
			return badRequest(err)
		}
	}
	if c.Query("against") != "" {
		return reply(c, http.StatusOK, analysis.CompareSweeps(earlier, later, options), nil)
	}
	return reply(c, http.StatusOK, analysis.Compare(later, options), nil)
}

// getRecommendation answers as 'gcfarm recommend --json' does.
func (s *server) getRecommendation(c *gin.Context) error {
	loaded, err := s.load(c.Param("id"))
	if err != nil {
		return err
	}
	options, err := analysis.ParseRecommendOptions(c.QueryArray("require"), commaList(c.QueryArray("minimize")...), c.QueryArray("price"), loaded.cells)
	if err != nil {
		return badRequest(err)
	}
	cells, err := s.selectedCells(c, loaded.status.ID, options.Metrics()...)
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, analysis.Recommend(cells, options), nil)
}

// selectedCells returns the cells of a sweep that the where parameters pick.
func (s *server) selectedCells(c *gin.Context, ref string, metrics ...analysis.Metric) ([]*analysis.Cell, error) {
	loaded, err := s.load(ref, metrics...)
	if err != nil {
		return nil, err
	}
	var selectors []analysis.Selector
	for _, text := range c.QueryArray("where") {
		selector, err := analysis.ParseSelector(text, loaded.cells)
		if err != nil {
			return nil, badRequest(err)
		}
		selectors = append(selectors, selector)
	}
	return analysis.Filter(loaded.cells, selectors), nil
}

// commaList splits lists at their commas, and drops what is blank.
func commaList(lists ...string) []string {
	var items []string
	for item := range strings.SplitSeq(strings.Join(lists, ","), ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
