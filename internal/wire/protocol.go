package wire

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/store/trial"
)

// Version is the version of the messages below. Adding a field that an older
// reader may ignore does not change it.
const Version = 2

// The JetStream assets of a farm. The coordinator creates them, and can rebuild
// all that they hold from its store.
const (
	WorkStream     = "GCFARM_WORK"
	ResultStream   = "GCFARM_RESULTS"
	RejectedStream = "GCFARM_REJECTED"
)

// The subjects of a farm.
const (
	// WorkSubjects matches every WorkSubject.
	WorkSubjects = "gcfarm.work.>"
	// ResultSubject carries a Result into ResultStream.
	ResultSubject = "gcfarm.result"
	// RejectedSubject carries a message that could not be read into RejectedStream.
	RejectedSubject = "gcfarm.rejected"
	// HeartbeatSubject carries a Heartbeat, which Orders answers.
	HeartbeatSubject = "gcfarm.heartbeat"
	// ClaimSubject carries a Claim, which a Ruling answers.
	ClaimSubject = "gcfarm.claim"
	// RollCallSubject asks every worker for a heartbeat now.
	RollCallSubject = "gcfarm.rollcall"
	// ParcelSubject carries a Parcel. Each Pickup goes to its reply subject.
	ParcelSubject = "gcfarm.parcel"
	// CoordinatorSubject carries a Presence, with which a coordinator also answers a request.
	CoordinatorSubject = "gcfarm.coordinator"
)

// ReasonHeader says why a message on RejectedSubject was set aside.
const ReasonHeader = "Gcfarm-Reason"

// WorkSubject carries a Job. Any part may be the wildcard "*". Since each trial
// has a subject of its own, one request lists all that are queued.
func WorkSubject(needToken, sweep, trialID string) string {
	return "gcfarm.work." + needToken + "." + sweep + "." + trialID
}

// WakeSubject tells the idle workers of a class that there is work. The body is
// the current Orders.RoutesVersion.
func WakeSubject(hardware string) string {
	return "gcfarm.wake.x" + hex.EncodeToString([]byte(hardware))
}

// Envelope starts every message.
type Envelope struct {
	Version int `json:"v"`
}

func (e *Envelope) envelope() *Envelope { return e }

// Message is a pointer to one of the message types.
type Message interface{ envelope() *Envelope }

// VersionError reports a message of an unknown wire version.
type VersionError struct{ Got int }

func (e *VersionError) Error() string {
	return fmt.Sprintf("wire version %d is not supported, only version %d; run the same gcfarm release on coordinator and workers",
		e.Got, Version)
}

// Encode stamps a message with the version and serialises it.
func Encode(m Message) ([]byte, error) {
	m.envelope().Version = Version
	return json.Marshal(m)
}

// Decode reads a message. If it is of another version, whatever its shape, the
// error is a *VersionError.
func Decode(data []byte, m Message) error {
	err := json.Unmarshal(data, m)
	switch got := m.envelope().Version; {
	case got != Version && (err == nil || got != 0):
		return &VersionError{got}
	case err != nil:
		return fmt.Errorf("malformed message: %w", err)
	}
	return nil
}

// Ticket names one dispatch of a trial.
type Ticket struct {
	Sweep    string `json:"sweep"`
	Trial    string `json:"trial"`
	Dispatch int    `json:"dispatch"`
}

// Job asks a worker to run a trial.
type Job struct {
	Envelope
	Ticket
	Spec    trial.Spec `json:"spec"`
	Attempt int        `json:"attempt"`
	Probe   bool       `json:"probe,omitempty"`
	// Confirm says that the trial may be running elsewhere. Like a redelivery,
	// such a job is run only after a Claim.
	Confirm bool `json:"confirm,omitempty"`
	// ArtifactLimit bounds the bytes of all of the trial's artifacts together.
	ArtifactLimit int64 `json:"artifact_limit,omitempty"`
}

// Result ends a job. It has either HandedBack, or a Record that lists no artifacts.
type Result struct {
	Envelope
	Ticket
	Record *trial.Record `json:"record,omitempty"`
	// HandedBack says that the worker was told to stop, which costs no attempt.
	HandedBack bool `json:"handed_back,omitempty"`
}

// Parcel offers a result that has artifacts or is too large for a message. Its bytes
// are the record's JSON and then each artifact that it lists. They stay with the
// worker, which repeats the offer and keeps its job until the coordinator has them.
// So they take no room in NATS, and move at the pace of the slowest link.
type Parcel struct {
	Envelope
	Ticket
	RecordBytes int64 `json:"record_bytes"`
}

// Pickup answers a Parcel. With no field set, it says to wait.
type Pickup struct {
	Envelope
	// Length, unless 0, asks for so many bytes from Offset on, as the reply.
	Offset int64 `json:"offset,omitempty"`
	Length int64 `json:"length,omitempty"`
	// Problem says why an attempt failed. The next offer starts another.
	Problem string `json:"problem,omitempty"`
	// Done says that the coordinator needs no more of the parcel.
	Done bool `json:"done,omitempty"`
}

// Presence says that a coordinator uses this NATS.
type Presence struct {
	Envelope
	ID   string `json:"id"`
	Host string `json:"host"`
	// Since is when it first reached NATS. Of two, the later one must exit.
	Since time.Time `json:"since"`
}

// Heartbeat says that a worker lives, what it offers and which trial it holds.
type Heartbeat struct {
	Envelope
	Worker Worker `json:"worker"`
	// Catalog is large, and sent only when Orders.Introduce asks for it.
	Catalog *catalog.Catalog `json:"catalog,omitempty"`
	Leaving bool             `json:"leaving,omitempty"`
}

// Orders answers a heartbeat.
type Orders struct {
	Envelope
	// Refused says why the worker cannot join. Every version has this field.
	Refused string `json:"refused,omitempty"`
	// Introduce asks for another heartbeat, with the catalog.
	Introduce bool          `json:"introduce,omitempty"`
	Lease     time.Duration `json:"lease_ns"`
	// Routes names the consumers of WorkStream whose needs the worker meets.
	Routes        []string `json:"routes,omitempty"`
	RoutesVersion string   `json:"routes_version"`
	// Stop names the worker's trial if that is cancelled or has a result.
	Stop string `json:"stop,omitempty"`
}

// HeartbeatInterval is how often a worker beats and extends its lease.
func HeartbeatInterval(lease time.Duration) time.Duration { return min(lease/6, 2*time.Second) }

// Claim asks whether to run a job that another worker may have started.
type Claim struct {
	Envelope
	Ticket
	WorkerID    string `json:"worker_id"`
	Redelivered bool   `json:"redelivered,omitempty"`
}

// Verdict says what to do with a claimed job.
type Verdict string

// The verdicts.
const (
	// VerdictRun grants the job.
	VerdictRun Verdict = "run"
	// VerdictWait leaves the job unacknowledged, to come back after a lease.
	VerdictWait Verdict = "wait"
	// VerdictDrop acknowledges the job without running it.
	VerdictDrop Verdict = "drop"
)

// Ruling answers a claim.
type Ruling struct {
	Envelope
	Verdict Verdict `json:"verdict"`
	Attempt int     `json:"attempt,omitempty"`
}
