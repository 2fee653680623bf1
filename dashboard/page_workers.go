package dashboard

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store/trial"
)

type workerRow struct {
	wire.Worker
	// Doing names the worker's trial, if it has one.
	Doing link
}

func (s *server) workersPage(c *gin.Context) error {
	var rows []workerRow
	for _, w := range s.farm.Workers() {
		row := workerRow{Worker: w}
		if t := w.Trial; t != nil {
			config := trial.Cell{
				Collector: t.Spec.Collector, Options: t.Spec.Options, Runtime: t.Spec.Runtime,
				Workload: t.Spec.Workload, Params: t.Spec.Params, Heap: t.Spec.Heap, Build: t.Build,
			}
			row.Doing = link{Label: config.String(), Href: sweepPath(t.Sweep), Collector: config.Collector}
		}
		rows = append(rows, row)
	}
	return render(s, c, http.StatusOK, "workers", struct {
		frame
		Workers []workerRow
		Queues  []coordinator.Queue
	}{frame{Title: "Workers", Section: "workers", Live: true}, rows, s.farm.Queues()})
}
