package trial

// Stage is a part of the life of a trial's program.
type Stage string

// The stages, in their order.
const (
	Starting  Stage = "starting"
	WarmingUp Stage = "warming-up"
	Measured  Stage = "measured"
)

// Failure is the evidence that a failed trial of a real runtime leaves.
type Failure struct {
	// Stage is the one in which it failed.
	Stage Stage `json:"stage"`
	// Output and GCLog are the last lines of what the program printed, and of its
	// collector's log.
	Output string `json:"output,omitempty"`
	GCLog  string `json:"gc_log,omitempty"`
}
