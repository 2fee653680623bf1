package analysis

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/store/trial"
)

// Selector picks the cells with one value on one axis.
type Selector struct {
	Axis  trial.Axis `json:"axis"`
	Value string     `json:"value"`
}

func (s Selector) String() string { return string(s.Axis) + "=" + s.Value }

// Matches reports whether c has the value. A collector or workload matches by
// its name alone, or with its settings.
func (s Selector) Matches(c trial.Cell) bool {
	return c.Value(s.Axis) == s.Value || c.Label(s.Axis) == s.Value
}

// ParseSelector reads AXIS=VALUE, and checks that some cell has that value. It
// accepts any letter case and any spelling of a size or duration.
func ParseSelector(text string, cells []*Cell) (Selector, error) {
	name, value, ok := strings.Cut(text, "=")
	if value = strings.TrimSpace(value); !ok || value == "" {
		return Selector{}, fmt.Errorf("%q is not AXIS=VALUE, such as collector=g1 or build=base", text)
	}
	axis, err := ParseAxis(name, cells)
	if err != nil {
		return Selector{}, err
	}
	values := Values(cells, axis)
	spellings := slices.Concat(values, Labels(cells, axis))
	if slices.Contains(spellings, value) {
		return Selector{axis, value}, nil
	}
	size, isQuantity := Quantity(value)
	for _, v := range spellings {
		n, ok := Quantity(v)
		if strings.EqualFold(v, value) || ok && isQuantity && n == size {
			return Selector{axis, v}, nil
		}
	}
	return Selector{}, catalog.Unknown(axis.Name(), value, values)
}

// ParseAxis finds an axis of the cells. An option or parameter may go by its
// bare name, and the others by the plural that sweep files use.
func ParseAxis(name string, cells []*Cell) (trial.Axis, error) {
	name = strings.TrimSpace(name)
	var names []string
	for _, axis := range Axes(cells) {
		for _, spelling := range []string{string(axis), axis.Name(), string(axis) + "s", strings.Replace(string(axis), "s.", ".", 1)} {
			if strings.EqualFold(spelling, name) {
				return axis, nil
			}
		}
		names = append(names, axis.Name())
	}
	return "", catalog.Unknown("axis", name, names)
}

// Axes returns the axes of the cells, the likeliest subject of a comparison
// first.
func Axes(cells []*Cell) []trial.Axis {
	options, params := map[trial.Axis]bool{}, map[trial.Axis]bool{}
	for _, c := range cells {
		for name := range c.Options {
			options[trial.Option(name)] = true
		}
		for name := range c.Params {
			params[trial.Param(name)] = true
		}
	}
	return slices.Concat([]trial.Axis{trial.BuildAxis, trial.CollectorAxis, trial.RuntimeAxis}, slices.Sorted(maps.Keys(options)),
		[]trial.Axis{trial.HeapAxis, trial.CPUsAxis, trial.HardwareAxis}, slices.Sorted(maps.Keys(params)), []trial.Axis{trial.WorkloadAxis})
}

// Varying returns the axes on which the cells differ.
func Varying(cells []*Cell) []trial.Axis {
	return slices.DeleteFunc(Axes(cells), func(axis trial.Axis) bool {
		return !slices.ContainsFunc(cells, func(c *Cell) bool { return c.Value(axis) != cells[0].Value(axis) })
	})
}

// LikeliestAxis returns the axis along which cells will most likely be compared.
func LikeliestAxis(configs []trial.Cell) trial.Axis {
	return append(Varying(Unmeasured(configs)), trial.CollectorAxis)[0]
}

// Swept returns the axes on which cells differ that are otherwise alike.
func Swept(cells []*Cell) []trial.Axis {
	return slices.DeleteFunc(Varying(cells), func(axis trial.Axis) bool {
		return len(Partition(cells, axis)) == len(cells)
	})
}

// Fixed returns the axes that a name can leave out, as all the cells agree on
// them.
func Fixed(cells []*Cell) []trial.Axis {
	return slices.DeleteFunc([]trial.Axis{trial.WorkloadAxis, trial.CollectorAxis, trial.HeapAxis, trial.CPUsAxis, trial.HardwareAxis, trial.BuildAxis}, func(axis trial.Axis) bool {
		return len(Labels(cells, axis)) > 1
	})
}

// Values returns the cells' distinct values on an axis, in order.
func Values(cells []*Cell, axis trial.Axis) []string {
	values := distinct(cells, func(c *Cell) string { return c.Value(axis) })
	switch axis {
	case trial.CollectorAxis:
		slices.SortFunc(values, compareCollectors)
	case trial.BuildAxis:
		slices.SortFunc(values, compareBuilds)
	default:
		slices.SortFunc(values, CompareValues)
	}
	return values
}

// Labels returns the cells' distinct labels on an axis, in order of appearance.
func Labels(cells []*Cell, axis trial.Axis) []string {
	return distinct(cells, func(c *Cell) string { return c.Label(axis) })
}

func distinct[T any](items []T, name func(T) string) []string {
	var names []string
	seen := map[string]bool{}
	for _, item := range items {
		if n := name(item); !seen[n] {
			seen[n] = true
			names = append(names, n)
		}
	}
	return names
}

// Filter returns the cells that match. Selectors on one axis are alternatives.
func Filter(cells []*Cell, selectors []Selector) []*Cell {
	return slices.DeleteFunc(slices.Clone(cells), func(c *Cell) bool {
		for _, s := range selectors {
			if !slices.ContainsFunc(selectors, func(o Selector) bool { return o.Axis == s.Axis && o.Matches(c.Cell) }) {
				return true
			}
		}
		return false
	})
}

// OnAxis drops the collectors, or workloads, that never set an option, or
// parameter.
func OnAxis(cells []*Cell, axis trial.Axis) []*Cell {
	owner := axis.Owner()
	if owner == "" {
		return cells
	}
	sets := map[string]bool{}
	for _, c := range cells {
		sets[c.Value(owner)] = sets[c.Value(owner)] || c.Value(axis) != trial.Unset
	}
	return slices.DeleteFunc(slices.Clone(cells), func(c *Cell) bool { return !sets[c.Value(owner)] })
}

// Partition groups the cells that differ on the given axes only, keeping their
// order.
func Partition(cells []*Cell, axes ...trial.Axis) [][]*Cell {
	return groupBy(cells, func(c *Cell) string { return c.Without(axes...).Key() })
}

func groupBy[T any](items []T, key func(T) string) [][]T {
	var groups [][]T
	index := map[string]int{}
	for _, item := range items {
		k := key(item)
		i, ok := index[k]
		if !ok {
			i, index[k] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}

// DefaultBaseline picks what a user most likely compares against: on the first
// swept axis, the first of the values that completed the most cells. It returns
// the zero Selector if there is nothing to compare.
func DefaultBaseline(cells []*Cell) Selector {
	swept := Swept(cells)
	if len(swept) == 0 || swept[0] == trial.WorkloadAxis {
		return Selector{}
	}
	axis := swept[0]
	values := Values(cells, axis)
	completed := map[string]int{}
	for _, c := range cells {
		if c.Completed() {
			completed[c.Value(axis)]++
		}
	}
	best := values[0]
	for _, v := range values {
		if completed[v] > completed[best] {
			best = v
		}
	}
	return Selector{axis, best}
}
