package gcengine

import (
	"fmt"

	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// observers are the event log and the retainer profiler of a heap.
type observers struct{}

func (*observers) open(config Config, _ vm.Setup) error {
	if config.EventLog != "" || config.ProfileRetainers {
		return fmt.Errorf("%w: event logs and retainer profiles", ErrUnsupported)
	}
	return nil
}

func (*observers) startRound(*vm.Heap, *round) {}

func (*observers) close() error { return nil }
