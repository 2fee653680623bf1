package runner

import (
	"context"
	"encoding/json"
	"os"
	"os/signal"
	"syscall"

	"github.com/gcfarm/gcfarm/store/trial"
	"github.com/gcfarm/gcfarm/worker/internal/child"
	"github.com/gcfarm/gcfarm/worker/internal/runtimes"
)

// A runner starts its own executable, which may be gcfarm, a test, or a user's
// program that embeds a worker. Taking over here, before any main function,
// makes each of them a trial process with no hook that could be forgotten.
func init() { child.Executable{OnRuntime: measureOnRuntime}.Serve() }

// request is a child.Request with what only real runtimes need.
type request struct {
	child.Request
	Programs   *runtimes.Host `json:"programs,omitempty"`
	DriverCPUs []int          `json:"driver_cpus,omitempty"`
	ShowOutput bool           `json:"show_output,omitempty"`
}

func measureOnRuntime(message json.RawMessage) (trial.Record, error) {
	var req request
	if err := json.Unmarshal(message, &req); err != nil {
		return trial.Record{}, err
	}
	if req.ShowOutput {
		req.Programs.Output = os.Stdout
	}
	req.Programs.ArtifactDir = req.ArtifactDir
	// The runner cancels so if the program has a teardown to run.
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	return req.Programs.Run(ctx, req.Spec, req.DriverCPUs), nil
}
