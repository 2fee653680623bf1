package sweep

import (
	"errors"
	"fmt"

	"github.com/gcfarm/gcfarm/internal/catalog"
)

type nodeKind int

const (
	scalar nodeKind = iota
	null
	list
	mapping
)

// node is a value of the file with its position. Scalars stay text until their
// key says what they mean, so quoting a number changes nothing.
type node struct {
	kind         nodeKind
	line, column int
	text         string
	items        []*node
	pairs        []pair
	descendants  int
}

type pair struct{ key, value *node }

func (n *node) errorf(format string, args ...any) error {
	return &Error{Line: n.line, Column: n.column, Message: fmt.Sprintf(format, args...)}
}

// wrap places an error at n, unless it has a place already.
func (n *node) wrap(err error) error {
	if _, placed := errors.AsType[*Error](err); placed || err == nil {
		return err
	}
	return n.errorf("%s", err)
}

// asList lets a single value stand for a list of one.
func (n *node) asList() []*node {
	switch n.kind {
	case null:
		return nil
	case list:
		return n.items
	}
	return []*node{n}
}

// field is a key that a mapping may have, and the reader of its value.
type field struct {
	name string
	read func(*node) error
}

// fields reads a mapping in the order of the fields, not of the file, so that
// one field can depend on an earlier one.
func (n *node) fields(what string, fields []field) error {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.name
	}
	values := map[string]*node{}
	for _, p := range n.pairs {
		name, err := catalog.Match(what, p.key.text, names)
		if err != nil {
			return p.key.wrap(err)
		}
		values[name] = p.value
	}
	for _, f := range fields {
		if value := values[f.name]; value != nil {
			if err := value.wrap(f.read(value)); err != nil {
				// The outermost mapping writes last, which leaves the top-level key.
				placed, _ := errors.AsType[*Error](err)
				placed.Field = f.name
				return placed
			}
		}
	}
	return nil
}

// single reads one value.
func single[T any](n *node, what string, parse func(string) (T, error)) (T, error) {
	var none T
	switch n.kind {
	case null:
		return none, n.errorf("%s has no value", what)
	case list, mapping:
		return none, n.errorf("%s takes a plain value here, not a list or a mapping", what)
	}
	value, err := parse(n.text)
	return value, n.wrap(err)
}

// axis reads one or more values, and keeps the first of any that are equal.
func axis[T comparable](n *node, what string, parse func(string) (T, error)) ([]T, error) {
	var values []T
	seen := map[T]bool{}
	for _, item := range n.asList() {
		value, err := single(item, what, parse)
		if err != nil {
			return nil, err
		}
		if !seen[value] {
			seen[value] = true
			values = append(values, value)
		}
	}
	if len(values) == 0 {
		return nil, n.errorf("%s is empty; give it a value, or leave it out", what)
	}
	return values, nil
}

// into returns the reader of a field that is an axis.
func into[T comparable](target *[]T, what string, parse func(string) (T, error)) func(*node) error {
	return func(n *node) (err error) {
		*target, err = axis(n, what, parse)
		return err
	}
}

// set returns the reader of a field that is one value.
func set[T any](target *T, what string, parse func(string) (T, error)) func(*node) error {
	return func(n *node) (err error) {
		*target, err = single(n, what, parse)
		return err
	}
}
