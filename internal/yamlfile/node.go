package yamlfile

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/gcfarm/gcfarm/internal/catalog"
)

// Node is a value of the file with its place. A scalar stays the text that was
// written until its key says what it means: a commit 0123456 is no number, and
// quoting a number changes nothing.
type Node yaml.Node

// IsNull reports whether the value is left out, or written as null.
func (n *Node) IsNull() bool { return n.Kind == 0 || n.Tag == "!!null" }

// IsMapping reports whether the value has keys.
func (n *Node) IsMapping() bool { return n.Kind == yaml.MappingNode }

// IsList reports whether the value is written as a list.
func (n *Node) IsList() bool { return n.Kind == yaml.SequenceNode }

// List returns the items of a list. A single value stands for a list of one.
func (n *Node) List() []*Node {
	if !n.IsList() && !n.IsNull() {
		return []*Node{n}
	}
	items := make([]*Node, len(n.Content))
	for i, item := range n.Content {
		items[i] = (*Node)(item)
	}
	return items
}

// Under returns the mapping {key: n}.
func (n *Node) Under(key string) *Node {
	return &Node{Kind: yaml.MappingNode, Line: n.Line, Column: n.Column, Content: []*yaml.Node{{Value: key}, (*yaml.Node)(n)}}
}

// Text returns a scalar exactly as it was written; what names it in an error.
func (n *Node) Text(what string) (string, error) {
	if n.IsList() || n.IsMapping() {
		return "", n.Errorf(`%s takes a plain value here, not a list or a mapping; quote one that holds braces, as in "{a}"`, what)
	}
	return n.Value, nil
}

// AsIs is the parser of a value that may be any text.
func AsIs(text string) (string, error) { return text, nil }

// Single parses a scalar that must have a value, without the space around it.
func Single[T any](n *Node, what string, parse func(string) (T, error)) (value T, err error) {
	text, err := n.Text(what)
	if n.IsNull() {
		err = n.Errorf("%s has no value", what)
	}
	if err == nil {
		value, err = parse(strings.TrimSpace(text))
	}
	return value, n.Wrap(err)
}

// Each reads a mapping whose keys the user chooses, in the order of their
// names. spell checks a key and returns its name; two of one name are refused.
func (n *Node) Each(spell func(key string) (string, error), read func(name string, value *Node) error) error {
	values, err := n.values(spell)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if err := read(name, values[name]); err != nil {
			return values[name].Wrap(err, name)
		}
	}
	return nil
}

// values returns a mapping's values by name, with those that << merges in.
func (n *Node) values(spell func(string) (string, error)) (map[string]*Node, error) {
	if !n.IsMapping() && !n.IsNull() {
		return nil, n.Errorf("expected a mapping here, as in {key: value}")
	}
	values, lines := map[string]*Node{}, map[string]int{}
	var bases []*Node
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := (*Node)(pair[0]), (*Node)(pair[1])
		if key.Tag == "!!merge" {
			bases = append(bases, value.List()...)
			continue
		}
		// To YAML, {min:6} is a key without a value, which nobody means.
		text, rest, joined := strings.Cut(key.Value, ":")
		switch {
		case !joined || key.Style != 0 || !value.IsNull() || n.Style&yaml.FlowStyle == 0:
			text = key.Value
		case strings.ContainsAny(rest, `"'*&`):
			return nil, key.Errorf("put a space after %q", text+":")
		default:
			value = &Node{Kind: yaml.ScalarNode, Value: rest, Line: key.Line, Column: key.Column + len(text) + 1}
		}
		name, err := spell(strings.TrimSpace(text))
		if err != nil {
			return nil, key.Wrap(err)
		}
		if values[name] != nil {
			return nil, key.Errorf("duplicate key %q; it is also on line %d", text, lines[name])
		}
		if value.IsNull() {
			value = &Node{Line: key.Line, Column: key.Column}
		}
		values[name], lines[name] = value, key.Line
	}
	for _, base := range bases {
		merged, err := base.values(spell)
		if err != nil {
			return nil, err
		}
		maps.Copy(merged, values)
		values = merged
	}
	return values, nil
}

// Field is a key that a mapping may have, and the reader of its value.
type Field struct {
	name     string
	read     func(*Node) error
	required bool
}

// Key returns a field with a reader of its own.
func Key(name string, read func(*Node) error) Field { return Field{name: name, read: read} }

// One returns a field that is one value.
func One[T any](name string, target *T, parse func(string) (T, error)) Field {
	return Key(name, func(n *Node) (err error) {
		*target, err = Single(n, name, parse)
		return err
	})
}

// OrBlank lets the key stand without a value, which is the same as leaving it out.
func (f Field) OrBlank() Field {
	return Key(f.name, func(n *Node) error {
		if n.Value == "" && len(n.Content) == 0 {
			return nil
		}
		return f.read(n)
	})
}

// Required refuses a mapping without the key.
func (f Field) Required() Field { return Field{f.name, f.read, true} }

// Fields reads a mapping whose keys are fixed, and may be in any letter case.
// It goes in the order of the fields, not of the file, so that one field can
// depend on an earlier one. what names an unknown key in its error.
func (n *Node) Fields(what string, fields ...Field) error {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.name
	}
	values, err := n.values(func(key string) (string, error) { return catalog.Match(what, key, names) })
	if err != nil {
		return err
	}
	for _, f := range fields {
		if value := values[f.name]; value != nil {
			if err := f.read(value); err != nil {
				return value.Wrap(err, f.name)
			}
		} else if f.required {
			return n.Errorf("this entry has no %s", f.name)
		}
	}
	return nil
}
