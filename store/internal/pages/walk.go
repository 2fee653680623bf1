package pages

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
)

// maxDepth is far more than the height of any tree, nested buckets included.
const maxDepth = 64

// A Value is a key's value, which is read only if it is wanted.
type Value struct {
	Key  []byte
	node *node
	at   element
}

// Read returns the value's bytes.
func (v Value) Read() ([]byte, error) { return v.node.bytes(v.at.at, v.at.size) }

// A Walk visits a file's buckets in order, and as much as it can reach beyond any
// damage. A path is the names of nested buckets. An error from a function ends the walk.
type Walk struct {
	File *File
	// Avoid holds, in order, pages to which only a damaged pointer can lead.
	Avoid []uint64
	// Enter says whether to visit a bucket.
	Enter  func(path []string) (bool, error)
	Value  func(path []string, v Value) error
	Damage func(path []string, flaw error) error

	// used marks the sound pages that were reached, and the free ones once Account has run.
	used []bool
}

// Run walks from the root.
func (w *Walk) Run() error {
	w.used = make([]bool, w.File.Pages)
	return w.page(nil, w.File.Root, nil, nil, 0)
}

func (w *Walk) damage(path []string, format string, args ...any) error {
	return w.Damage(path, fmt.Errorf(format, args...))
}

// page visits a page whose keys begin with first and lie below limit, unless those are nil.
func (w *Walk) page(path []string, id uint64, first, limit []byte, depth int) error {
	if _, avoided := slices.BinarySearch(w.Avoid, id); avoided || id < firstPage || id >= w.File.Pages || depth > maxDepth {
		return w.damage(path, "it refers to a page %d, which cannot be", id)
	}
	n, err := w.File.node(id)
	if err != nil {
		return err
	}
	if first != nil && (len(n.elements) == 0 || !bytes.Equal(n.elements[0].key, first)) {
		return w.damage(path, "page %d does not begin with the key that leads to it", id)
	}
	n.expect(limit == nil || bytes.Compare(n.elements[len(n.elements)-1].key, limit) < 0, "its keys are out of order")
	if n.flaw != nil {
		if err := w.damage(path, "page %d is broken: %w", id, n.flaw); err != nil {
			return err
		}
	} else if pages := w.used[id : id+n.span]; slices.Contains(pages, true) {
		return w.damage(path, "page %d is used twice", id)
	} else {
		for i := range pages {
			pages[i] = true
		}
	}
	if n.leaf {
		return w.leaf(path, n, depth)
	}
	for i, e := range n.elements {
		below := limit
		if i+1 < len(n.elements) {
			below = n.elements[i+1].key
		}
		if err := w.page(path, e.child, e.key, below, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (w *Walk) leaf(path []string, n *node, depth int) (err error) {
	for _, e := range n.elements {
		if v := (Value{e.key, n, e}); e.bucket {
			err = w.bucket(append(path[:len(path):len(path)], string(e.key)), v, depth+1)
		} else {
			err = w.Value(path, v)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *Walk) bucket(path []string, v Value, depth int) error {
	if enter, err := w.Enter(path); err != nil || !enter {
		return err
	}
	// The flaws of a bucket's value are its parent's, which bbolt rewrites whole.
	parent := path[:len(path)-1]
	if v.at.size < bucketBytes || v.at.size > w.File.PageSize || depth > maxDepth {
		return w.damage(parent, "the bucket %.40q has an impossible size", v.Key)
	}
	value, err := v.Read()
	if err != nil {
		return err
	}
	if root := order.Uint64(value); root != 0 && len(value) == bucketBytes {
		return w.page(path, root, nil, nil, depth)
	}
	n := inline(value[bucketBytes:])
	if n.expect(order.Uint64(value) == 0, "it also names a page"); n.flaw != nil {
		if err := w.damage(path, "the bucket %.40q is broken: %w", v.Key, n.flaw); err != nil || !n.leaf {
			return err
		}
	}
	return w.leaf(path, n, depth)
}

// Account checks, after a Run that entered every bucket, that each page is either
// in use or free. If there was damage, the pages beyond it may be neither.
func (w *Walk) Account(damaged bool) error {
	free, list, err := w.File.Free()
	if err != nil {
		return err
	}
	for _, id := range slices.Concat(free, list) {
		if w.used[id] {
			return fmt.Errorf("page %d is both free and in use", id)
		}
		w.used[id] = true
	}
	if id := slices.Index(w.used[firstPage:], false); id >= 0 && !damaged {
		return fmt.Errorf("page %d is neither free nor in use", firstPage+id)
	}
	return nil
}

// Strays yields, after an Account that passed, whatever looks like a value on the
// pages that are neither free nor reached. The caller must tell which are real.
func (w *Walk) Strays(yield func(Value) error) error {
	var visit func(n *node) error
	visit = func(n *node) (err error) {
		for _, e := range n.elements {
			v := Value{e.key, n, e}
			if err = yield(v); err == nil && e.bucket && n.span > 0 && e.size > bucketBytes && e.size <= w.File.PageSize {
				value, readErr := v.Read()
				err = errors.Join(readErr, visit(inline(value[bucketBytes:])))
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	for id := uint64(firstPage); id < w.File.Pages; id++ {
		if w.used[id] {
			continue
		}
		n, err := w.File.node(id)
		if err == nil && n.leaf {
			err = visit(n)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
