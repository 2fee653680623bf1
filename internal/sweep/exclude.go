package sweep

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/yamlfile"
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
			covers(e.Runtimes, c.Runtime) && covers(e.Hardware, catalog.Spell(c.Hardware, e.Hardware)) && covers(e.Builds, c.Build) &&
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
func (p *parser) exclusions(list *yamlfile.Node) error {
	items := list.List()
	if len(items) > maxExclusions {
		return list.Errorf("exclude has %d entries, and the limit is %d", len(items), maxExclusions)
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

func (p *parser) exclusion(item *yamlfile.Node) (Exclusion, error) {
	var e Exclusion
	if !item.IsMapping() || len(item.Content) == 0 {
		return e, item.Errorf("an entry of exclude names the cells to leave out, as in {collector: sgen, cpus: 2}")
	}
	s, on := p.sweep, p.onAxes()
	hardware := spelledAs(p.catalog.Hardware)
	if len(s.Hardware) > 0 {
		hardware = swept("hardware class", s.Hardware)
	}
	err := item.Fields("key of exclude",
		axisKey("collector", &e.Collectors, swept("collector", on.collectors)),
		yamlfile.Key("options", func(n *yamlfile.Node) (err error) { e.Options, err = on.options.read(n, "option"); return err }),
		axisKey("runtime", &e.Runtimes, swept("runtime", on.runtimes)),
		axisKey("workload", &e.Workloads, swept("workload", on.workloads)),
		yamlfile.Key("params", func(n *yamlfile.Node) (err error) { e.Params, err = on.params.read(n, "parameter"); return err }),
		axisKey("heap", &e.Heaps, among("heap", ParseHeap, on.heaps)),
		axisKey("cpus", &e.CPUs, among("cpus", ParseCPUs, on.cpus)),
		axisKey("hardware", &e.Hardware, hardware),
		axisKey("build", &e.Builds, swept("build", s.Builds)),
	)
	return e, err
}

// axisValues holds every value that a sweep gives to each axis.
type axisValues struct {
	collectors, runtimes, workloads []string
	heaps                           []Heap
	cpus                            []int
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
	on := axisValues{heaps: slices.Clone(p.sweep.Heaps), cpus: slices.Clone(p.sweep.CPUs), options: p.options, params: p.params}
	for _, c := range p.sweep.Collectors {
		on.collectors = append(on.collectors, c.Name)
		on.runtimes = append(on.runtimes, c.Runtimes...)
		on.heaps, on.cpus = append(on.heaps, c.Heaps...), append(on.cpus, c.CPUs...)
	}
	for _, w := range p.sweep.Workloads {
		on.workloads = append(on.workloads, w.Name)
		if len(p.sweep.Heaps) == 0 {
			on.heaps = append(on.heaps, Heap{Bytes: w.DefaultHeap})
		}
	}
	return on
}

func (s sweptSettings) read(n *yamlfile.Node, what string) (Axes, error) {
	if len(n.Content) == 0 {
		return nil, n.Errorf("expected names with their values, as in {size: 8000}")
	}
	axes := Axes{}
	return axes, n.Each(swept(what, slices.Sorted(maps.Keys(s))), func(name string, values *yamlfile.Node) (err error) {
		axes[name], err = axis(values, name, func(text string) (string, error) {
			for _, setting := range s[name] {
				if value, err := normalizer(setting.option)(text); err == nil && slices.Contains(setting.values, value) {
					return value, nil
				}
			}
			return "", fmt.Errorf("the sweep never sets %s to %s, so this excludes nothing", name, text)
		})
		return err
	})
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
