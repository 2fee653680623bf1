package gclog

import "bytes"

// startLine parses the lines with which a JVM describes itself.
func (h *HotSpot) startLine(message []byte) bool {
	if collector := announcedCollector(message); collector != "" {
		h.start(collector)
		return true
	}
	if hasPrefix(message, "Cancelling concurrent GC: ") && h.facts.Collector == "" {
		h.facts.Collector = "jvm/shenandoah"
		return true
	}
	// Any program might print the others, so without tags they count only in the
	// log's opening, and decorated as the log is.
	inOpening := h.facts.Lines > 0 && h.numbers.count == 0
	alike := bytes.Count(h.decorators, []byte("[")) == bytes.Count(h.lastDecorators, []byte("["))
	if known := hasGCTags(h.decorators) || (inOpening && alike); !known {
		return false
	}
	switch {
	case hasPrefix(message, "Version: ") && bytes.HasSuffix(message, []byte(")")):
		version, _, _ := bytes.Cut(message[len("Version: "):], []byte(" "))
		h.facts.Version = string(version)
	case hasPrefix(message, "CPUs: "):
		if n, rest, ok := integer(after(message, "total, ")); ok && hasPrefix(rest, " available") {
			h.facts.CPUs = int(n)
		}
	case hasPrefix(message, "Heap Max Capacity: "), hasPrefix(message, "Max Capacity: "):
		h.heapLimit(after(message, ": "))
	case hasPrefix(message, "Heap Region Size: "), hasPrefix(message, "Heap region size: "):
		if n, _, ok := size(after(message, ": ")); ok {
			h.regionBytes = n
		}
	case hasPrefix(message, "Heap address: ") && h.facts.HeapBytes == 0:
		h.heapLimit(after(message, "size: "))
	default:
		return false
	}
	return true
}

func (h *HotSpot) heapLimit(text []byte) {
	if n, _, ok := size(text); ok {
		h.facts.HeapBytes = n
	}
}

func (h *HotSpot) start(collector string) {
	h.facts.Collector, h.facts.PausesLogged, h.facts.FromStart = collector, true, true
	h.facts.StallsLogged = h.facts.StallsLogged || collector == "jvm/zgc"
}

func announcedCollector(message []byte) string {
	switch string(message) {
	case "Using Serial":
		return "jvm/serial"
	case "Using Parallel":
		return "jvm/parallel"
	case "Using G1":
		return "jvm/g1"
	case "Using The Z Garbage Collector":
		return "jvm/zgc"
	case "Using Shenandoah":
		return "jvm/shenandoah"
	case "Using Concurrent Mark Sweep":
		return "jvm/cms"
	case "Using Epsilon", "Using Epsilon GC":
		return "jvm/epsilon"
	}
	return ""
}

// guessCollector knows a collector by words that it alone uses, for a log whose
// opening has been rotated away.
func guessCollector(text []byte) string {
	for _, sign := range [...]struct{ prefix, collector string }{
		{"DefNew", "jvm/serial"}, {"Tenured", "jvm/serial"},
		{"PSYoungGen", "jvm/parallel"}, {"Pause Full (Ergonomics)", "jvm/parallel"},
		{"Pause Young (Normal)", "jvm/g1"}, {"Pause Young (Concurrent", "jvm/g1"}, {"Pause Young (Mixed)", "jvm/g1"},
		{"Pause Young (Prepare", "jvm/g1"}, {"Pause Young (G1", "jvm/g1"}, {"Pause Full (G1", "jvm/g1"},
		{"Eden regions", "jvm/g1"}, {"Pause Cleanup", "jvm/g1"}, {"Concurrent Mark Cycle", "jvm/g1"},
		{"Garbage Collection (", "jvm/zgc"}, {"Major Collection (", "jvm/zgc"}, {"Minor Collection (", "jvm/zgc"},
		{"Pause Mark ", "jvm/zgc"}, {"Pause Relocate ", "jvm/zgc"},
		{"Pause Init ", "jvm/shenandoah"}, {"Pause Final ", "jvm/shenandoah"}, {"Pause Degenerated", "jvm/shenandoah"},
		{"Concurrent reset", "jvm/shenandoah"}, {"ParNew", "jvm/cms"},
	} {
		if hasPrefix(text, sign.prefix) {
			return sign.collector
		}
	}
	return ""
}
