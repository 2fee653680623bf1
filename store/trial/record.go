package trial

import "time"

// Status says how a trial ended.
type Status string

// Every status but OK comes with an error that says why.
const (
	OK            Status = "ok"
	OutOfMemory   Status = "out-of-memory"
	Timeout       Status = "timeout"
	Crashed       Status = "crashed"
	WrongChecksum Status = "wrong-checksum"
	Unsupported   Status = "unsupported"
	Cancelled     Status = "cancelled"
)

// Record is the result of one trial. Its JSON names are a promise to users.
// Times are nanoseconds. A figure that was not measured is absent, never 0, so
// the figures for which 0 is a real value are pointers.
type Record struct {
	ID        string    `json:"id,omitempty"`
	Sweep     string    `json:"sweep,omitempty"`
	Repeat    int       `json:"repeat"`
	Attempt   int       `json:"attempt"`
	StartedAt time.Time `json:"started_at,omitzero"`
	EndedAt   time.Time `json:"ended_at,omitzero"`

	// Tuning is set in what 'gcfarm tune -o' writes.
	Tuning *Tuning `json:"tuning,omitempty"`

	Worker   string   `json:"worker,omitempty"`
	Hardware string   `json:"hardware,omitempty"`
	Machine  *Machine `json:"machine,omitempty"`
	Build    string   `json:"build,omitempty"`
	BuildID  string   `json:"build_id,omitempty"`
	Runtime  Runtime  `json:"runtime,omitzero"`
	// ProgramID is a digest of the jars or the executable of a user's program.
	ProgramID string `json:"program_id,omitempty"`

	Collector    string            `json:"collector"`
	Options      map[string]string `json:"options"`
	Workload     string            `json:"workload"`
	Params       map[string]string `json:"params"`
	Heap         string            `json:"heap,omitempty"`
	HeapBytes    int64             `json:"heap_bytes,omitempty"`
	MinHeapBytes int64             `json:"min_heap_bytes,omitempty"`
	CPUs         int               `json:"cpus,omitempty"`
	CPUList      []int             `json:"cpu_list,omitempty"`
	Warmup       int               `json:"warmup"`
	// Service says whether a load set the pace of a user's program.
	Service *bool `json:"service,omitempty"`

	// Baseline is that of the sweep, as AXIS=VALUE. Decide is the threshold at which
	// it repeated until decided, and Looks how many chances it had to stop.
	Baseline string  `json:"baseline,omitempty"`
	Decide   float64 `json:"decide,omitempty"`
	Looks    int     `json:"looks,omitempty"`
	// Unfinished marks a record that was exported while its sweep still ran.
	Unfinished bool `json:"unfinished,omitempty"`

	Status Status `json:"status"`
	Error  string `json:"error,omitempty"`
	// Failure is absent unless the program of a real runtime failed.
	Failure *Failure `json:"failure,omitempty"`
	// Checksum is an unsigned 64-bit number in decimal.
	Checksum   string `json:"checksum,omitempty"`
	Operations *int64 `json:"operations,omitempty"`
	Errors     *int64 `json:"errors,omitempty"`

	WallNS         *int64 `json:"wall_ns,omitempty"`
	CPUNS          *int64 `json:"cpu_ns,omitempty"`
	AllocatedBytes *int64 `json:"allocated_bytes,omitempty"`
	MaxRSSBytes    *int64 `json:"max_rss_bytes,omitempty"`
	Collections    *int64 `json:"collections,omitempty"`
	// HugePageBytes is the memory that the process had in huge pages.
	HugePageBytes *int64 `json:"huge_page_bytes,omitempty"`
	// PauseCPUNS is the part of CPUNS that was spent inside pauses.
	PauseCPUNS *int64 `json:"pause_cpu_ns,omitempty"`
	// LiveBytes is what survives a collection of the whole heap. If there was
	// none, it includes old garbage, and LiveIsUpperBound says so.
	LiveBytes        *int64 `json:"live_bytes,omitempty"`
	LiveIsUpperBound bool   `json:"live_is_upper_bound,omitempty"`
	// PromotedBytes is what young collections moved to the old generation.
	PromotedBytes *int64 `json:"promoted_bytes,omitempty"`
	// PauseShare is the part of WallNS that was paused, from 0 to 1.
	PauseShare *float64 `json:"pause_share,omitempty"`

	// Pauses last from the request to stop until mutators may run.
	Pauses *Distribution `json:"pauses,omitempty"`
	// TimeToSafepoint is the first part of each pause, until all have stopped.
	TimeToSafepoint *Distribution `json:"time_to_safepoint,omitempty"`
	// PausesAtSafepoint is each pause without its time to safepoint.
	PausesAtSafepoint *Distribution `json:"pauses_at_safepoint,omitempty"`
	// ResumeDelay is the time from release until each mutator really runs.
	ResumeDelay    *Distribution `json:"resume_delay,omitempty"`
	Stalls         *Distribution `json:"stalls,omitempty"`
	Latency        *Distribution `json:"latency,omitempty"`
	MeteredLatency *Distribution `json:"metered_latency,omitempty"`
	MMU            []MMUPoint    `json:"mmu,omitempty"`
	// PausesByCause has the largest total first.
	PausesByCause []CausePauses `json:"pauses_by_cause,omitempty"`
	// Findings has the gravest first.
	Findings []Finding `json:"findings,omitempty"`

	// PhaseNS is the total time in each named collector phase.
	PhaseNS   map[string]int64 `json:"phase_ns,omitempty"`
	Counters  map[string]int64 `json:"counters,omitempty"`
	Warnings  []Warning        `json:"warnings,omitempty"`
	Artifacts []Artifact       `json:"artifacts,omitempty"`
	Timeline  *Timeline        `json:"timeline,omitempty"`
	Retainers []Census         `json:"retainers,omitempty"`
}

// Runtime identifies what ran the trial.
type Runtime struct {
	// Name is "gcengine", "jvm", "mono" or "go".
	Name string `json:"name"`
	// Label is the runtime's name in the sweep ("jdk25"), if it had one.
	Label   string   `json:"label,omitempty"`
	Version string   `json:"version,omitempty"`
	Flags   []string `json:"flags"`
	// FlagSet is what the option "flags" stood for in the worker's programs file.
	FlagSet []string `json:"flag_set,omitempty"`
}

// Machine describes the host of a worker.
type Machine struct {
	OS          string `json:"os"`
	Arch        string `json:"arch"`
	Kernel      string `json:"kernel,omitempty"`
	CPUModel    string `json:"cpu_model,omitempty"`
	Cores       int    `json:"cores,omitempty"`
	Threads     int    `json:"threads,omitempty"`
	MemoryBytes int64  `json:"memory_bytes,omitempty"`
}

// Distribution summarises a set of durations.
type Distribution struct {
	Count   int64  `json:"count"`
	TotalNS *int64 `json:"total_ns,omitempty"`
	P50NS   *int64 `json:"p50_ns,omitempty"`
	P90NS   *int64 `json:"p90_ns,omitempty"`
	P99NS   *int64 `json:"p99_ns,omitempty"`
	P999NS  *int64 `json:"p999_ns,omitempty"`
	MaxNS   *int64 `json:"max_ns,omitempty"`
	// Histogram is HdrHistogram's compressed encoding, in base64.
	Histogram string `json:"histogram,omitempty"`
}

// MMUPoint is the minimum mutator utilisation for one window length.
type MMUPoint struct {
	WindowNS    int64   `json:"window_ns"`
	Utilization float64 `json:"utilization"`
}

// Warning is a reason to doubt a trial's figures.
type Warning struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// Artifact is a file that a trial left.
type Artifact struct {
	// Kind is ArtifactEvents, ArtifactRetainers, ArtifactGCLog or ArtifactOutput.
	Kind string `json:"kind"`
	// Name is a file name without a folder, unique within the trial.
	Name  string `json:"name"`
	Bytes int64  `json:"bytes"`
}

// Timeline places what the collector did within the measured round. Offsets
// count from the round's start.
type Timeline struct {
	Pauses     []Span      `json:"pauses,omitempty"`
	Stalls     []Span      `json:"stalls,omitempty"`
	Concurrent []Span      `json:"concurrent,omitempty"`
	Occupancy  []Occupancy `json:"occupancy,omitempty"`
	// AfterCollection is known for the runtimes that log it, and not for the engine.
	AfterCollection []Survivors `json:"after_collection,omitempty"`
	// Thinned says that only some entries were kept, to bound the record.
	Thinned bool `json:"thinned,omitempty"`
}

// Span is a named stretch of time.
type Span struct {
	Name       string `json:"name,omitempty"`
	StartNS    int64  `json:"start_ns"`
	DurationNS int64  `json:"duration_ns"`
}

// Occupancy is the heap in use at one moment.
type Occupancy struct {
	AtNS  int64 `json:"at_ns"`
	Bytes int64 `json:"bytes"`
}

// Census is one sample of the retainer profile, largest set first.
type Census struct {
	AtNS           int64         `json:"at_ns"`
	AllocatedBytes int64         `json:"allocated_bytes"`
	Sets           []RetainerSet `json:"sets"`
}

// RetainerSet is the memory that one set of retainers keeps alive.
type RetainerSet struct {
	Retainers []string `json:"retainers"`
	Bytes     int64    `json:"bytes"`
	Objects   int64    `json:"objects"`
}
