package sweep

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/catalog"
)

const maxExclusions = 100

// Exclusion removes the cells that have one of its values on every axis that
// it names.
type Exclusion struct {
	Collectors []string `json:"collectors,omitempty"`
	Options    Axes     `json:"options,omitempty"`
	Runtimes   []string `json:"runtimes,omitempty"`
	Workloads  []string `json:"workloads,omitempty"`
	Params     Axes     `json:"params,omitempty"`
	Heaps      []Heap   `json:"heaps,omitempty"`
	CPUs       []int    `json:"cpus,omitempty"`
	Hardware   []string `json:"hardware,omitempty"`
	Builds     []string `json:"builds,omitempty"`
}

func (s *Sweep) excludes(c *Cell) bool {
	for i := range s.Exclude {
		e := &s.Exclude[i]
		if covers(e.CPUs, c.CPUs) && covers(e.Heaps, c.Size) &&
			covers(e.Collectors, c.Collector) && covers(e.Workloads, c.Workload) &&
			covers(e.Runtimes, c.Runtime) && covers(e.Hardware, c.Hardware) && covers(e.Builds, c.Build) &&
			e.Options.cover(c.Options) && e.Params.cover(c.Params) {
			return true
		}
	}
	return false
}

func covers[T comparable](values []T, value T) bool {
	return len(values) == 0 || slices.Contains(values, value)
}

func (a Axes) cover(settings map[string]string) bool {
	for name, values := range a {
		if !slices.Contains(values, settings[name]) {
			return false
		}
	}
	return true
}

// exclusions reads "exclude", after the axes. A value that is on no axis is
// refused, since a slip there would silently run what was meant to be left out.
func (p *parser) exclusions(list *node) error {
	items := list.asList()
	if len(items) > maxExclusions {
		return list.errorf("exclude has %d entries, and the limit is %d", len(items), maxExclusions)
	}
	for _, item := range items {
		e, err := p.exclusion(item)
		if err != nil {
			return err
		}
		p.sweep.Exclude = append(p.sweep.Exclude, e)
	}
	return nil
}

func (p *parser) exclusion(item *node) (Exclusion, error) {
	var e Exclusion
	if len(item.pairs) == 0 {
		return e, item.errorf("an entry of exclude names the cells to leave out, as in {collector: sgen, cpus: 2}")
	}
	s, on := p.sweep, p.onAxes()
	hardware := spelledAs(p.catalog.Hardware)
	if len(s.Hardware) > 0 {
		hardware = swept("hardware class", s.Hardware)
	}
	err := item.fields("key of exclude", []field{
		{"collector", into(&e.Collectors, "collector", swept("collector", on.collectors))},
		{"options", func(n *node) (err error) { e.Options, err = on.options.read(n, "option"); return err }},
		{"runtime", into(&e.Runtimes, "runtime", swept("runtime", on.runtimes))},
		{"workload", into(&e.Workloads, "workload", swept("workload", on.workloads))},
		{"params", func(n *node) (err error) { e.Params, err = on.params.read(n, "parameter"); return err }},
		{"heap", into(&e.Heaps, "heap", among("heap", ParseHeap, on.heaps))},
		{"cpus", into(&e.CPUs, "cpus", among("cpus", ParseCPUs, s.CPUs))},
		{"hardware", into(&e.Hardware, "hardware", hardware)},
		{"build", into(&e.Builds, "build", swept("build", s.Builds))},
	})
	return e, err
}

// axisValues holds every value that a sweep gives to each axis.
type axisValues struct {
	collectors, runtimes, workloads []string
	heaps                           []Heap
	options, params                 sweptSettings
}

// sweptSettings maps the name of an option or parameter to its values in each
// entry that sets it. Two collectors may give one name different meanings.
type sweptSettings map[string][]sweptSetting

type sweptSetting struct {
	option gcengine.Option
	values []string
}

func (p *parser) onAxes() axisValues {
	on := axisValues{heaps: p.sweep.Heaps, options: p.options, params: p.params}
	for _, c := range p.sweep.Collectors {
		on.collectors = append(on.collectors, c.Name)
		on.runtimes = append(on.runtimes, c.Runtimes...)
	}
	for _, w := range p.sweep.Workloads {
		on.workloads = append(on.workloads, w.Name)
		if len(p.sweep.Heaps) == 0 {
			on.heaps = append(on.heaps, Heap{Bytes: w.DefaultHeap})
		}
	}
	return on
}

func (s sweptSettings) read(n *node, what string) (Axes, error) {
	names := slices.Sorted(maps.Keys(s))
	if len(n.pairs) == 0 {
		return nil, n.errorf("expected names with their values, as in {size: 8000}")
	}
	axes := Axes{}
	for _, pair := range n.pairs {
		name, err := swept(what, names)(pair.key.text)
		if err != nil {
			return nil, pair.key.wrap(err)
		}
		axes[name], err = axis(pair.value, name, func(text string) (string, error) {
			for _, setting := range s[name] {
				if value, err := normalizer(setting.option)(text); err == nil && slices.Contains(setting.values, value) {
					return value, nil
				}
			}
			return "", fmt.Errorf("the sweep never sets %s to %s, so this excludes nothing", name, text)
		})
		if err != nil {
			return nil, err
		}
	}
	return axes, nil
}

func swept(what string, names []string) func(string) (string, error) {
	return func(text string) (string, error) {
		name, err := catalog.Match(what, text, names)
		if err != nil {
			return "", fmt.Errorf("not in this sweep, so this excludes nothing: %w", err)
		}
		return name, nil
	}
}

func among[T comparable](what string, parse func(string) (T, error), values []T) func(string) (T, error) {
	return func(text string) (T, error) {
		value, err := parse(text)
		if err == nil && !slices.Contains(values, value) {
			err = fmt.Errorf("%s %s is not in this sweep, which has %v, so this excludes nothing", what, text, values)
		}
		return value, err
	}
}
