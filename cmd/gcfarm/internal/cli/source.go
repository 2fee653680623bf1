package cli

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/gclog"
	"github.com/gcfarm/gcfarm/internal/report"
	"github.com/gcfarm/gcfarm/internal/report/export"
	"github.com/gcfarm/gcfarm/store/trial"
)

// sweepSource is what a SWEEP argument names: a sweep on a coordinator, or a
// file of exported trials.
type sweepSource struct {
	// Source has no cells yet. Its name is the sweep's ID, or the file's.
	report.Source
	// Trials streams the records. An error ends the sequence.
	Trials func(context.Context) iter.Seq2[trial.Record, error]
	// stored is the coordinator's status, and nil for a file.
	stored *coordinator.SweepStatus
}

// openSweep resolves an ID, a unique prefix of one, "latest", a file of JSON
// Lines or a GC log, or "-" for either on standard input.
func (s *serverFlags) openSweep(ctx context.Context, arg string) (*sweepSource, error) {
	if arg == "" {
		return nil, usageErrorf("the SWEEP argument is empty")
	}
	if namesFile(arg) {
		return s.openFile(arg)
	}
	c, err := s.client()
	if err != nil {
		return nil, err
	}
	status, err := c.Sweep(ctx, arg)
	if err != nil {
		return nil, err
	}
	return &sweepSource{
		Source: report.Source{Name: status.ID, Partial: status.State != coordinator.Done},
		Trials: func(ctx context.Context) iter.Seq2[trial.Record, error] { return c.Trials(ctx, status.ID) },
		stored: &status,
	}, nil
}

// namesFile tells a path from a sweep's ID, which has no dot or slash.
func namesFile(arg string) bool {
	return arg == "-" || strings.ContainsAny(arg, "."+string(filepath.Separator))
}

func (s *serverFlags) openFile(path string) (*sweepSource, error) {
	if _, err := os.Stat(path); err != nil && path != "-" {
		return nil, usageError(err)
	}
	name := inputName(path)
	trials := func(yield func(trial.Record, error) bool) {
		file, err := openInput(s.cmd, path)
		if err != nil {
			yield(trial.Record{}, usageError(err))
			return
		}
		defer file.Close()
		input, notTrials := sniff(file)
		if notTrials != nil {
			switch runs, err := readLogs(s.cmd, input, afterSniff(path), false); {
			case err == nil:
				yield(runs[0].Record, nil)
			case errors.Is(err, gclog.ErrMixedRuns):
				yield(trial.Record{}, err)
			case errors.Is(err, gclog.ErrRecords):
				yield(trial.Record{}, usageErrorf("%s: %w", name, notTrials))
			default:
				yield(trial.Record{}, usageErrorf("%s: %w\nNor can it be read as a GC log: %w", name, notTrials, err))
			}
			return
		}
		for record, err := range export.ReadLines(input) {
			if err != nil {
				err = usageErrorf("%s: %w", name, err)
			}
			if !yield(record, err) {
				return
			}
		}
	}
	return &sweepSource{
		Source: report.Source{Name: name},
		Trials: func(context.Context) iter.Seq2[trial.Record, error] { return trials },
	}, nil
}

// status returns the sweep's status, which for a file means counting its trials.
func (s *sweepSource) status(ctx context.Context) (coordinator.SweepStatus, error) {
	if s.stored != nil {
		return *s.stored, nil
	}
	status := coordinator.SweepStatus{Name: s.Name, State: coordinator.Done, Statuses: map[trial.Status]int{}}
	cells := map[string]bool{}
	for record, err := range s.Trials(ctx) {
		if err != nil {
			return status, err
		}
		status.ID = cmp.Or(status.ID, record.Sweep)
		if status.Total++; record.Unfinished {
			status.State = coordinator.Running
		}
		status.Statuses[record.Status]++
		cells[record.Cell().Key()] = true
		if record.Hardware != "" && !slices.Contains(status.Hardware, record.Hardware) {
			status.Hardware = append(status.Hardware, record.Hardware)
		}
	}
	if status.Total == 0 {
		return status, usageErrorf("%s holds no trials", s.Name)
	}
	status.Finished, status.Cells = status.Total, len(cells)
	if status.Statuses[trial.Cancelled] > 0 {
		status.State = coordinator.Cancelled
	}
	return status, nil
}
