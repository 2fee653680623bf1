package diagnosis

import (
	"math/bits"
	"slices"
	"strconv"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/store/trial"
)

// Heaps returns the record's own heap, and then others around its live set in
// rising order. It returns nil if neither is known.
func Heaps(r *trial.Record) []int64 {
	var live int64
	if r.LiveBytes != nil {
		live = *r.LiveBytes
	}
	// base is doubled and more, so a heap that was short of room must give a larger one.
	base := max(live, smallestHeap/2)
	switch short := Has(r.Findings, trial.FindingOutOfMemory) || Has(r.Findings, trial.FindingHeapTooSmall) || Has(r.Findings, trial.FindingLeak); {
	case short:
		base = max(base, r.HeapBytes/4*3)
	case r.LiveBytes == nil && r.HeapBytes == 0:
		return nil
	case r.LiveBytes == nil:
		base = r.HeapBytes / 4
	}
	var heaps []int64
	if r.HeapBytes >= mib {
		heaps = append(heaps, r.HeapBytes)
	}
	for _, factor := range []int64{2, 3, 5} {
		if heap := roundHeap(min(base, largestBase) * factor); !slices.Contains(heaps, heap) {
			heaps = append(heaps, heap)
		}
	}
	return heaps
}

const smallestHeap, largestBase = 32 * mib, 1 << 40

// roundHeap rounds up to a size that a person would write, within an eighth.
func roundHeap(bytes int64) int64 {
	bytes = max(bytes, smallestHeap)
	step := max(int64(1)<<(bits.Len64(uint64(bytes))-4), 8*mib)
	return (bytes + step - 1) / step * step
}

// Options returns the collectors and options worth trying, with no heap: the
// record's own first, then the remedies, then the runtime's other collectors.
func Options(r *trial.Record) []trial.Cell {
	own := r.Cell().Without(trial.HeapAxis, trial.HardwareAxis)
	kind := catalog.KindOf(own.Collector)
	runnable := slices.ContainsFunc(catalog.RuntimeCollectors(), func(c catalog.Collector) bool { return c.Name == own.Collector })
	if kind == catalog.JVM && !runnable {
		own.Collector = "jvm/g1"
	}
	cells := []trial.Cell{own}
	add := func(collector string, options map[string]string) {
		cell := own
		cell.Collector, cell.Options = collector, options
		if !slices.ContainsFunc(cells, func(c trial.Cell) bool { return c.Key() == cell.Key() }) {
			cells = append(cells, cell)
		}
	}
	for _, f := range r.Findings {
		for _, options := range remedies(f.Code, own, r) {
			add(own.Collector, options)
		}
	}
	switch kind {
	case catalog.JVM:
		add("jvm/g1", nil)
		add("jvm/parallel", nil)
		add("jvm/zgc", nil)
	case catalog.Go:
		add(own.Collector, map[string]string{"GOGC": "off"})
	case catalog.Mono:
		add(own.Collector, map[string]string{"major": "marksweep"})
	default:
	}
	return cells
}

// remedies returns the sets of options that may help a collector with a finding.
func remedies(code string, cell trial.Cell, r *trial.Record) []map[string]string {
	if catalog.KindOf(cell.Collector) != catalog.JVM {
		return nil
	}
	g1 := cell.Collector == "jvm/g1"
	switch {
	case code == trial.FindingHeapTooSmall && g1:
		return []map[string]string{{"G1ReservePercent": "20", "InitiatingHeapOccupancyPercent": "30"}}
	case code == trial.FindingHeapTooSmall && cell.Collector == "jvm/zgc":
		return []map[string]string{{"ZAllocationSpikeTolerance": "5"}}
	case code == trial.FindingExplicitGC && g1:
		return []map[string]string{{"DisableExplicitGC": "true"}, {"ExplicitGCInvokesConcurrent": "true"}}
	case code == trial.FindingExplicitGC:
		return []map[string]string{{"DisableExplicitGC": "true"}}
	case code == trial.FindingHumongous && g1:
		// G1 makes about 2,048 regions of 1 to 32 MiB.
		usual := max(int64(1)<<bits.Len64(uint64(r.HeapBytes/2049)), mib)
		return []map[string]string{
			{"G1HeapRegionSize": gcengine.FormatSize(min(4*usual, 32*mib))},
			{"G1HeapRegionSize": gcengine.FormatSize(min(16*usual, 32*mib))},
		}
	case code == trial.FindingMetaspace:
		return []map[string]string{{"MetaspaceSize": "256MiB"}}
	case code == trial.FindingSlowSafepoints:
		return []map[string]string{{"UseCountedLoopSafepoints": "true"}}
	case code == trial.FindingStarvedOfCPU && cell.Collector != "jvm/serial":
		return []map[string]string{{"ParallelGCThreads": strconv.Itoa(max(r.CPUs/2, 1))}}
	}
	return nil
}
