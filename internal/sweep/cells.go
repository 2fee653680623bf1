package sweep

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/yamlfile"
	"github.com/gcfarm/gcfarm/store/trial"
)

// Cell is a cell of a sweep, with what it takes to plan its trials.
type Cell struct {
	trial.Cell
	// Size is the cell's Heap as a number.
	Size Heap
	// MinHeapCollector is the collector that finds the workload's minimum
	// heap, if Size is a multiple and the sweep gives no minHeap.
	MinHeapCollector string
	minHeap          int64
	// Unsupported says why no worker can ever run the cell, if that is so.
	Unsupported string
}

func (c Cell) String() string {
	text := fmt.Sprintf("%s %s heap=%s cpus=%d",
		withSettings(c.Collector, c.Options), withSettings(c.Workload, c.Params), c.Heap, c.CPUs)
	for _, axis := range [][2]string{{"runtime", c.Runtime}, {"hardware", c.Hardware}, {"build", c.Build}} {
		if axis[1] != "" {
			text += " " + axis[0] + "=" + axis[1]
		}
	}
	return text
}

func withSettings(name string, settings map[string]string) string {
	if len(settings) == 0 {
		return name
	}
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		pairs = append(pairs, key+"="+settings[key])
	}
	return name + "(" + strings.Join(pairs, ",") + ")"
}

// Cells expands the sweep, always in the same order. classes are the hardware
// classes to use if the sweep names none; with neither, cells name no class.
// The error is a *yamlfile.Error.
func (s *Sweep) Cells(classes []string) ([]Cell, error) {
	if len(s.Hardware) > 0 {
		classes = s.Hardware
	}
	if err := s.checkSize(classes); err != nil {
		return nil, &yamlfile.Error{Message: err.Error()}
	}
	return slices.Collect(s.cells(classes)), nil
}

// checkSize refuses a sweep with too many trials, or with none that can run.
// It keeps no cell, and walks them only when arithmetic has bounded the walk.
func (s *Sweep) checkSize(classes []string) error {
	var collectors, workloads float64
	for _, c := range s.Collectors {
		collectors += c.Options.count() * float64(max(len(c.Runtimes), 1)) *
			float64(cmp.Or(len(c.Heaps), len(s.Heaps), 1)) * float64(cmp.Or(len(c.CPUs), len(s.CPUs), 1))
	}
	for _, w := range s.Workloads {
		workloads += w.Params.count()
	}
	bound := collectors * workloads
	for _, n := range []int{len(classes), len(s.Builds)} {
		bound *= float64(max(n, 1))
	}
	if bound > MaxTrials || len(s.Exclude) == 0 && bound*float64(s.Repeats.Max) > MaxTrials {
		return s.tooLarge(bound)
	}
	count, runnable, reason := 0, 0, "exclude leaves no cell to run"
	for cell := range s.cells(classes) {
		if count++; cell.Unsupported == "" {
			runnable++
		} else {
			reason = "no cell can run: " + cell.Unsupported
		}
	}
	switch {
	case count*s.Repeats.Max > MaxTrials:
		return s.tooLarge(float64(count))
	case runnable == 0:
		return errors.New(reason)
	}
	return nil
}

func (s *Sweep) tooLarge(cells float64) error {
	return fmt.Errorf("too many trials: %.12g cells of %d repeats make %.12g, and the limit is %d; split the sweep",
		cells, s.Repeats.Max, cells*float64(s.Repeats.Max), MaxTrials)
}

func (s *Sweep) cells(classes []string) iter.Seq[Cell] {
	return func(yield func(Cell) bool) {
		collectors := s.variants()
		for workload, entry := range s.workloadCells() {
			heaps := s.Heaps
			if len(heaps) == 0 {
				heaps = []Heap{{Bytes: entry.DefaultHeap}}
			}
			placed := map[placing]bool{}
			for _, variant := range collectors {
				cell := variant.Cell
				cell.Workload, cell.Params, cell.minHeap = workload.Workload, workload.Params, workload.minHeap
				if err := entry.RunsOn(cell.Collector); err != nil {
					cell.Unsupported = err.Error()
				}
				for _, cell.Size = range own(variant.heaps, heaps) {
					cell.Heap = cell.Size.String()
					if cell.MinHeapCollector = ""; cell.Size.Multiple != 0 && cell.minHeap == 0 {
						cell.MinHeapCollector = entry.MinHeapCollector()
					}
					for _, cell.CPUs = range own(variant.cpus, s.CPUs) {
						if at := (placing{variant.name, cell.Runtime, cell.Size, cell.CPUs}); !placed[at] {
							if placed[at] = true; !s.place(cell, entry.Builds, classes, yield) {
								return
							}
						}
					}
				}
			}
		}
	}
}

// place yields a cell once for each class and build not excluded.
// defining is the workload's Builds.
func (s *Sweep) place(cell Cell, defining, classes []string, yield func(Cell) bool) bool {
	builds, unsupported := s.Builds, cell.Unsupported
	if len(builds) == 0 && len(defining) > 0 {
		builds = defining[:1]
	}
	for _, cell.Hardware = range orDefault(classes) {
		for _, cell.Build = range orDefault(builds) {
			if cell.Unsupported = unsupported; len(defining) > 0 && !slices.Contains(defining, cell.Build) {
				cell.Unsupported = fmt.Sprintf("the build %s has no workload %s; %s has", cell.Build, cell.Workload, defining[0])
			}
			if err := catalog.Lacks(cell.Collector, cell.Workload); err != nil && cell.Unsupported == "" && cell.Build == "" {
				cell.Unsupported = err.Error()
			}
			if !s.excludes(&cell) && !yield(cell) {
				return false
			}
		}
	}
	return true
}

// A variant is one collector with its options and runtime, and with the heaps and
// CPUs of its entry.
type variant struct {
	Cell
	name  string
	heaps []Heap
	cpus  []int
}

// placing is equal for the cells that two entries of collectors both give.
type placing struct {
	collector, runtime string
	heap               Heap
	cpus               int
}

func (s *Sweep) variants() (all []variant) {
	for _, c := range s.Collectors {
		for _, options := range c.Options.combinations() {
			for _, runtime := range orDefault(c.Runtimes) {
				cell := Cell{Cell: trial.Cell{Collector: c.Name, Options: options, Runtime: runtime}}
				all = append(all, variant{cell, withSettings(c.Name, options), c.Heaps, c.CPUs})
			}
		}
	}
	return all
}

// own returns an entry's values if it has any, and else the sweep's.
func own[T any](entry, sweep []T) []T {
	if len(entry) > 0 {
		return entry
	}
	return sweep
}

// workloadCells yields each distinct workload and parameters.
func (s *Sweep) workloadCells() iter.Seq2[Cell, catalog.Workload] {
	return func(yield func(Cell, catalog.Workload) bool) {
		seen := map[string]bool{}
		for _, w := range s.Workloads {
			entry := catalog.Workload{Name: w.Name, DefaultHeap: w.DefaultHeap, Kinds: w.Kinds, Builds: w.Builds}
			for _, params := range w.Params.combinations() {
				if key := withSettings(w.Name, params); !seen[key] {
					seen[key] = true
					if !yield(Cell{Cell: trial.Cell{Workload: w.Name, Params: params}, minHeap: w.MinHeap}, entry) {
						return
					}
				}
			}
		}
	}
}

func orDefault(names []string) []string {
	if len(names) == 0 {
		return []string{""}
	}
	return names
}

// count is a float, so that a huge product cannot wrap around to a small one.
func (a Axes) count() float64 {
	n := 1.0
	for _, values := range a {
		n *= float64(len(values))
	}
	return n
}

func (a Axes) combinations() []map[string]string {
	all := []map[string]string{nil}
	for _, name := range slices.Sorted(maps.Keys(a)) {
		var wider []map[string]string
		for _, partial := range all {
			for _, value := range a[name] {
				combination := map[string]string{name: value}
				maps.Copy(combination, partial)
				wider = append(wider, combination)
			}
		}
		all = wider
	}
	return all
}
