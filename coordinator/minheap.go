package coordinator

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/sweep"
	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store/tables"
	"github.com/gcfarm/gcfarm/store/trial"
)

const (
	minHeapTolerance = 1.02
	smallestProbe    = 1 << 20
	largestProbe     = 1 << 40
	// probeGrain is well under the tolerance of the smallest probe.
	probeGrain = 4 << 10
	// Near its minimum a collector can thrash for hours. A probe that takes this
	// many times as long as the first good one counts as not completing.
	thrashFactor     = 100
	minThrashTimeout = 30 * time.Second
)

// perCPU reports whether a workload does more work on more CPUs.
func perCPU(params map[string]string) bool { return params["threads"] == "cpus" }

// workOf names the work that a spec does, which decides its checksum and its
// minimum heap.
func workOf(spec trial.Spec) string {
	if perCPU(spec.Params) {
		return fmt.Sprintf("%s on %d CPUs", spec.Label(trial.WorkloadAxis), spec.CPUs)
	}
	return spec.Label(trial.WorkloadAxis)
}

// searchFor returns the index of the search that a cell depends on. All
// collectors, runtimes, builds and classes share it.
func (p *plan) searchFor(definition *sweep.Sweep, c sweep.Cell, indexes map[string]int) int {
	spec := trial.Spec{Cell: trial.Cell{Collector: c.MinHeapCollector, Workload: c.Workload, Params: c.Params, CPUs: 1}, Timeout: definition.Timeout}
	if perCPU(c.Params) {
		spec.CPUs = c.CPUs
	}
	key := workOf(spec)
	i, ok := indexes[key]
	if !ok {
		if !onEngine(spec) {
			spec.Runtime = c.Runtime
		}
		w := slices.IndexFunc(definition.Workloads, func(w sweep.Workload) bool { return w.Name == c.Workload })
		i, indexes[key] = len(p.searches), len(p.searches)
		p.searches = append(p.searches, tables.Search{Key: key, Spec: spec})
		aim(&p.searches[i], max(definition.Workloads[w].DefaultHeap, smallestProbe))
	}
	s := &p.searches[i]
	if place := (tables.Place{Hardware: c.Hardware, Build: c.Build}); !slices.Contains(s.Places, place) {
		s.Places = append(s.Places, place)
	}
	return i
}

func onEngine(spec trial.Spec) bool { return catalog.KindOf(spec.Collector) == catalog.Engine }

// recall starts a search from what an earlier one found. A built-in workload
// never changes; a user's program may have, so its figure stands only if it still fits
// and a tenth less does not. A build's own workload is being worked on, so its figure
// only says where to begin.
func recall(tx *tables.Tx, s *tables.Search) error {
	known, err := tx.MinHeap(s.Key)
	switch {
	case errors.Is(err, tables.ErrNotFound):
		return nil
	case err != nil:
		return err
	case onEngine(s.Spec) && !catalog.IsBuiltin(s.Spec.Workload):
		aim(s, known.Bytes)
	case onEngine(s.Spec):
		s.Fits, s.Status = known.Bytes, trial.OK
	default:
		s.Recalled = known.Bytes
		aim(s, known.Bytes)
	}
	return nil
}

func aim(s *tables.Search, heap int64) {
	s.Spec.HeapBytes = heap / probeGrain * probeGrain
	s.Spec.Heap = gcengine.FormatSize(s.Spec.HeapBytes)
}

// narrow applies a probe's outcome: it halves or doubles the heap until the
// minimum is enclosed, and then bisects.
func narrow(s *tables.Search, probe *trial.Record) {
	heap := s.Spec.HeapBytes
	s.Probes++
	switch {
	case probe.Status == trial.OK && (probe.Errors == nil || *probe.Errors == 0):
		if took := probe.EndedAt.Sub(probe.StartedAt); s.Fits == 0 && took > 0 {
			s.Spec.Timeout = min(s.Spec.Timeout, max(minThrashTimeout, thrashFactor*took))
		}
		s.Fits = heap
	case s.Fits != 0 || probe.Status == trial.OutOfMemory && heap < largestProbe:
		s.Fails = heap
	default:
		// A larger heap would not cure this.
		s.Status = trial.Unsupported
		if probe.Status == trial.Crashed || probe.Status == trial.WrongChecksum {
			s.Status = trial.Crashed
		}
		s.Error = fmt.Sprintf("the minimum heap of %s is unknown: its probe on %s in %s was %s: %s",
			s.Key, s.Spec.Collector, s.Spec.Heap, probe.Status, cmp.Or(probe.Error, "some of its operations failed"))
		return
	}
	switch {
	case s.Fits == 0:
		aim(s, 2*s.Fails)
	case s.Fits <= smallestProbe || float64(s.Fits) <= float64(s.Fails)*minHeapTolerance, s.Fits == s.Recalled && s.Fails != 0:
		s.Status = trial.OK
	case s.Fits == s.Recalled:
		aim(s, max(s.Fits/10*9, smallestProbe))
	case s.Fails == 0:
		aim(s, max(s.Fits/2, smallestProbe))
	default:
		aim(s, int64(math.Sqrt(float64(s.Fits)*float64(s.Fails))))
	}
}

// probed moves a search on, and once it has ended releases the cells that waited.
func (r *run) probed(ch *change, i int, probe *trial.Record) error {
	s := &r.searches[i]
	narrow(s, probe)
	if known, err := ch.MinHeap(s.Key); s.Status == trial.OK && (err != nil || known.Bytes != s.Fits) {
		if err := ch.PutMinHeap(s.Key, tables.MinHeap{Bytes: s.Fits, Sweep: r.ID}); err != nil {
			return err
		}
	}
	if s.Status != "" {
		for c := range r.cells {
			if r.cells[c].search == i {
				r.release(c)
			}
		}
	}
	return ch.PutSearch(r.ID, i, s)
}

func probeNeed(s *tables.Search, place tables.Place) wire.Need {
	return wire.NeedOf(probeSpec(s, place))
}

func probeSpec(s *tables.Search, place tables.Place) trial.Spec {
	spec := s.Spec
	spec.Hardware, spec.Build = place.Hardware, place.Build
	return spec
}

func (r *run) probeID(i int) string { return fmt.Sprintf("%s-p%d-%d", r.ID, i, r.searches[i].Probes) }

// nextProbe returns a probe that a queue has room for, if there is one. probing
// says that some search can make progress with the live workers.
func (r *run) nextProbe(fleet *fleet) (probe *task, probing bool) {
	for i := range r.searches {
		s := &r.searches[i]
		if s.Status != "" {
			continue
		}
		if t := r.tasks[r.probeID(i)]; t != nil {
			probing = probing || fleet.pool(t.need).workers > 0
			continue
		}
		// The first place that has workers gets all probes, so that they agree.
		at := slices.IndexFunc(s.Places, func(p tables.Place) bool { return fleet.pool(probeNeed(s, p)).workers > 0 })
		if at < 0 {
			continue
		}
		probing = true
		if need := probeNeed(s, s.Places[at]); fleet.pool(need).room > 0 {
			return &task{need: need, Task: tables.Task{
				ID: r.probeID(i), Probe: true, Cell: i, Repeat: s.Probes, Place: s.Places[at], Attempt: 1,
			}}, true
		}
	}
	return nil, probing
}
