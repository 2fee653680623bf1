package store

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/gcfarm/gcfarm/store/internal/layout"
	"github.com/gcfarm/gcfarm/store/internal/pages"
)

// A flaw is one piece of damage.
type flaw struct {
	// sweep is the number of the one sweep that it concerns, or 0.
	sweep uint64
	// inPage says that bbolt itself could not read past it.
	inPage bool
	what   string
	// id is the sweep's, if that has been looked up.
	id string
}

func (f *flaw) Error() string {
	if f.sweep == 0 {
		return f.what
	}
	return fmt.Sprintf("in sweep %s, %s", cmp.Or(f.id, fmt.Sprint("number ", f.sweep)), f.what)
}

// A reading goes through a file's values, and tells the sound from the damaged. It
// is behind every check and every copy, and holds one value in memory at a time.
type reading struct {
	file   *pages.File
	format int
	// skip, if set, leaves a table or a whole sweep out, and unread only its values.
	skip, unread func(layout.Place) bool
	// sound, if set, gets each good value's content, in the current format.
	sound func(at layout.Place, key, content []byte) error
	// unsound, if set, gets a value that is not, in place of flawed.
	unsound func(at layout.Place, key, value []byte) error
	// flawed, if set, returns nil to read on. Otherwise the first flaw is the error.
	flawed func(*flaw) error

	// avoid is pages.Walk.Avoid.
	avoid []uint64

	walk    pages.Walk
	damaged bool
}

func (r *reading) report(f *flaw) error {
	if r.damaged = true; r.flawed != nil {
		return r.flawed(f)
	}
	index := reading{
		file: r.file, format: r.format, flawed: func(*flaw) error { return nil },
		skip: func(at layout.Place) bool { return at.Table != layout.IDs },
		sound: func(at layout.Place, id, number []byte) error {
			if at.Table == layout.IDs && binary.BigEndian.Uint64(number) == f.sweep {
				f.id = string(id)
			}
			return nil
		},
	}
	_ = index.run(context.Background()) // the number will do
	return f
}

func (r *reading) run(ctx context.Context) error {
	r.walk = pages.Walk{
		File: r.file, Avoid: r.avoid,
		Enter: func(path []string) (bool, error) {
			at := layout.PlaceOf(path)
			switch {
			case len(path) == 1 && (path[0] == layout.BucketData || path[0] == layout.BucketMeta):
			case r.skip != nil && r.skip(at):
				return false, nil
			case at.Table == 0:
				return true, r.report(&flaw{sweep: layout.PlaceOf(path[:len(path)-1]).Sweep, inPage: true, what: fmt.Sprintf("a bucket has the unknown name %.40q", path[len(path)-1])})
			}
			return true, nil
		},
		Value: func(path []string, v pages.Value) error {
			if err := ctx.Err(); err != nil || len(path) == 1 && path[0] == layout.BucketMeta {
				return err
			}
			return r.value(layout.PlaceOf(path), v)
		},
		Damage: func(path []string, err error) error {
			return r.report(&flaw{sweep: layout.PlaceOf(path).Sweep, inPage: true, what: err.Error()})
		},
	}
	return r.walk.Run()
}

// all is run for a file that nothing writes to, whose free pages are checked too.
func (r *reading) all(ctx context.Context) (accounted bool, err error) {
	if r.file.Flaw != nil {
		err = r.report(&flaw{what: r.file.Flaw.Error()})
	}
	if err == nil {
		err = r.run(ctx)
	}
	if err != nil {
		return false, err
	}
	if err := r.walk.Account(r.damaged); err != nil {
		return false, r.report(&flaw{what: err.Error()})
	}
	return true, nil
}

func (r *reading) value(at layout.Place, v pages.Value) error {
	if r.unread != nil && r.unread(at) {
		return nil
	}
	value, err := v.Read()
	if err != nil {
		return err
	}
	content, home, sound := value, at, wellFormed(at.Table, v.Key, value, r.format)
	if r.format >= firstSealedFormat {
		content, home, sound = layout.Unseal(v.Key, value)
	}
	owner := at.Sweep
	if at.Table == layout.Sweeps && len(v.Key) == 8 {
		owner = binary.BigEndian.Uint64(v.Key)
	}
	switch {
	case at.Table == 0 && !sound:
		return r.report(&flaw{sweep: owner, inPage: true, what: fmt.Sprintf("the entry %.40q belongs to no table", v.Key)})
	case !sound && r.unsound != nil:
		return r.unsound(at, v.Key, value)
	case !sound && at.Table == layout.Sweeps:
		return r.report(&flaw{sweep: owner, what: "its status is damaged"})
	case !sound:
		// Among a sweep's files, it may be a bucket that has lost its flag.
		return r.report(&flaw{sweep: owner, inPage: at.Table == layout.Files && !isFile(v.Key), what: at.Table.Describe(v.Key) + " is damaged"})
	case home != at:
		if err := r.report(&flaw{sweep: owner, inPage: true, what: "a value lies in the wrong bucket"}); err != nil {
			return err
		}
	}
	if r.sound == nil {
		return nil
	}
	for _, step := range upgradesFrom(r.format) {
		content = step(home.Table, content)
	}
	return r.sound(home, v.Key, content)
}

func isFile(key []byte) bool {
	return string(key) == layout.KeySource || string(key) == layout.KeyDefinition
}

// wellFormed is all that can be checked of a value that has no checksum.
func wellFormed(table layout.Table, key, value []byte, format int) bool {
	switch {
	case format >= firstSealedFormat || table == 0:
		return false
	case table == layout.Files:
		return isFile(key)
	case table == layout.IDs:
		return len(value) == 8
	case table == layout.Sweeps || table >= layout.Briefs && table <= layout.Details:
		return len(key) == 8 && json.Valid(value)
	}
	return !table.HoldsJSON() || json.Valid(value)
}

// formatOf returns 0 for a bbolt file that holds nothing yet.
func formatOf(file *pages.File) (format int, err error) {
	empty := true
	var flawed error
	walk := pages.Walk{
		File: file,
		Enter: func(path []string) (bool, error) {
			empty = false
			return len(path) == 1 && path[0] == layout.BucketMeta, nil
		},
		Value: func(path []string, v pages.Value) error {
			if empty = false; len(path) == 0 || string(v.Key) != layout.KeyFormat {
				return nil
			}
			text, err := v.Read()
			format, _ = strconv.Atoi(string(text)) // anything else is no format
			return err
		},
		Damage: func(_ []string, err error) error {
			flawed = errors.Join(flawed, err)
			return nil
		},
	}
	switch err := walk.Run(); {
	case err != nil:
		return 0, err
	case file.Flaw != nil:
		return format, &flaw{what: file.Flaw.Error()}
	case flawed != nil:
		return format, &flaw{what: flawed.Error()}
	case format < 1 && !empty:
		return 0, &flaw{what: "it has no format version"}
	}
	return format, nil
}
