package dashboard

import (
	"net/http"
	"slices"

	"github.com/gin-gonic/gin"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/tune"
)

func (s *server) sweepsPage(c *gin.Context) error {
	rows, next, err := s.listed(c.Query("cursor"))
	if err != nil {
		return err
	}
	return render(s, c, http.StatusOK, "sweeps", struct {
		frame
		Sweeps  []listedSweep
		Next    string
		Older   bool
		Workers int
	}{frame{Title: "Sweeps", Section: "sweeps", Live: true}, rows, next, c.Query("cursor") != "", len(s.farm.Workers())})
}

// listedSweep is a row of the list of sweeps, in which a tuning has one.
type listedSweep struct {
	coordinator.SweepStatus
	Href string
}

// listed returns a page of the list, which does not end within a tuning.
func (s *server) listed(cursor string) (rows []listedSweep, next string, err error) {
	const mostPages = 40
	var sweeps []coordinator.SweepStatus
	for range mostPages {
		page, err := s.farm.Sweeps(cursor, 0)
		if err != nil {
			return nil, "", err
		}
		if sweeps, cursor = append(sweeps, page.Sweeps...), page.Next; cursor == "" {
			break
		}
		if place := tune.Place(sweeps[len(sweeps)-1].Labels); place == nil || place.Step == 1 {
			break
		}
	}
	tunings := map[string][]coordinator.SweepStatus{}
	for _, sweep := range slices.Backward(sweeps) {
		tunings[tuningOf(sweep)] = append(tunings[tuningOf(sweep)], sweep)
	}
	for _, sweep := range sweeps {
		switch id := tuningOf(sweep); {
		case id == "":
			rows = append(rows, listedSweep{sweep, sweepPath(sweep.ID)})
		case tunings[id] != nil:
			rows = append(rows, listedSweep{asOneSweep(tunings[id]), tuningPath(id)})
			delete(tunings, id)
		}
	}
	return rows, cursor, nil
}
