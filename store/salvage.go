package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/gcfarm/gcfarm/store/internal/layout"
	"github.com/gcfarm/gcfarm/store/internal/pages"
	"github.com/gcfarm/gcfarm/store/tables"
)

// Salvage makes a new store at to of all that is sound in the file at from, which
// it leaves as it is. It returns the number of sweeps, and a line for each piece of
// damage and each loss. It is not promised.
func Salvage(ctx context.Context, from, to string) (sweeps int, findings []string, err error) {
	f, err := lock(from, os.O_RDONLY)
	if err != nil {
		return 0, nil, err
	}
	defer f.Close()
	r, err := salvageable(f)
	if err != nil {
		return 0, nil, fmt.Errorf("nothing of %s can be salvaged: %w", from, err)
	}
	d, err := newDraft(to)
	if err != nil {
		return 0, nil, err
	}
	if sweeps, findings, err = salvage(ctx, r, d); err == nil {
		_, err = d.finish()
	}
	if err == nil {
		err = d.install(to)
	}
	if err != nil {
		d.discard()
		return 0, nil, tables.SpaceError(err)
	}
	return sweeps, findings, d.file.Close()
}

// salvageable trusts the values' seals over the format's number, which may be the
// very thing that is damaged.
func salvageable(f *os.File) (*reading, error) {
	file, err := pagesOf(f)
	if err != nil {
		return nil, err
	}
	format, _ := formatOf(file) // the salvage reports each flaw
	errSealed := errors.New("a value has the current format's seal")
	probe := &reading{
		file: file, format: layout.Format, flawed: func(*flaw) error { return nil },
		sound: func(layout.Place, []byte, []byte) error { return errSealed },
	}
	if format != layout.Format {
		accounted, err := probe.all(context.Background())
		if accounted {
			err = probe.strays(context.Background())
		}
		switch {
		case errors.Is(err, errSealed):
			format = layout.Format
		case err != nil:
			return nil, err
		case format > layout.Format:
			return nil, errNewer(format)
		}
	}
	return &reading{file: file, format: max(format, 1)}, nil
}

// strays finds the sealed values to which damage has cut off the way.
func (r *reading) strays(ctx context.Context) error {
	return r.walk.Strays(func(v pages.Value) error {
		value, err := v.Read()
		if content, home, sound := layout.Unseal(v.Key, value); sound {
			err = r.sound(home, v.Key, content)
		}
		return errors.Join(err, ctx.Err())
	})
}

func salvage(ctx context.Context, r *reading, d *draft) (sweeps int, findings []string, err error) {
	// A page that is both free and in use is the fault of the list of free pages, unless
	// the tree has flaws: then a pointer has gone astray, and leads to deleted values.
	tree := reading{file: r.file, format: r.format, flawed: func(*flaw) error { return nil }}
	if err := tree.run(ctx); err != nil {
		return 0, nil, err
	}
	if tree.damaged {
		r.avoid, _, _ = r.file.Free() // a broken list is reported below
	}
	flaws, seen := map[uint64][]string{}, map[flaw]bool{}
	r.flawed = func(f *flaw) error {
		if !seen[*f] {
			seen[*f], flaws[f.sweep] = true, append(flaws[f.sweep], f.what)
		}
		return nil
	}
	r.sound = func(at layout.Place, key, content []byte) error {
		if at.Table == layout.Keys {
			return nil // mending makes this index anew
		}
		return d.put(at, key, content)
	}
	// Without a sound list of free pages, strays cannot be told from deleted values.
	accounted, err := r.all(ctx)
	if accounted && r.format >= firstSealedFormat {
		err = r.strays(ctx)
	}
	if err = errors.Join(err, d.commit()); err != nil {
		return 0, nil, err
	}
	for _, what := range flaws[0] {
		findings = append(findings, "the store: "+what)
	}
	delete(flaws, 0)

	db := tables.New(d.db)
	var numbers []uint64
	err = db.Update(func(tx *tables.Tx) (err error) {
		numbers, err = tx.Remains()
		return err
	})
	for i := 0; i < len(numbers) && err == nil; i++ {
		err = db.Update(func(tx *tables.Tx) error {
			id, lacks, err := tx.Mend(numbers[i], len(flaws[numbers[i]]) > 0)
			for _, what := range append(flaws[numbers[i]], lacks...) {
				findings = append(findings, "sweep "+id+": "+what)
			}
			delete(flaws, numbers[i])
			return errors.Join(err, ctx.Err())
		})
	}
	for _, number := range slices.Sorted(maps.Keys(flaws)) {
		findings = append(findings, (&flaw{sweep: number, what: flaws[number][0]}).Error())
	}
	if err == nil && len(numbers) == 0 && len(findings) > 0 {
		err = fmt.Errorf("no sweep could be salvaged; %s", findings[0])
	}
	return len(numbers), findings, err
}
