package coordinator

import (
	"cmp"
	"fmt"
	"log/slog"
	"time"
)

// The defaults of Config, and the shortest lease that leaves time for a heartbeat.
// They are not promised.
const (
	DefaultLease         = 30 * time.Second
	DefaultArtifactLimit = 256 << 20
	MinLease             = 500 * time.Millisecond
)

// Config holds a coordinator's settings. The zero value of each is its default.
type Config struct {
	// Lease is how long a silent worker keeps its trial: 30 s by default, and at
	// least 500 ms.
	Lease time.Duration
	// ArtifactLimit bounds the bytes of one trial's artifacts together: 256 MiB by
	// default.
	ArtifactLimit int64
	// Replicas is the number of NATS servers that hold each stream: 1 by default.
	Replicas int
	// Logger gets what happens to sweeps and workers. Nil discards it.
	Logger *slog.Logger
	// FixedFleet says that no worker joins after a sweep is submitted, so that none
	// waits for more CPUs. It is not promised.
	FixedFleet bool
}

// complete fills in the defaults, and checks the rest.
func (config *Config) complete() error {
	config.Lease = cmp.Or(config.Lease, DefaultLease)
	config.ArtifactLimit = cmp.Or(config.ArtifactLimit, DefaultArtifactLimit)
	config.Replicas = cmp.Or(config.Replicas, 1)
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	if config.ArtifactLimit < 0 || config.Replicas < 0 {
		return fmt.Errorf("the artifact limit (%d) and the number of replicas (%d) cannot be negative", config.ArtifactLimit, config.Replicas)
	}
	if config.Lease < MinLease {
		return fmt.Errorf("a lease of %v is too short; the minimum is %v", config.Lease, MinLease)
	}
	return nil
}
