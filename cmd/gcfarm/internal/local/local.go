// Package local puts a farm together in one process: the store, NATS, the
// coordinator and any local workers.
package local

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/broker"
	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store"
	"github.com/gcfarm/gcfarm/worker"
)

const (
	firstPoll   = 5 * time.Millisecond
	slowestPoll = 200 * time.Millisecond
)

// ErrWorkerConfig marks an error in a local worker's configuration.
var ErrWorkerConfig = errors.New("the local worker")

// Config describes a farm. Only Data is required.
type Config struct {
	// Data is the folder of the store, and of the embedded NATS's streams.
	Data string
	// NATS, if it has a URL, is used in place of an embedded server.
	NATS broker.Client
	// NATSListen is where the embedded server takes other processes' workers,
	// guarded by Token and TLS. If empty, it opens no port.
	NATSListen string
	Token      string
	TLS        *tls.Config

	// Lease, ArtifactLimit, Replicas and FixedFleet are those of coordinator.Config.
	Lease         time.Duration
	ArtifactLimit int64
	Replicas      int
	FixedFleet    bool

	// Worker, if set, describes a local worker.
	Worker *worker.Config
	Logger *slog.Logger
}

// Farm is a running farm.
type Farm struct {
	Coordinator *coordinator.Coordinator

	config   Config
	store    *store.Store
	embedded *broker.Embedded
	nc       *nats.Conn

	// stopping ends when Close is called, and stops the local workers.
	stopping context.Context
	stop     context.CancelFunc
	workers  sync.WaitGroup
	close    func() error
}

// Start starts a farm; ctx bounds only that. With embedded NATS, the farm is
// ready and its local worker has joined when Start returns.
func Start(ctx context.Context, config Config) (*Farm, error) {
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	f := &Farm{config: config}
	f.stopping, f.stop = context.WithCancel(context.WithoutCancel(ctx))
	f.close = sync.OnceValue(f.shutDown)
	if err := f.start(ctx); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func (f *Farm) start(ctx context.Context) (err error) {
	config := &f.config
	config.Logger.Info("checking the store, and migrating it if an older release wrote it", "data", config.Data)
	// The store's lock comes first: it also guards the streams' folder.
	if f.store, err = store.Open(filepath.Join(config.Data, store.FileName)); err != nil {
		return err
	}
	if config.NATS.URL == "" {
		f.embedded, err = broker.Start(broker.Config{
			Dir: filepath.Join(config.Data, "nats"), Listen: config.NATSListen, Token: config.Token, TLS: config.TLS, Logger: config.Logger,
		})
		if err != nil {
			return err
		}
	}
	if f.nc, err = f.connect("gcfarm coordinator"); err != nil {
		return err
	}
	f.Coordinator, err = coordinator.Start(f.store, f.nc, coordinator.Config{
		Lease: config.Lease, ArtifactLimit: config.ArtifactLimit, Replicas: config.Replicas, FixedFleet: config.FixedFleet, Logger: config.Logger,
	})
	if err != nil {
		return err
	}
	if f.embedded != nil {
		// On a full disk it stays unready, and must start all the same.
		const patience = 5 * time.Second
		ready, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		_ = poll(ready, func() bool { return f.Coordinator.Ready() == nil })
	}
	if config.Worker != nil {
		return f.AddWorker(ctx, *config.Worker)
	}
	return ctx.Err()
}

// connect opens another connection to the farm's NATS.
func (f *Farm) connect(name string) (*nats.Conn, error) {
	if f.embedded != nil {
		return f.embedded.Connect(name, f.config.Logger)
	}
	return f.config.NATS.ConnectSoon(name, f.config.Logger)
}

// NATSAddress is where workers connect, and empty if they cannot.
func (f *Farm) NATSAddress() string {
	if f.embedded != nil {
		return f.embedded.URL()
	}
	return f.config.NATS.Address()
}

// AddWorker starts a worker in this process, which runs until Close. Unless NATS
// is down, it has joined when AddWorker returns.
func (f *Farm) AddWorker(ctx context.Context, config worker.Config) error {
	config.Logger = cmp.Or(config.Logger, f.config.Logger)
	w, err := worker.New(config)
	if err != nil {
		return workerConfigError{err}
	}
	return f.Join(ctx, w)
}

// Join is AddWorker for a worker that has been made.
func (f *Farm) Join(ctx context.Context, w *worker.Worker) error {
	nc, err := f.connect("gcfarm worker " + w.Name())
	if err != nil {
		return err
	}
	before := time.Now()
	f.workers.Go(func() {
		defer nc.Close()
		if err := w.Run(f.stopping, nc); err != nil {
			f.config.Logger.Error("the local worker stopped", "error", err)
		}
	})
	return poll(ctx, func() bool {
		return !nc.IsConnected() || slices.ContainsFunc(f.Coordinator.Workers(), func(live wire.Worker) bool {
			return live.Name == w.Name() && !live.StartedAt.Before(before)
		})
	})
}

type workerConfigError struct{ error }

func (e workerConfigError) Unwrap() []error { return []error{ErrWorkerConfig, e.error} }

// poll asks less and less often, since it shares the machine with trials.
func poll(ctx context.Context, done func() bool) error {
	for interval := firstPoll; ; interval = min(2*interval, slowestPoll) {
		if done() {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(interval):
		}
	}
}

// Close stops the farm. Local workers hand their trials back, and the next farm
// in the same folder resumes every sweep.
func (f *Farm) Close() error { return f.close() }

func (f *Farm) shutDown() error {
	f.stop()
	f.workers.Wait()
	if f.Coordinator != nil {
		f.Coordinator.Close()
	}
	if f.nc != nil {
		f.nc.Close()
	}
	if f.embedded != nil {
		f.embedded.Close()
	}
	if f.store != nil {
		return f.store.Close()
	}
	return nil
}
