package store

import (
	"fmt"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/gcfarm/gcfarm/internal/trial"
)

// details are the parts of a record that only its own page shows. They can be a
// hundred times the size of the rest.
type details struct {
	Timeline  *trial.Timeline `json:"timeline,omitempty"`
	Retainers []trial.Census  `json:"retainers,omitempty"`
}

// A page of a scan ends at whichever of these limits comes first.
const (
	pageRecords = 256
	pageBytes   = 2 << 20
)

// PutResult stores a trial's record. It is an error if the trial has one.
func (t *Tx) PutResult(k Key, r *trial.Record) error {
	summaries, err := t.part(k.Sweep, bucketSummaries)
	if err != nil {
		return err
	}
	if summaries.Get(k.bytes()) != nil {
		return fmt.Errorf("trial %s has a result already", k)
	}
	summary := *r
	summary.Timeline, summary.Retainers = nil, nil
	if err := put(summaries, k.bytes(), &summary); err != nil {
		return err
	}
	if r.Timeline == nil && r.Retainers == nil {
		return nil
	}
	b, err := t.part(k.Sweep, bucketDetails)
	if err != nil {
		return err
	}
	return put(b, k.bytes(), &details{r.Timeline, r.Retainers})
}

// SetStatus changes the status and error of a stored result, and nothing else.
func (t *Tx) SetStatus(k Key, status trial.Status, why string) error {
	r, err := t.Summary(k)
	if err != nil {
		return err
	}
	summaries, err := t.part(k.Sweep, bucketSummaries)
	if err != nil {
		return err
	}
	r.Status, r.Error = status, why
	return put(summaries, k.bytes(), &r)
}

// Summary returns a trial's record without its timeline and retainers.
func (t *Tx) Summary(k Key) (r trial.Record, err error) {
	var data []byte
	if summaries, err := t.part(k.Sweep, bucketSummaries); err == nil {
		data = summaries.Get(k.bytes())
	}
	if data == nil {
		return r, fmt.Errorf("trial %q %w", k, ErrNotFound)
	}
	err = decode(data, &r)
	return r, err
}

// Result returns a trial's whole record.
func (t *Tx) Result(k Key) (trial.Record, error) {
	r, err := t.Summary(k)
	if err != nil {
		return r, err
	}
	_, err = t.addDetails(k, &r)
	return r, err
}

// addDetails completes a summary, and returns how many bytes that took.
func (t *Tx) addDetails(k Key, r *trial.Record) (int, error) {
	b, err := t.part(k.Sweep, bucketDetails)
	if err != nil {
		return 0, err
	}
	data := b.Get(k.bytes())
	if data == nil {
		return 0, nil
	}
	var d details
	err = decode(data, &d)
	r.Timeline, r.Retainers = d.Timeline, d.Retainers
	return len(data), err
}

// EachSummary calls fn with the summary of each of a sweep's results, round by
// round. fn must not write results.
func (t *Tx) EachSummary(sweep string, fn func(Key, *trial.Record) error) error {
	summaries, err := t.part(sweep, bucketSummaries)
	if err != nil {
		return err
	}
	return summaries.ForEach(func(k, data []byte) error {
		var r trial.Record
		if err := decode(data, &r); err != nil {
			return err
		}
		return fn(keyOf(sweep, k), &r)
	})
}

// Summaries returns the summaries of all of a sweep's results, round by round.
// Decoding is nearly all of the cost, so it runs on every CPU.
func (t *Tx) Summaries(sweep string) ([]trial.Record, error) {
	summaries, err := t.part(sweep, bucketSummaries)
	if err != nil {
		return nil, err
	}
	var encoded [][]byte
	c := summaries.Cursor()
	for k, data := c.First(); k != nil; k, data = c.Next() {
		encoded = append(encoded, data)
	}
	records := make([]trial.Record, len(encoded))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for start := 0; start < len(encoded); start += pageRecords {
		group.Go(func() error {
			for i := start; i < min(start+pageRecords, len(encoded)); i++ {
				if err := decode(encoded[i], &records[i]); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return records, group.Wait()
}

// Scan calls fn with each of a sweep's whole records, round by round. It reads a
// page at a time and holds no transaction while fn runs, so fn may be as slow as
// it likes. A result that arrives meanwhile is seen once or not at all.
func (s *Store) Scan(sweep string, fn func(trial.Record) error) error {
	next := &Key{Sweep: sweep}
	for next != nil {
		var page []trial.Record
		err := s.View(func(t *Tx) (err error) {
			page, next, err = t.page(*next)
			return err
		})
		if err != nil {
			return err
		}
		for i := range page {
			if err := fn(page[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// page reads whole records from a key on, and returns the key after them.
func (t *Tx) page(from Key) (page []trial.Record, next *Key, err error) {
	summaries, err := t.part(from.Sweep, bucketSummaries)
	if err != nil {
		return nil, nil, err
	}
	size := 0
	c := summaries.Cursor()
	for k, data := c.Seek(from.bytes()); k != nil; k, data = c.Next() {
		key := keyOf(from.Sweep, k)
		if len(page) == pageRecords || size >= pageBytes {
			return page, &key, nil
		}
		var r trial.Record
		if err := decode(data, &r); err != nil {
			return nil, nil, err
		}
		n, err := t.addDetails(key, &r)
		if err != nil {
			return nil, nil, err
		}
		page, size = append(page, r), size+len(data)+n
	}
	return page, nil, nil
}
