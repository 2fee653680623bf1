package gcengine

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/eventlog"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/retainer"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// observers are the event log and the retainer profiler of a heap. One that the
// configuration does not ask for is nil, and costs nothing.
type observers struct {
	log       *eventlog.Log
	profiling bool
	profiler  *retainer.Profiler
}

func (o *observers) open(config Config, setup vm.Setup) (err error) {
	o.profiling = config.ProfileRetainers
	if config.EventLog != "" {
		setup.Events.Objects = setup.Options.String("event-level") == "object"
		o.log, err = eventlog.Create(setup.Events, config.EventLog, setup.Options.Size("event-limit"))
	}
	return err
}

func (o *observers) startRound(core *vm.Heap, r *round, history int) {
	if !o.profiling {
		return
	}
	o.profiler = retainer.New(core, func(slot mem.Addr) string {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.globals[slot]
	})
	o.profiler.Start(history)
}

func (o *observers) close() error {
	if o.log == nil {
		return nil
	}
	return o.log.Close()
}
