package trial

// Finding is a trouble that a trial's collections show.
type Finding struct {
	// Code is one of the constants below.
	Code string `json:"code"`
	// Message gives the evidence in words, and Evidence the same figures by name.
	Message  string             `json:"message"`
	Evidence map[string]float64 `json:"evidence,omitempty"`
	// FromNS and ToNS say when it showed, on the clock of the timeline. They are
	// absent if the log has no times.
	FromNS *int64 `json:"from_ns,omitempty"`
	ToNS   *int64 `json:"to_ns,omitempty"`
	Remedy string `json:"remedy"`
}

// The codes of findings, the gravest first.
const (
	FindingOutOfMemory    = "out-of-memory"
	FindingLeak           = "leak-suspected"
	FindingHeapTooSmall   = "heap-too-small"
	FindingExplicitGC     = "explicit-gc"
	FindingHumongous      = "humongous-allocation"
	FindingMetaspace      = "metaspace"
	FindingSlowSafepoints = "slow-safepoints"
	FindingStarvedOfCPU   = "starved-of-cpu"
	FindingHeapOversized  = "heap-oversized"
)

// CausePauses sums the pauses that had one cause, in the runtime's words.
type CausePauses struct {
	Cause   string `json:"cause"`
	Count   int64  `json:"count"`
	TotalNS int64  `json:"total_ns"`
	MaxNS   int64  `json:"max_ns"`
}

// Survivors is the heap in use after a collection.
type Survivors struct {
	AtNS  int64 `json:"at_ns"`
	Bytes int64 `json:"bytes"`
	// Whole says that the whole heap had been collected, so that Bytes is about
	// what was live. Otherwise it includes old garbage.
	Whole bool `json:"whole,omitempty"`
}
