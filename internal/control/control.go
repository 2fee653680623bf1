// Package control is how the dashboard and the commands drive a coordinator. Its
// operations take and return internal types, so they cannot be methods of
// coordinator.Coordinator, all of which are a promise to users.
package control

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store/tables"
	"github.com/gcfarm/gcfarm/store/trial"
)

// The errors of a Farm that callers can tell apart with errors.Is.
var (
	ErrNotFound = tables.ErrNotFound
	ErrNoSpace  = tables.ErrNoSpace
	ErrInvalid  = errors.New("invalid request")
	ErrConflict = errors.New("conflict")
)

// The defaults of coordinator.Config, and the shortest lease that leaves time
// for a heartbeat.
const (
	DefaultLease         = 30 * time.Second
	DefaultArtifactLimit = 256 << 20
	MinLease             = 500 * time.Millisecond
)

// Farm is a running coordinator, whose methods document each operation. A ref is
// a sweep's ID, a unique prefix of that, or "latest".
type Farm interface {
	// Changes.
	Submit(ctx context.Context, source []byte, idempotencyKey string) (wire.SweepStatus, error)
	Import(ctx context.Context, in wire.Import, idempotencyKey string) (wire.SweepStatus, error)
	Cancel(ctx context.Context, ref string) (wire.SweepStatus, error)
	Delete(ctx context.Context, ref string) error

	// Sweeps and their results.
	Sweep(ref string) (wire.SweepStatus, error)
	Sweeps(cursor string, limit int) (wire.SweepPage, error)
	Source(ref string) ([]byte, error)
	Briefs(ref string) ([]trial.Record, error)
	Summaries(ref string) ([]trial.Record, error)
	SummariesOf(trialIDs []string) ([]trial.Record, error)
	Export(ref string, fn func(trial.Record) error) error
	Trial(id string) (trial.Record, error)
	Artifact(trialID, name string) (*io.SectionReader, error)
	History(trialID string, limit int) ([]wire.CellRun, error)

	// The farm as a whole.
	Ready() error
	Workers() []wire.Worker
	Queues() []wire.Queue
	Catalog() catalog.Catalog
	Metrics() http.Handler
	Backup() (io.ReadCloser, int64, error)
}

// Handle is what a coordinator.Coordinator embeds to carry its Farm. It exports
// nothing, so only this module, which can call Of, reaches the operations.
type Handle struct {
	operations Farm
}

// NewHandle returns the handle of a farm.
func NewHandle(f Farm) Handle { return Handle{f} }

func (h *Handle) farm() Farm { return h.operations }

// Of returns the operations of a *coordinator.Coordinator.
func Of(coordinator interface{ farm() Farm }) Farm { return coordinator.farm() }
