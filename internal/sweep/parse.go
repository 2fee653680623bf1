package sweep

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/yamlfile"
	"github.com/gcfarm/gcfarm/store/trial"
)

// Parse reads a sweep file in YAML or JSON and checks it against a catalog.
// The file's name appears only in errors, each of which is a *yamlfile.Error.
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
	problem := yamlfile.In(file, err)
	if file == "" && problem.Line > 0 {
		problem.File = Unnamed
	}
	return nil, problem
}

type parser struct {
	catalog catalog.Catalog
	sweep   *Sweep
	// options and params remember what the entries set, for checking exclude.
	options, params sweptSettings
	baselineAxis    trial.Axis
	// deciding is the value of repeats if it has decide, which is checked last.
	deciding *yamlfile.Node
}

func (p *parser) parse(data []byte) error {
	root, err := yamlfile.Parse(data, yamlfile.Limits{Marks: 10_000, ValueBytes: 4096})
	switch {
	case err != nil:
		return err
	case root.IsNull():
		return errors.New("the file is empty; a sweep needs at least collectors and workloads")
	case !root.IsMapping():
		return root.Errorf("a sweep file is a mapping with the keys collectors and workloads")
	}
	s := p.sweep
	err = root.Fields("key",
		yamlfile.One("name", &s.Name, yamlfile.AsIs).OrBlank(),
		yamlfile.Key("labels", p.labels),
		entries("collectors", p.collector),
		entries("workloads", p.workload),
		axisKey("heaps", &s.Heaps, ParseHeap),
		axisKey("cpus", &s.CPUs, ParseCPUs),
		axisKey("hardware", &s.Hardware, spelledOnce(p.catalog.Hardware)),
		axisKey("builds", &s.Builds, spelledOnce(p.catalog.Builds)),
		yamlfile.Key("exclude", p.exclusions),
		yamlfile.Key("repeats", p.repeats),
		yamlfile.Key("baseline", p.baseline).OrBlank(),
		yamlfile.One("warmup", &s.Warmup, ParseWarmup),
		yamlfile.One("timeout", &s.Timeout, ParseTimeout),
		yamlfile.One("verify", &s.Verify, parseVerify),
		axisKey("artifacts", &s.Artifacts, p.artifact).OrBlank(),
	)
	switch {
	case err != nil:
		return err
	case len(s.Collectors) == 0:
		return &yamlfile.Error{Path: []string{"collectors"}, Message: "collectors is missing; 'gcfarm list' shows the choices"}
	case len(s.Workloads) == 0:
		return &yamlfile.Error{Path: []string{"workloads"}, Message: "workloads is missing; 'gcfarm list' shows the choices"}
	}
	p.trustUnknownBuilds()
	if err := s.checkSize(s.Hardware); err != nil || p.deciding == nil {
		return err
	}
	return p.deciding.Wrap(p.checkDecide(), "repeats")
}

// trustUnknownBuilds assumes that a build which no worker has announced yet will
// have the workloads that other builds define.
func (p *parser) trustUnknownBuilds() {
	for i := range p.sweep.Workloads {
		for _, build := range p.sweep.Builds {
			if w := &p.sweep.Workloads[i]; w.Builds != nil && !slices.Contains(p.catalog.Builds, build) {
				w.Builds = append(w.Builds, build)
			}
		}
	}
}

func (p *parser) labels(n *yamlfile.Node) error {
	return n.Each(spelledAs(nil), func(name string, value *yamlfile.Node) (err error) {
		if p.sweep.Labels == nil {
			p.sweep.Labels = map[string]string{}
		}
		p.sweep.Labels[name], err = yamlfile.Single(value, "label "+name, yamlfile.AsIs)
		return err
	})
}

// entries returns a field whose items are names, or mappings with a name.
func entries(key string, read func(entry *yamlfile.Node) error) yamlfile.Field {
	return yamlfile.Key(key, func(n *yamlfile.Node) error {
		if len(n.List()) == 0 {
			return fmt.Errorf("%s is empty; 'gcfarm list' shows the choices", key)
		}
		for _, item := range n.List() {
			if !item.IsMapping() {
				item = item.Under("name")
			}
			if err := read(item); err != nil {
				return err
			}
		}
		return nil
	})
}

func (p *parser) collector(n *yamlfile.Node) error {
	var found catalog.Collector
	var entry Collector
	err := n.Fields("key of a collector",
		yamlfile.One("name", &found, p.catalog.Collector).Required(),
		settings("options", &entry.Options, p.options, func(name string) (gcengine.Option, error) { return found.Option(name) }), //nolint:gocritic // found is not yet set
		axisKey("runtime", &entry.Runtimes, func(text string) (string, error) {
			if catalog.KindOf(found.Name) == catalog.Engine {
				return "", fmt.Errorf("%s is a collector of the engine, so it takes no runtime", found.Name)
			}
			return spelledAs(p.catalog.Runtimes)(text)
		}),
		axisKey("heaps", &entry.Heaps, ParseHeap),
		axisKey("cpus", &entry.CPUs, ParseCPUs),
	)
	entry.Name = found.Name
	if !slices.ContainsFunc(p.sweep.Collectors, func(c Collector) bool {
		return c.Name == entry.Name && c.Options.equal(entry.Options) && slices.Equal(c.Runtimes, entry.Runtimes) &&
			slices.Equal(c.Heaps, entry.Heaps) && slices.Equal(c.CPUs, entry.CPUs)
	}) {
		p.sweep.Collectors = append(p.sweep.Collectors, entry)
	}
	return n.Wrap(err, found.Name)
}

func (p *parser) workload(n *yamlfile.Node) error {
	var found catalog.Workload
	var params Axes
	var minHeap int64
	err := n.Fields("key of a workload",
		yamlfile.One("name", &found, p.catalog.Workload).Required(),
		yamlfile.One("min_heap", &minHeap, parseMinHeap),
		settings("params", &params, p.params, func(name string) (gcengine.Option, error) { return found.Param(name) }), //nolint:gocritic // found is not yet set
	)
	if !slices.ContainsFunc(p.sweep.Workloads, func(w Workload) bool { return w.Name == found.Name && w.Params.equal(params) }) {
		p.sweep.Workloads = append(p.sweep.Workloads,
			Workload{Name: found.Name, Params: params, DefaultHeap: found.DefaultHeap, MinHeap: minHeap, Kinds: found.Kinds, Builds: slices.Clone(found.Builds)})
	}
	return n.Wrap(err, found.Name)
}

// settings returns the field of options or parameters, which notes them in swept.
func settings(key string, target *Axes, swept sweptSettings, find func(string) (gcengine.Option, error)) yamlfile.Field {
	spell := func(text string) (string, error) {
		option, err := find(text)
		return option.Name, err
	}
	return yamlfile.Key(key, func(n *yamlfile.Node) error {
		if !n.IsMapping() {
			return fmt.Errorf("%s is a mapping from names to values, as in {size: [4000, 8000]}", key)
		}
		*target = Axes{}
		return n.Each(spell, func(name string, value *yamlfile.Node) error {
			option, _ := find(name) // spell has found it
			values, err := axis(value, name, normalizer(option))
			(*target)[name] = values
			swept[name] = append(swept[name], sweptSetting{option, values})
			return err
		})
	}).OrBlank()
}

// axis reads one or more values, and keeps the first of any that are equal.
func axis[T comparable](n *yamlfile.Node, what string, parse func(string) (T, error)) ([]T, error) {
	var values []T
	seen := map[T]bool{}
	for _, item := range n.List() {
		value, err := yamlfile.Single(item, what, parse)
		if err != nil {
			return nil, err
		}
		if !seen[value] {
			seen[value] = true
			values = append(values, value)
		}
	}
	if len(values) == 0 {
		return nil, n.Errorf("%s is empty; give it a value, or leave it out", what)
	}
	return values, nil
}

// axisKey returns a field that is an axis.
func axisKey[T comparable](key string, target *[]T, parse func(string) (T, error)) yamlfile.Field {
	return yamlfile.Key(key, func(n *yamlfile.Node) (err error) {
		*target, err = axis(n, key, parse)
		return err
	})
}

func (a Axes) equal(b Axes) bool { return maps.EqualFunc(a, b, slices.Equal) }

func (p *parser) repeats(n *yamlfile.Node) error {
	r := &p.sweep.Repeats
	if !n.IsMapping() {
		count, err := yamlfile.Single(n, "repeats", wholeNumber("repeats", 1, MaxTrials))
		*r = Repeats{Min: count, Max: count}
		return err
	}
	*r = Repeats{}
	err := n.Fields("key of repeats",
		yamlfile.One("min", &r.Min, wholeNumber("min", 1, MaxTrials)),
		yamlfile.One("max", &r.Max, wholeNumber("max", 1, MaxTrials)),
		yamlfile.One("precision", &r.Precision, percentage("precision")),
		yamlfile.One("decide", &r.Decide, percentage("decide")),
	)
	most := 30
	if r.Decide > 0 {
		most = 150
	}
	r.Max = cmp.Or(r.Max, max(r.Min, most))
	r.Min = cmp.Or(r.Min, min(r.Max, 6)) // the fewest that give a median its interval
	switch {
	case err != nil:
		return err
	case r.Min > r.Max:
		return fmt.Errorf("repeats: min %d is above max %d", r.Min, r.Max)
	case r.Decide > 0:
		p.deciding = n
	case r.Min == r.Max:
		r.Precision = 0
	default:
		r.Precision = cmp.Or(r.Precision, 0.02)
	}
	return nil
}
