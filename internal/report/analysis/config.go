package analysis

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Config is a cell's place on every axis.
type Config struct {
	Collector string            `json:"collector"`
	Options   map[string]string `json:"options,omitempty"`
	Runtime   string            `json:"runtime,omitempty"`
	Workload  string            `json:"workload"`
	Params    map[string]string `json:"params,omitempty"`
	Heap      string            `json:"heap,omitempty"`
	CPUs      int               `json:"cpus,omitempty"`
	Hardware  string            `json:"hardware,omitempty"`
	Build     string            `json:"build,omitempty"`
}

// Axis is one way in which cells differ: a constant below, options.NAME or
// params.NAME.
type Axis string

// The axes that every cell has. Collector includes its options and runtime,
// and Workload its parameters.
const (
	Collector Axis = "collector"
	Runtime   Axis = "runtime"
	Workload  Axis = "workload"
	Heap      Axis = "heap"
	CPUs      Axis = "cpus"
	Hardware  Axis = "hardware"
	Build     Axis = "build"
)

const (
	optionPrefix = "options."
	paramPrefix  = "params."
	// unset is the value of an axis that the sweep left alone.
	unset = "default"
)

// Name returns the axis as a user would say it.
func (a Axis) Name() string {
	return strings.TrimPrefix(strings.TrimPrefix(string(a), optionPrefix), paramPrefix)
}

// Owner returns the axis that this one is a setting of, if any: Collector for an
// option or the runtime, and Workload for a parameter.
func (a Axis) Owner() Axis {
	switch {
	case a == Runtime || strings.HasPrefix(string(a), optionPrefix):
		return Collector
	case strings.HasPrefix(string(a), paramPrefix):
		return Workload
	}
	return ""
}

// Value returns the place on one axis.
func (c Config) Value(axis Axis) string {
	var value string
	switch axis {
	case Collector:
		value = c.Collector
	case Runtime:
		value = c.Runtime
	case Workload:
		value = c.Workload
	case Heap:
		value = c.Heap
	case CPUs:
		if c.CPUs > 0 {
			value = strconv.Itoa(c.CPUs)
		}
	case Hardware:
		value = c.Hardware
	case Build:
		value = c.Build
	default:
		if name, ok := strings.CutPrefix(string(axis), optionPrefix); ok {
			value = c.Options[name]
		} else {
			value = c.Params[axis.Name()]
		}
	}
	return cmp.Or(value, unset)
}

// Label is Value, with the collector's options and runtime or the workload's
// parameters.
func (c Config) Label(axis Axis) string {
	switch axis {
	case Collector:
		return join(" ", c.Collector, c.Runtime, settings(c.Options))
	case Workload:
		return join(" ", c.Workload, settings(c.Params))
	}
	return c.Value(axis)
}

// Without returns c with no place on the axes.
func (c Config) Without(axes ...Axis) Config {
	for _, axis := range axes {
		switch axis {
		case Collector:
			c.Collector, c.Options, c.Runtime = "", nil, ""
		case Runtime:
			c.Runtime = ""
		case Workload:
			c.Workload, c.Params = "", nil
		case Heap:
			c.Heap = ""
		case CPUs:
			c.CPUs = 0
		case Hardware:
			c.Hardware = ""
		case Build:
			c.Build = ""
		default:
			from := &c.Params
			if strings.HasPrefix(string(axis), optionPrefix) {
				from = &c.Options
			}
			*from = maps.Clone(*from)
			delete(*from, axis.Name())
		}
	}
	return c
}

// String names every place that c has: "splay, g1 pause-goal=5ms, 3x, 2 CPUs".
func (c Config) String() string {
	var cpus, build string
	if c.CPUs > 0 {
		cpus = Plural(c.CPUs, "CPU")
	}
	if c.Build != "" {
		build = "build " + c.Build
	}
	return join(", ", c.Label(Workload), c.Label(Collector), c.Heap, cpus, c.Hardware, build)
}

// Name is String without the axes that go without saying, unless that would
// leave nothing.
func (c Config) Name(fixed []Axis) string {
	return cmp.Or(c.Without(fixed...).String(), c.Label(Collector), c.String())
}

// Key is equal for two configurations exactly if they are.
func (c Config) Key() string {
	key := make([]byte, 0, 128)
	add := func(s string) {
		key = append(append(strconv.AppendInt(key, int64(len(s)), 10), ':'), s...)
	}
	for _, s := range [...]string{c.Collector, c.Runtime, c.Workload, c.Heap, strconv.Itoa(c.CPUs), c.Hardware, c.Build} {
		add(s)
	}
	for _, m := range [...]map[string]string{c.Options, c.Params} {
		key = append(key, '|')
		if len(m) > 0 {
			for _, name := range slices.Sorted(maps.Keys(m)) {
				add(name)
				add(m[name])
			}
		}
	}
	return string(key)
}

// ID is a short name for the configuration, fit for a URL.
func (c Config) ID() string {
	sum := sha256.Sum256([]byte(c.Key()))
	return hex.EncodeToString(sum[:8])
}

func settings(m map[string]string) string {
	if len(m) == 0 {
		return ""
	}
	pairs := make([]string, 0, len(m))
	for _, name := range slices.Sorted(maps.Keys(m)) {
		pairs = append(pairs, name+"="+m[name])
	}
	return strings.Join(pairs, " ")
}

// join joins the parts that are not empty.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), separator)
}

// compareConfigs orders cells as tables show them: alternatives side by side.
func compareConfigs(a, b Config) int {
	if order := cmp.Or(strings.Compare(a.Hardware, b.Hardware), strings.Compare(a.Workload, b.Workload)); order != 0 {
		return order
	}
	if order := cmp.Or(compareSettings(a.Params, b.Params), cmp.Compare(a.CPUs, b.CPUs), CompareValues(a.Heap, b.Heap)); order != 0 {
		return order
	}
	return cmp.Or(compareCollectors(a.Collector, b.Collector), CompareValues(a.Runtime, b.Runtime),
		compareSettings(a.Options, b.Options), compareBuilds(a.Build, b.Build))
}

func compareSettings(a, b map[string]string) int {
	if maps.Equal(a, b) {
		return 0
	}
	names := slices.Sorted(maps.Keys(a))
	if order := slices.Compare(names, slices.Sorted(maps.Keys(b))); order != 0 {
		return order
	}
	for _, name := range names {
		if order := CompareValues(a[name], b[name]); order != 0 {
			return order
		}
	}
	return 0
}

// compareCollectors puts the engine's collectors before those of other
// runtimes, and nogc, which is a yardstick and no choice, last of all.
func compareCollectors(a, b string) int {
	rank := func(name string) int {
		switch {
		case name == "nogc":
			return 2
		case strings.Contains(name, "/"):
			return 1
		}
		return 0
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(a, b))
}

// compareBuilds puts first the names that people give to the unchanged build.
func compareBuilds(a, b string) int {
	rank := func(name string) int {
		switch name {
		case "", unset, "base", "baseline", "before", "main", "master", "old", "original":
			return 0
		}
		return 1
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(a, b))
}

// CompareValues orders the values of an axis: the default, then quantities by
// size, then words.
func CompareValues(a, b string) int {
	if a == b {
		return 0
	}
	rank := func(value string) (int, float64) {
		if value == "" || value == unset {
			return 0, 0
		}
		if n, ok := Quantity(value); ok {
			return 1, n
		}
		return 2, 0
	}
	rankA, sizeA := rank(a)
	rankB, sizeB := rank(b)
	return cmp.Or(cmp.Compare(rankA, rankB), cmp.Compare(sizeA, sizeB), strings.Compare(a, b))
}
