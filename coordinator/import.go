package coordinator

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"slices"

	"github.com/gcfarm/gcfarm/internal/report"
	"github.com/gcfarm/gcfarm/store/tables"
	"github.com/gcfarm/gcfarm/store/trial"
)

// Import stores records that were measured elsewhere as a sweep that is done.
// Records of one configuration become the repeats of one cell. Their artifacts
// do not come with them. It is not promised.
func (c *Coordinator) Import(ctx context.Context, in Import, idempotencyKey string) (SweepStatus, error) {
	digest := sha256.New()
	encoder := json.NewEncoder(digest)
	err := cmp.Or(in.check(), encoder.Encode(Import{Name: in.Name, Labels: in.Labels}))
	for i := 0; i < len(in.Records) && err == nil; i++ {
		err = encoder.Encode(&in.Records[i])
	}
	if err != nil {
		return SweepStatus{}, classified{ErrInvalid, err}
	}
	s, err := newSweep(digest.Sum(nil), idempotencyKey)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return SweepStatus{}, err
	}
	s.Name, s.Labels, s.Imported, s.Planned, s.EndedAt = in.Name, in.Labels, true, true, s.CreatedAt
	s.Total, s.Statuses = len(in.Records), map[trial.Status]int{}

	in.Records = slices.Clone(in.Records)
	var cells []tables.Cell
	classes, order := map[string]bool{"": true}, make([]int, len(in.Records))
	keys := make([]tables.Key, len(in.Records))
	for i, cell := range report.NumberRepeats(in.Records) {
		r := &in.Records[i]
		if cell == len(cells) {
			cells = append(cells, tables.Cell{Spec: trial.Spec{Cell: r.Cell(), HeapBytes: r.HeapBytes, Warmup: r.Warmup}})
		}
		keys[i], s.MaxRepeats = tables.Key{Sweep: s.ID, Cell: cell, Repeat: r.Repeat}, max(s.MaxRepeats, r.Repeat+1)
		s.Statuses[r.Status]++
		if order[i] = i; !classes[r.Hardware] {
			classes[r.Hardware], s.Hardware = true, append(s.Hardware, r.Hardware)
		}
	}
	s.Cells = len(cells)
	// bbolt splits nodes only on commit: out of order, inserting is quadratic.
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(keys[a].Repeat-keys[b].Repeat, keys[a].Cell-keys[b].Cell) })

	return c.create(&s, nil, nil, func(ch *change) error {
		for _, i := range order {
			r := in.Records[i]
			r.ID, r.Sweep, r.Artifacts = keys[i].String(), s.ID, nil
			if err := ch.PutResult(keys[i], &r); err != nil {
				return err
			}
		}
		return ch.PutCells(s.ID, cells)
	})
}
