package tune

import (
	"maps"
	"math"
	"math/bits"
	"slices"
	"strconv"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/store/trial"
)

const mib = 1 << 20

// Range is the least and the most that a setting may be.
type Range struct{ Least, Most int64 }

func (r Range) clamp(n int64) int64 { return min(max(n, r.Least), r.Most) }

// Space is what a tuning may try.
type Space struct {
	// Base has the axes that stay as they are: workload, runtime, hardware and build.
	Base trial.Cell
	// Collectors has the baseline's first.
	Collectors []catalog.Collector
	// JDK is the major version of the JVM, if there is one.
	JDK  int
	CPUs Range
	// Heap is zero for a range around the live set, of at most MostHeap.
	Heap                  Range
	DefaultHeap, MostHeap int64
	// Try gives the values of an option, in place of the usual ones.
	Try map[string][]string
}

// config is a place in a space.
type config struct {
	collector string
	options   map[string]string
	heap      int64
	cpus      int64
}

func configOf(c *trial.Record) config {
	return config{c.Collector, c.Options, c.HeapBytes, int64(c.CPUs)}
}

func (c config) cell(base trial.Cell) trial.Cell {
	base.Collector, base.Options, base.Heap, base.CPUs = c.collector, c.options, gcengine.FormatSize(c.heap), int(c.cpus)
	if catalog.KindOf(c.collector) == catalog.Engine {
		base.Runtime = ""
	}
	return base
}

func (c config) key() string {
	key := strconv.AppendInt(append(make([]byte, 0, 128), c.collector+" "...), c.heap, 10)
	key = strconv.AppendInt(append(key, ' '), c.cpus, 10)
	for _, name := range c.names() {
		key = append(append(append(append(key, ' '), name...), '='), c.options[name]...)
	}
	return string(key)
}

// with sets an option, or with an empty value leaves it to its default.
func (c config) with(name, value string) config {
	options := map[string]string{}
	maps.Copy(options, c.options)
	if options[name] = value; value == "" {
		delete(options, name)
	}
	c.options = options
	return c
}

func (c config) bare() config { c.options = nil; return c }

func (c config) names() []string { return slices.Sorted(maps.Keys(c.options)) }

// setting returns the field that the metric heap or cpus reads.
func (c *config) setting(name string) *int64 {
	if name == "cpus" {
		return &c.cpus
	}
	return &c.heap
}

// StartFromRuntimeChoice makes the baseline's collector the one that HotSpot would
// choose with so many CPUs. The engine chooses none itself, and gets its g1.
func (s *Space) StartFromRuntimeChoice() {
	for i, c := range s.Collectors {
		if c.Name == "g1" || c.Name == "jvm/g1" && s.CPUs.Most > 1 || c.Name == "jvm/serial" && s.CPUs.Most == 1 {
			s.Collectors[0], s.Collectors[i] = c, s.Collectors[0]
		}
	}
}

// first returns the baseline, before any trial has shown its heap to be too small.
func (s Space) first() config {
	c := config{collector: s.Collectors[0].Name, heap: s.DefaultHeap, cpus: s.CPUs.Most}
	if s.Heap != (Range{}) {
		c.heap = s.Heap.clamp(c.heap)
	}
	return c
}

func (s Space) largestHeap() int64 {
	if s.Heap != (Range{}) {
		return s.Heap.Most
	}
	return max(s.MostHeap, s.DefaultHeap)
}

// heaps returns the range to search, given a trial of the baseline.
func (s Space) heaps(probe *trial.Record, g Goal) Range {
	const smallest, roomy = 4 * mib, 6
	if s.Heap != (Range{}) {
		return s.Heap
	}
	r := Range{probe.HeapBytes / 8, 2 * probe.HeapBytes}
	if live := probe.LiveBytes; live != nil {
		if r = (Range{*live, roomy * *live}); probe.LiveIsUpperBound {
			r.Least /= 2
		}
	}
	if g.minimises("heap") {
		r.Least = smallest
	}
	if len(g.options.Require) > 0 {
		r.Most *= 2 // a concurrent collector keeps its pauses short only with room to spare
	}
	return Range{min(roundHeap(max(r.Least, smallest)), probe.HeapBytes), max(roundHeap(min(r.Most, s.largestHeap())), probe.HeapBytes)}
}

// roundHeap rounds to a size that a person would write: there are eight in each
// doubling, and HotSpot counts in 2 MiB.
func roundHeap(bytes int64) int64 {
	step := max(int64(1)<<max(bits.Len64(uint64(bytes))-4, 0), 2*mib)
	return max((bytes+step/2)/step, 1) * step
}

// between returns the middle of two values of a setting, or false if they are next
// to each other.
func between(setting string, low, high int64) (int64, bool) {
	middle := (low + high) / 2
	if setting != "cpus" {
		middle = roundHeap(int64(math.Sqrt(float64(low) * float64(high))))
	}
	return middle, low < middle && middle < high
}

func (s Space) collector(name string) (catalog.Collector, bool) {
	i := slices.IndexFunc(s.Collectors, func(c catalog.Collector) bool { return c.Name == name })
	if i < 0 {
		return catalog.Collector{}, false
	}
	return s.Collectors[i], true
}

// adopt returns a cell of the diagnosis as a place near the baseline, unless the
// space lacks its collector or may not set its options.
func (s Space) adopt(cell trial.Cell, near config) (config, bool) {
	collector, ok := s.collector(cell.Collector)
	near.collector, near.options = cell.Collector, nil
	for name, text := range cell.Options {
		option, err := collector.Option(name)
		if err != nil || changesBehaviour(name) && !slices.Contains(s.Try[name], text) {
			return near, false
		}
		value, err := option.Normalize(text)
		near, ok = near.with(name, value), ok && err == nil
	}
	return near, ok
}
