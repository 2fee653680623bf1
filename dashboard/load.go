package dashboard

import (
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/measure"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/store/trial"
)

// loadedSweep is a sweep's status with its trials so far. Its cells hold briefs,
// a tenth of the size of whole records, unless a metric called for more.
type loadedSweep struct {
	status coordinator.SweepStatus
	contents
}

// version names a sweep's contents: a stored result changes only in its status.
func (l *loadedSweep) version() string { return fmt.Sprint(l.status.Finished, l.status.Statuses) }

// load returns a sweep with enough of each trial to give the metrics.
func (s *server) load(ref string, metrics ...analysis.Metric) (*loadedSweep, error) {
	status, err := s.farm.Sweep(ref)
	if err != nil {
		return nil, err
	}
	loaded := &loadedSweep{status: status}
	loaded.contents, err = s.sweeps.get(status.ID, loaded.version(), func() (contents, error) {
		briefs, err := s.farm.Briefs(status.ID)
		if err != nil {
			return contents{}, err
		}
		cells := analysis.Group(briefs)
		samples, err := s.expand(sampleOf(cells))
		return contents{cells, samples}, err
	})
	if err != nil || !slices.ContainsFunc(metrics, func(m analysis.Metric) bool { return !m.InBrief() }) {
		return loaded, err
	}
	loaded.contents, err = s.sweeps.get(status.ID+" with counters", loaded.version(), func() (contents, error) {
		cells, err := s.reread(loaded.cells, measure.WithoutHistograms)
		return contents{cells, loaded.samples}, err
	})
	return loaded, err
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

// expand returns the cells with their histograms, MMU curves and counters.
func (s *server) expand(cells []*analysis.Cell) ([]*analysis.Cell, error) {
	return s.reread(cells, func(r trial.Record) trial.Record { return r })
}

// reread returns the cells with what keep leaves of their trials' summaries.
func (s *server) reread(cells []*analysis.Cell, keep func(trial.Record) trial.Record) ([]*analysis.Cell, error) {
	fuller := make([]*analysis.Cell, len(cells))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, c := range cells {
		group.Go(func() error {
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

// loadForMetric is load, for the metric that a page's address names.
func (s *server) loadForMetric(ref string, a address) (*loadedSweep, analysis.Metric, error) {
	m, err := chosenMetric(a, "metric")
	if err != nil {
		return nil, m, err
	}
	loaded, err := s.load(ref, m)
	return loaded, m, err
}
