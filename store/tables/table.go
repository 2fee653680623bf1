package tables

import (
	"encoding/binary"
	"encoding/json"
	"fmt"

	bolt "go.etcd.io/bbolt"

	"github.com/gcfarm/gcfarm/store/internal/layout"
)

// A table is a bucket whose values are sealed as they are written, and verified as
// they are read.
type table struct {
	tx    *Tx
	place layout.Place
	*bolt.Bucket
}

// root returns a table of the whole store, all of which are there once it is open.
func (t *Tx) root(name layout.Table) table {
	t.at = layout.Place{Table: name}
	return table{t, t.at, t.at.Bucket(t.tx)}
}

// part returns one of a sweep's own tables.
func (t *Tx) part(sweep string, name layout.Table) (table, error) {
	number, known := t.numbers[sweep]
	if !known {
		key, err := t.root(layout.IDs).get([]byte(sweep))
		if err != nil {
			return table{}, err
		}
		if key == nil {
			return table{}, fmt.Errorf("sweep %q %w", sweep, ErrNotFound)
		}
		number = binary.BigEndian.Uint64(key)
		t.numbers[sweep] = number
	}
	t.at = layout.Place{Sweep: number, Table: name}
	b := t.opened[t.at]
	if b == nil {
		if what := t.db.damageOf(number); what != "" {
			return table{}, &SweepDamage{sweep, what}
		}
		if b = t.at.Bucket(t.tx); b == nil {
			return table{}, t.damaged(layout.Place{Sweep: number}, fmt.Sprintf("its %v are missing", name))
		}
		if t.opened[t.at] = b; t.tx.Writable() {
			t.db.written[number] = true
		}
	}
	return table{t, t.at, b}, nil
}

// unseal returns a value's content, which is valid until the transaction ends.
func (b table) unseal(key, value []byte) ([]byte, error) {
	content, place, sound := layout.Unseal(key, value)
	if !sound || place != b.place {
		return nil, b.tx.damaged(b.place, b.place.Table.Describe(key)+" fails its checksum")
	}
	return content, nil
}

// get returns nil if there is no such key.
func (b table) get(key []byte) ([]byte, error) {
	if value := b.Get(key); value != nil {
		return b.unseal(key, value)
	}
	// A flipped bit in a key hides its value, and then the search ends beside it.
	c := b.Cursor()
	next, nextValue := c.Seek(key)
	previous, previousValue := c.Prev()
	for _, beside := range [][2][]byte{{next, nextValue}, {previous, previousValue}} {
		if beside[1] != nil {
			if _, err := b.unseal(beside[0], beside[1]); err != nil {
				return nil, err
			}
		}
	}
	return nil, nil
}

func (b table) put(key, content []byte) error { return b.Put(key, b.place.Seal(key, content)) }

// each calls fn, which must not write to the table, with every key and content in order.
func (b table) each(fn func(key, content []byte) error) error {
	return b.ForEach(func(key, value []byte) error {
		content, err := b.unseal(key, value)
		if err == nil {
			err = fn(key, content)
		}
		b.tx.at = b.place
		return err
	})
}

// deleteIf removes the values whose content meets a condition.
func (b table) deleteIf(condition func(content []byte) bool) error {
	var keys []string
	err := b.each(func(key, content []byte) error {
		if condition(content) {
			keys = append(keys, string(key))
		}
		return nil
	})
	for i := 0; i < len(keys) && err == nil; i++ {
		err = b.Delete([]byte(keys[i]))
	}
	return err
}

func put[T any](b table, key []byte, value *T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return b.put(key, data)
}

func decode[T any](b table, content []byte, into *T) error {
	if err := json.Unmarshal(content, into); err != nil {
		return b.tx.damaged(b.place, fmt.Sprintf("one of its %v is unreadable: %v", b.place.Table, err))
	}
	return nil
}

// load decodes the value of a key, and reports whether there is one.
func load[T any](b table, key []byte, into *T) (bool, error) {
	content, err := b.get(key)
	if content == nil {
		return false, err
	}
	return true, decode(b, content, into)
}

// all decodes every value of one of a sweep's tables, in the order of the keys.
func all[T any](t *Tx, sweep string, name layout.Table) ([]T, error) {
	b, err := t.part(sweep, name)
	if err != nil {
		return nil, err
	}
	var values []T
	err = b.each(func(_, content []byte) error {
		values = append(values, *new(T))
		return decode(b, content, &values[len(values)-1])
	})
	return values, err
}
