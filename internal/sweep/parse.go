package sweep

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/catalog"
)

// Parse reads a sweep file in YAML or JSON and checks it against a catalog.
// The file's name appears only in errors, each of which is an *Error.
func Parse(file string, data []byte, known catalog.Catalog) (*Sweep, error) {
	p := parser{
		catalog: known,
		options: sweptSettings{},
		params:  sweptSettings{},
		sweep: &Sweep{
			CPUs:    []int{1},
			Repeats: Repeats{Min: DefaultRepeats, Max: DefaultRepeats},
			Warmup:  DefaultWarmup,
			Timeout: DefaultTimeout,
		},
	}
	err := p.parse(data)
	if err == nil {
		return p.sweep, nil
	}
	problem, ok := errors.AsType[*Error](err)
	if !ok {
		problem = &Error{Message: err.Error()}
	}
	problem.File = file
	return nil, problem
}

type parser struct {
	catalog catalog.Catalog
	sweep   *Sweep
	// options and params remember what the entries set, for checking exclude.
	options, params sweptSettings
}

func (p *parser) parse(data []byte) error {
	root, err := readDocument(data)
	if err != nil {
		return err
	}
	if root.kind != mapping {
		return root.errorf("a sweep file is a mapping with the keys collectors and workloads")
	}
	s := p.sweep
	err = root.fields("key", []field{
		{"name", p.name},
		{"labels", p.labels},
		{"collectors", entries("collectors", p.collector)},
		{"workloads", entries("workloads", p.workload)},
		{"heaps", into(&s.Heaps, "heaps", ParseHeap)},
		{"cpus", into(&s.CPUs, "cpus", ParseCPUs)},
		{"hardware", into(&s.Hardware, "hardware", spelledAs(p.catalog.Hardware))},
		{"builds", into(&s.Builds, "builds", spelledAs(p.catalog.Builds))},
		{"exclude", p.exclusions},
		{"repeats", p.repeats},
		{"warmup", set(&s.Warmup, "warmup", ParseWarmup)},
		{"timeout", set(&s.Timeout, "timeout", ParseTimeout)},
		{"verify", set(&s.Verify, "verify", parseVerify)},
		{"artifacts", p.artifacts},
	})
	switch {
	case err != nil:
		return err
	case len(s.Collectors) == 0:
		return &Error{Field: "collectors", Message: "collectors is missing; 'gcfarm list' shows the choices"}
	case len(s.Workloads) == 0:
		return &Error{Field: "workloads", Message: "workloads is missing; 'gcfarm list' shows the choices"}
	}
	return s.checkSize(s.Hardware)
}

func (p *parser) name(n *node) (err error) {
	if n.kind != null {
		p.sweep.Name, err = single(n, "name", parseText)
	}
	return err
}

func (p *parser) labels(n *node) error {
	if n.kind != mapping && n.kind != null {
		return errors.New("labels is a mapping, as in {commit: 1a2b3c}")
	}
	for _, label := range n.pairs {
		key, err := single(label.key, "a label's name", spelledAs(nil))
		if err != nil {
			return err
		}
		if p.sweep.Labels == nil {
			p.sweep.Labels = map[string]string{}
		}
		if p.sweep.Labels[key], err = single(label.value, "label "+key, parseText); err != nil {
			return err
		}
	}
	return nil
}

// entries reads a list whose items are names, or mappings with a name.
func entries(what string, read func(entry *node) error) func(*node) error {
	return func(n *node) error {
		if len(n.asList()) == 0 {
			return fmt.Errorf("%s is empty; 'gcfarm list' shows the choices", what)
		}
		for _, item := range n.asList() {
			if item.kind != mapping {
				item = &node{kind: mapping, line: item.line, column: item.column, pairs: []pair{{&node{text: "name"}, item}}}
			}
			if err := read(item); err != nil {
				return item.wrap(err)
			}
		}
		return nil
	}
}

var errNoName = errors.New("this entry has no name; write it as {name: NAME, ...}")

func (p *parser) collector(n *node) error {
	var found catalog.Collector
	var entry Collector
	err := n.fields("key of a collector", []field{
		{"name", set(&found, "a collector's name", p.catalog.Collector)},
		{"options", func(n *node) (err error) {
			if found.Name == "" {
				return errNoName
			}
			entry.Options, err = settings(n, "options", found.Option, p.options)
			return err
		}},
		{"runtime", func(n *node) error {
			if found.Name != "" && catalog.KindOf(found.Name) == catalog.Engine {
				return fmt.Errorf("%s is a collector of the engine, so it takes no runtime", found.Name)
			}
			return into(&entry.Runtimes, "runtime", spelledAs(p.catalog.Runtimes))(n)
		}},
	})
	if entry.Name = found.Name; err == nil && entry.Name == "" {
		return errNoName
	}
	if !slices.ContainsFunc(p.sweep.Collectors, func(c Collector) bool {
		return c.Name == entry.Name && c.Options.equal(entry.Options) && slices.Equal(c.Runtimes, entry.Runtimes)
	}) {
		p.sweep.Collectors = append(p.sweep.Collectors, entry)
	}
	return err
}

func (p *parser) workload(n *node) error {
	var found catalog.Workload
	var params Axes
	err := n.fields("key of a workload", []field{
		{"name", set(&found, "a workload's name", p.catalog.Workload)},
		{"params", func(n *node) (err error) {
			if found.Name == "" {
				return errNoName
			}
			params, err = settings(n, "params", found.Param, p.params)
			return err
		}},
	})
	if err == nil && found.Name == "" {
		return errNoName
	}
	if !slices.ContainsFunc(p.sweep.Workloads, func(w Workload) bool { return w.Name == found.Name && w.Params.equal(params) }) {
		p.sweep.Workloads = append(p.sweep.Workloads,
			Workload{Name: found.Name, Params: params, DefaultHeap: found.DefaultHeap, Kinds: found.Kinds})
	}
	return err
}

// settings reads options or parameters, and notes them in swept.
func settings(n *node, what string, find func(string) (gcengine.Option, error), swept sweptSettings) (Axes, error) {
	if n.kind != mapping && n.kind != null {
		return nil, fmt.Errorf("%s is a mapping from names to values, as in {size: [4000, 8000]}", what)
	}
	var axes Axes
	for _, setting := range n.pairs {
		option, err := find(setting.key.text)
		if err != nil {
			return nil, setting.key.wrap(err)
		}
		values, err := axis(setting.value, option.Name, normalizer(option))
		if err != nil {
			return nil, err
		}
		if axes == nil {
			axes = Axes{}
		}
		axes[option.Name] = values
		swept[option.Name] = append(swept[option.Name], sweptSetting{option, values})
	}
	return axes, nil
}

func (a Axes) equal(b Axes) bool { return maps.EqualFunc(a, b, slices.Equal) }

func (p *parser) repeats(n *node) error {
	r := &p.sweep.Repeats
	if n.kind != mapping {
		err := set(&r.Min, "repeats", wholeNumber("repeats", 1, MaxTrials))(n)
		r.Max = r.Min
		return err
	}
	*r = Repeats{Precision: 0.02}
	err := n.fields("key of repeats", []field{
		{"min", set(&r.Min, "min", wholeNumber("min", 1, MaxTrials))},
		{"max", set(&r.Max, "max", wholeNumber("max", 1, MaxTrials))},
		{"precision", set(&r.Precision, "precision", parsePrecision)},
	})
	if r.Max == 0 {
		r.Max = max(r.Min, 30)
	}
	if r.Min == 0 {
		r.Min = min(r.Max, 6) // the fewest that give a median its interval
	}
	if r.Min == r.Max {
		r.Precision = 0
	}
	if err == nil && r.Min > r.Max {
		return fmt.Errorf("repeats: min %d is above max %d", r.Min, r.Max)
	}
	return err
}

func (p *parser) artifacts(n *node) error {
	if len(n.asList()) == 0 {
		return nil // not an axis: none is a fine answer
	}
	return into(&p.sweep.Artifacts, "artifacts", parseArtifact)(n)
}
