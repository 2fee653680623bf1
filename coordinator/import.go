package coordinator

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/gcfarm/gcfarm/internal/control"
	"github.com/gcfarm/gcfarm/internal/sweep"
	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store/tables"
	"github.com/gcfarm/gcfarm/store/trial"
)

// Import stores records that were measured elsewhere as a sweep that is done.
// Records of one configuration become the repeats of one cell. Their artifacts
// do not come with them.
func (c *core) Import(_ context.Context, in wire.Import, idempotencyKey string) (wire.SweepStatus, error) {
	content, err := json.Marshal(in)
	if err = errors.Join(err, checkImport(in.Records)); err != nil {
		return wire.SweepStatus{}, classified{control.ErrInvalid, err}
	}
	s, err := newSweep(content, idempotencyKey)
	if err != nil {
		return wire.SweepStatus{}, err
	}
	s.Name, s.Labels, s.Imported, s.Planned, s.EndedAt = in.Name, in.Labels, true, true, s.CreatedAt
	s.Total, s.Statuses = len(in.Records), map[trial.Status]int{}

	type configuration struct {
		identity [16]byte
		build    string
	}
	var cells []tables.Cell
	next := map[configuration]tables.Key{}
	keys := make([]tables.Key, len(in.Records))
	for i := range in.Records {
		r := &in.Records[i]
		cell := tables.Cell{Hardware: r.Hardware, Build: r.Build, Spec: trial.Spec{
			Collector: r.Collector, Options: r.Options, Runtime: r.Runtime.Label, Workload: r.Workload, Params: r.Params,
			Heap: r.Heap, HeapBytes: r.HeapBytes, CPUs: r.CPUs, Warmup: r.Warmup,
		}}
		config := configuration{cell.Identity(), r.Build}
		k, ok := next[config]
		if !ok {
			k, cells = tables.Key{Sweep: s.ID, Cell: len(cells)}, append(cells, cell)
		}
		keys[i] = k
		k.Repeat++
		next[config], s.MaxRepeats = k, max(s.MaxRepeats, k.Repeat)
		s.Statuses[r.Status]++
		if r.Hardware != "" && !slices.Contains(s.Hardware, r.Hardware) {
			s.Hardware = append(s.Hardware, r.Hardware)
		}
	}
	s.Cells = len(cells)

	return c.create(&s, nil, nil, func(ch *change) error {
		for i, r := range in.Records {
			r.ID, r.Sweep, r.Repeat, r.Artifacts = keys[i].String(), s.ID, keys[i].Repeat, nil
			if err := ch.PutResult(keys[i], &r); err != nil {
				return err
			}
		}
		return ch.PutCells(s.ID, cells)
	})
}

func checkImport(records []trial.Record) error {
	if len(records) == 0 || len(records) > sweep.MaxTrials {
		return fmt.Errorf("an import takes 1 to %d records, not %d", sweep.MaxTrials, len(records))
	}
	for i := range records {
		if err := checkRecord(&records[i]); err != nil {
			return fmt.Errorf("record %d: %w", i+1, err)
		}
	}
	return nil
}
