package dashboard

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/measure"
	"github.com/gcfarm/gcfarm/internal/report"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/store/trial"
)

// loadedSweep is a sweep's status with its trials so far. Its cells hold briefs,
// a tenth of the size of whole records.
type loadedSweep struct {
	status coordinator.SweepStatus
	report.Source
	samples []*analysis.Cell
	// expand returns cells with their histograms, MMU curves and counters.
	expand func([]*analysis.Cell) ([]*analysis.Cell, error)
}

func (s *server) load(ctx context.Context, ref string) (*loadedSweep, error) {
	status, err := s.farm.Sweep(ref)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	expand := func(cells []*analysis.Cell) ([]*analysis.Cell, error) {
		return s.reread(ctx, cells, func(r trial.Record) trial.Record { return r })
	}
	// A stored result changes only in its status.
	version := fmt.Sprint(status.State == coordinator.Damaged, status.Finished, status.Statuses)
	read, err := s.sweeps.get(ctx, status.ID, version, func() (contents, error) {
		briefs, err := s.farm.Briefs(ctx, status.ID)
		if err != nil {
			return contents{}, err
		}
		cells := analysis.Group(briefs)
		samples, err := expand(sampleOf(cells))
		return contents{cells, samples}, err
	})
	source := sourceOf(status, read.cells)
	source.Detailed = func() ([]*analysis.Cell, error) {
		detailed, err := s.sweeps.get(ctx, status.ID+" with counters", version, func() (contents, error) {
			cells, err := s.reread(ctx, read.cells, measure.WithoutHistograms)
			return contents{cells: cells}, err
		})
		return detailed.cells, err
	}
	return &loadedSweep{status, source, read.samples, expand}, err
}

func sourceOf(status coordinator.SweepStatus, cells []*analysis.Cell) report.Source {
	return report.Source{Name: status.ID, Partial: status.State != coordinator.Done, Cells: cells}
}

// sampleOf returns a cell of one ok trial for each collector on each workload.
func sampleOf(cells []*analysis.Cell) []*analysis.Cell {
	var samples []*analysis.Cell
	seen := map[[2]string]bool{}
	for _, c := range cells {
		if pair := [2]string{c.Label(trial.CollectorAxis), c.Workload}; c.OK > 0 && !seen[pair] {
			seen[pair] = true
			ok := c.Trials[slices.IndexFunc(c.Trials, func(r *trial.Record) bool { return r.Status == trial.OK })]
			samples = append(samples, c.WithTrials([]trial.Record{*ok}))
		}
	}
	return samples
}

// reread returns the cells with what keep leaves of their trials' summaries.
func (s *server) reread(ctx context.Context, cells []*analysis.Cell, keep func(trial.Record) trial.Record) ([]*analysis.Cell, error) {
	fuller := make([]*analysis.Cell, len(cells))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, c := range cells {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			ids := make([]string, len(c.Trials))
			for j, r := range c.Trials {
				ids[j] = r.ID
			}
			records, err := s.farm.SummariesOf(ids)
			for j := range records {
				records[j] = keep(records[j])
			}
			fuller[i] = c.WithTrials(records)
			return err
		})
	}
	return fuller, group.Wait()
}
