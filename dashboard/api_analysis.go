package dashboard

import (
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/gcfarm/gcfarm/internal/report"
)

// question serves the answer to one of the questions of package report.
func question[T any](s *server, ask func(report.Source, report.Query) (T, error)) handler {
	return func(c *gin.Context) error {
		loaded, err := s.load(c.Request.Context(), c.Param("id"))
		if err != nil {
			return err
		}
		q := queryOf(c)
		if against := c.Query("against"); against != "" {
			earlier, err := s.load(c.Request.Context(), against)
			if err != nil {
				return err
			}
			q.Against = &earlier.Source
		}
		answer, err := ask(loaded.Source, q)
		return reply(c, http.StatusOK, answer, err)
	}
}

func (s *server) getHistory(c *gin.Context) error {
	history, err := s.history(c.Param("id"), queryOf(c))
	return reply(c, http.StatusOK, history.Trend, err)
}

// queryOf reads the parameters that are named after the commands' flags.
func queryOf(c *gin.Context) report.Query {
	return report.Query{
		Where: c.QueryArray("where"), Baseline: c.Query("baseline"), Metrics: commaList(c.QueryArray("metric")...),
		Threshold: c.Query("threshold"), RuleOut: c.Query("rule-out"),
		Require: c.QueryArray("require"), Minimize: commaList(c.QueryArray("minimize")...), Prices: c.QueryArray("price"),
	}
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
