package trial

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gcfarm/gcfarm/gcengine"
)

// Cell is one configuration that is measured: its place on every axis. Trials of
// equal cells are repeats of each other. An empty field is an axis that was left
// alone. Copies share their maps, which must not be changed.
type Cell struct {
	Collector string            `json:"collector"`
	Options   map[string]string `json:"options,omitempty"`
	// Runtime names one of a worker's runtimes; empty means its default for the
	// collector's kind.
	Runtime  string            `json:"runtime,omitempty"`
	Workload string            `json:"workload"`
	Params   map[string]string `json:"params,omitempty"`
	// Heap is the size as the user chose it: "3x" or "128MiB".
	Heap     string `json:"heap,omitempty"`
	CPUs     int    `json:"cpus,omitempty"`
	Hardware string `json:"hardware,omitempty"`
	// Build is empty for a worker's own executable.
	Build string `json:"build,omitempty"`
}

// Cell returns the cell that the trial measured.
func (r *Record) Cell() Cell {
	heap := r.Heap
	if heap == "" && r.HeapBytes > 0 {
		heap = gcengine.FormatSize(r.HeapBytes)
	}
	return Cell{
		Collector: r.Collector, Options: r.Options, Runtime: r.Runtime.Label, Workload: r.Workload, Params: r.Params,
		Heap: heap, CPUs: r.CPUs, Hardware: r.Hardware, Build: r.Build,
	}
}

// Axis is one way in which cells differ: a constant below, an Option or a Param.
// It is not promised.
type Axis string

// The axes that every cell has. CollectorAxis includes its options and runtime,
// and WorkloadAxis its parameters. They are not promised.
const (
	CollectorAxis Axis = "collector"
	RuntimeAxis   Axis = "runtime"
	WorkloadAxis  Axis = "workload"
	HeapAxis      Axis = "heap"
	CPUsAxis      Axis = "cpus"
	HardwareAxis  Axis = "hardware"
	BuildAxis     Axis = "build"
)

// Unset is the Value of an axis that was left alone. It is not promised.
const Unset = "default"

const (
	optionPrefix = "options."
	paramPrefix  = "params."
)

// Option returns the axis of one of a collector's options. It is not promised.
func Option(name string) Axis { return Axis(optionPrefix + name) }

// Param returns the axis of one of a workload's parameters. It is not promised.
func Param(name string) Axis { return Axis(paramPrefix + name) }

// Name returns the axis as a user would say it.
func (a Axis) Name() string {
	return strings.TrimPrefix(strings.TrimPrefix(string(a), optionPrefix), paramPrefix)
}

// Owner returns the axis that this one is a setting of, if any: CollectorAxis for an
// option or the runtime, and WorkloadAxis for a parameter.
func (a Axis) Owner() Axis {
	switch {
	case a == RuntimeAxis || strings.HasPrefix(string(a), optionPrefix):
		return CollectorAxis
	case strings.HasPrefix(string(a), paramPrefix):
		return WorkloadAxis
	}
	return ""
}

// Value returns the place on one axis. It is not promised.
func (c Cell) Value(axis Axis) string {
	var value string
	switch axis {
	case CollectorAxis:
		value = c.Collector
	case RuntimeAxis:
		value = c.Runtime
	case WorkloadAxis:
		value = c.Workload
	case HeapAxis:
		value = c.Heap
	case CPUsAxis:
		if c.CPUs > 0 {
			value = strconv.Itoa(c.CPUs)
		}
	case HardwareAxis:
		value = c.Hardware
	case BuildAxis:
		value = c.Build
	default:
		if name, ok := strings.CutPrefix(string(axis), optionPrefix); ok {
			value = c.Options[name]
		} else {
			value = c.Params[axis.Name()]
		}
	}
	return cmp.Or(value, Unset)
}

// Label is Value, with the collector's options and runtime or the workload's
// parameters. It is not promised.
func (c Cell) Label(axis Axis) string {
	switch axis {
	case CollectorAxis:
		return join(" ", c.Collector, c.Runtime, settings(c.Options))
	case WorkloadAxis:
		return join(" ", c.Workload, settings(c.Params))
	}
	return c.Value(axis)
}

// Without returns c with no place on the axes. It is not promised.
func (c Cell) Without(axes ...Axis) Cell {
	for _, axis := range axes {
		switch axis {
		case CollectorAxis:
			c.Collector, c.Options, c.Runtime = "", nil, ""
		case RuntimeAxis:
			c.Runtime = ""
		case WorkloadAxis:
			c.Workload, c.Params = "", nil
		case HeapAxis:
			c.Heap = ""
		case CPUsAxis:
			c.CPUs = 0
		case HardwareAxis:
			c.Hardware = ""
		case BuildAxis:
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
func (c Cell) String() string {
	var cpus, build string
	if c.CPUs > 0 {
		cpus = strconv.Itoa(c.CPUs) + " CPU"
	}
	if c.CPUs > 1 {
		cpus += "s"
	}
	if c.Build != "" {
		build = "build " + c.Build
	}
	return join(", ", c.Label(WorkloadAxis), c.Label(CollectorAxis), c.Heap, cpus, c.Hardware, build)
}

// Key is equal for two cells exactly if they are.
func (c Cell) Key() string {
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
