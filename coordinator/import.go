package coordinator

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/gcfarm/gcfarm/internal/report"
	"github.com/gcfarm/gcfarm/internal/sweep"
	"github.com/gcfarm/gcfarm/store/tables"
	"github.com/gcfarm/gcfarm/store/trial"
)

// Import stores records that were measured elsewhere as a sweep that is done.
// Records of one configuration become the repeats of one cell. Their artifacts
// do not come with them. It is not promised.
func (c *Coordinator) Import(_ context.Context, in Import, idempotencyKey string) (SweepStatus, error) {
	content, err := json.Marshal(in)
	if err = errors.Join(err, checkImport(in.Records)); err != nil {
		return SweepStatus{}, classified{ErrInvalid, err}
	}
	s, err := newSweep(content, idempotencyKey)
	if err != nil {
		return SweepStatus{}, err
	}
	s.Name, s.Labels, s.Imported, s.Planned, s.EndedAt = in.Name, in.Labels, true, true, s.CreatedAt
	s.Total, s.Statuses = len(in.Records), map[trial.Status]int{}

	in.Records = slices.Clone(in.Records)
	var cells []tables.Cell
	keys := make([]tables.Key, len(in.Records))
	for i, cell := range report.NumberRepeats(in.Records) {
		r := &in.Records[i]
		if cell == len(cells) {
			cells = append(cells, tables.Cell{Spec: trial.Spec{Cell: r.Cell(), HeapBytes: r.HeapBytes, Warmup: r.Warmup}})
		}
		keys[i], s.MaxRepeats = tables.Key{Sweep: s.ID, Cell: cell, Repeat: r.Repeat}, max(s.MaxRepeats, r.Repeat+1)
		s.Statuses[r.Status]++
		if r.Hardware != "" && !slices.Contains(s.Hardware, r.Hardware) {
			s.Hardware = append(s.Hardware, r.Hardware)
		}
	}
	s.Cells = len(cells)

	return c.create(&s, nil, nil, func(ch *change) error {
		for i, r := range in.Records {
			r.ID, r.Sweep, r.Artifacts = keys[i].String(), s.ID, nil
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
