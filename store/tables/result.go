package tables

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"runtime"

	fastjson "github.com/goccy/go-json"
	"golang.org/x/sync/errgroup"

	"github.com/gcfarm/gcfarm/internal/measure"
	"github.com/gcfarm/gcfarm/store/internal/layout"
	"github.com/gcfarm/gcfarm/store/trial"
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
	briefs, err := t.part(k.Sweep, layout.Briefs)
	if err != nil {
		return err
	}
	if briefs.Get(k.bytes()) != nil {
		return fmt.Errorf("trial %s has a result already", k)
	}
	if err := t.putSummary(k, *r); err != nil || r.Timeline == nil && r.Retainers == nil {
		return err
	}
	b, err := t.part(k.Sweep, layout.Details)
	if err != nil {
		return err
	}
	return put(b, k.bytes(), &details{r.Timeline, r.Retainers})
}

func (t *Tx) putSummary(k Key, r trial.Record) error {
	r.Timeline, r.Retainers = nil, nil
	summary, summaryErr := json.Marshal(&r)
	brief, briefErr := json.Marshal(new(measure.Brief(r)))
	briefs, briefsErr := t.part(k.Sweep, layout.Briefs)
	summaries, summariesErr := t.part(k.Sweep, layout.Summaries)
	if err := errors.Join(summaryErr, briefErr, briefsErr, summariesErr); err != nil {
		return err
	}
	if len(summary) > len(brief) {
		if err := summaries.put(k.bytes(), summary); err != nil {
			return err
		}
	}
	return briefs.put(k.bytes(), brief)
}

// encoded returns a trial's value in the first of some tables that has one.
func (t *Tx) encoded(k Key, names ...layout.Table) (b table, content []byte, err error) {
	for _, name := range names {
		if b, err = t.part(k.Sweep, name); err == nil {
			content, err = b.get(k.bytes())
		}
		if content != nil || err != nil && !errors.Is(err, ErrNotFound) {
			return b, content, err
		}
	}
	return b, nil, fmt.Errorf("trial %q %w", k, ErrNotFound)
}

// Amend edits a stored result, but for its timeline and retainers.
func (t *Tx) Amend(k Key, edit func(*trial.Record)) error {
	r, err := t.Summary(k)
	if err != nil {
		return err
	}
	edit(&r)
	return t.putSummary(k, r)
}

// Summary returns a trial's record without its timeline and retainers.
func (t *Tx) Summary(k Key) (r trial.Record, err error) {
	_, err = t.readSummary(k, &r)
	return r, err
}

// readSummary returns how many bytes it read.
func (t *Tx) readSummary(k Key, r *trial.Record) (int, error) {
	b, content, err := t.encoded(k, layout.Summaries, layout.Briefs)
	if err != nil {
		return 0, err
	}
	return len(content), decode(b, content, r)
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
	b, err := t.part(k.Sweep, layout.Details)
	if err != nil {
		return 0, err
	}
	data, err := b.get(k.bytes())
	if data == nil {
		return 0, err
	}
	var d details
	err = decode(b, data, &d)
	r.Timeline, r.Retainers = d.Timeline, d.Retainers
	return len(data), err
}

// EachBrief calls fn with the brief of each of a sweep's results, round by round.
// fn must not write results.
func (t *Tx) EachBrief(sweep string, fn func(Key, *trial.Record) error) error {
	briefs, err := t.part(sweep, layout.Briefs)
	if err != nil {
		return err
	}
	return briefs.each(func(k, data []byte) error {
		var r trial.Record
		if err := decode(briefs, data, &r); err != nil {
			return err
		}
		return fn(keyOf(sweep, k), &r)
	})
}

// Keys returns the keys of a sweep's results, round by round.
func (t *Tx) Keys(sweep string) ([]Key, error) {
	briefs, err := t.part(sweep, layout.Briefs)
	if err != nil {
		return nil, err
	}
	var keys []Key
	err = briefs.each(func(k, _ []byte) error {
		keys = append(keys, keyOf(sweep, k))
		return nil
	})
	return keys, err
}

// Briefs returns the briefs of some results, in the order of their keys.
func (t *Tx) Briefs(keys []Key) ([]trial.Record, error) {
	return t.decodeAll(keys, layout.Briefs)
}

// Summaries is Summary for many results at once.
func (t *Tx) Summaries(keys []Key) ([]trial.Record, error) {
	return t.decodeAll(keys, layout.Summaries, layout.Briefs)
}

// decodeAll decodes on every CPU, and with a faster decoder than the standard one,
// since that is nearly all of a read's cost.
func (t *Tx) decodeAll(keys []Key, names ...layout.Table) (_ []trial.Record, err error) {
	encoded := make([][]byte, len(keys))
	for i, k := range keys {
		if _, encoded[i], err = t.encoded(k, names...); err != nil {
			return nil, err
		}
	}
	records := make([]trial.Record, len(encoded))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for start := 0; start < len(encoded); start += pageRecords {
		group.Go(func() error {
			for i := start; i < min(start+pageRecords, len(encoded)); i++ {
				if err := fastjson.Unmarshal(encoded[i], &records[i]); err != nil {
					return fmt.Errorf("the store is %w: unreadable trial %q: %w", ErrDamaged, keys[i], err)
				}
			}
			return nil
		})
	}
	return records, group.Wait()
}

// Scan yields each of a sweep's whole records, round by round. It reads a page at
// a time and holds no transaction while it yields, so the reader may be as slow as
// it likes. A result that arrives meanwhile is seen once or not at all.
func (d *DB) Scan(sweep string) iter.Seq2[trial.Record, error] {
	return func(yield func(trial.Record, error) bool) {
		for next := (&Key{Sweep: sweep}); next != nil; {
			var page []trial.Record
			err := d.View(func(t *Tx) (err error) {
				page, next, err = t.page(*next)
				return err
			})
			if err != nil {
				yield(trial.Record{}, err)
				return
			}
			for i := range page {
				if !yield(page[i], nil) {
					return
				}
			}
		}
	}
}

// page reads whole records from a key on, and returns the key after them.
func (t *Tx) page(from Key) (page []trial.Record, next *Key, err error) {
	briefs, err := t.part(from.Sweep, layout.Briefs)
	if err != nil {
		return nil, nil, err
	}
	size := 0
	c := briefs.Cursor()
	for k, value := c.Seek(from.bytes()); k != nil; k, value = c.Next() {
		if _, err := briefs.unseal(k, value); err != nil {
			return nil, nil, err
		}
		key := keyOf(from.Sweep, k)
		if len(page) == pageRecords || size >= pageBytes {
			return page, &key, nil
		}
		var r trial.Record
		read, err := t.readSummary(key, &r)
		if err != nil {
			return nil, nil, err
		}
		n, err := t.addDetails(key, &r)
		if err != nil {
			return nil, nil, err
		}
		page, size = append(page, r), size+read+n
	}
	return page, nil, nil
}
