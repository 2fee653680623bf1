package coordinator

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store/tables"
	"github.com/gcfarm/gcfarm/store/trial"
)

const (
	// maxFetches is how many parcels are fetched at once. Other results pass them by.
	maxFetches     = 16
	maxRecordBytes = 256 << 20
	// A fetch asks for one piece at a time, whose size follows the link's speed.
	leastPiece = 4 << 10
	firstPiece = 32 << 10
	mostPiece  = 1 << 20
)

var (
	// errUnusable marks a result that no retry will mend. Its trial runs again.
	errUnusable = errors.New("unusable result")
	errTransfer = errors.New("the transfer from the worker failed")
)

// parcels holds the trials whose parcels are being fetched, or wait their turn. Only
// one for each trial, so that no two attempts mix their artifacts.
type parcels struct {
	queue chan *fetch

	mu     sync.Mutex
	trials map[string]bool
}

func newParcels() *parcels {
	return &parcels{queue: make(chan *fetch, 1<<10), trials: map[string]bool{}}
}

func (c *Coordinator) onParcel(msg *nats.Msg) {
	f := &fetch{c: c, offer: msg, piece: firstPiece}
	err := wire.Decode(msg.Data, &f.Parcel)
	if err == nil && (f.RecordBytes <= 0 || f.RecordBytes > maxRecordBytes) {
		err = fmt.Errorf("the record of trial %q has %d bytes, not 1 to %d", f.Trial, f.RecordBytes, maxRecordBytes)
	}
	if err != nil {
		c.reject(msg.Subject, msg.Data, err)
	}
	done := err != nil || !c.wanted(f.Sweep, f.Trial)
	if c.respond(msg, &wire.Pickup{Done: done}); done {
		return
	}
	p := c.parcels
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.trials[f.Trial] && len(p.queue) < cap(p.queue) {
		p.trials[f.Trial] = true
		p.queue <- f
	}
}

func (c *Coordinator) parcelLoop(ctx context.Context) {
	var fetchers sync.WaitGroup
	for range maxFetches {
		fetchers.Go(func() {
			for {
				select {
				case <-ctx.Done():
					return
				case f := <-c.parcels.queue:
					f.run(ctx)
					c.parcels.mu.Lock()
					delete(c.parcels.trials, f.Trial)
					c.parcels.mu.Unlock()
				}
			}
		})
	}
	fetchers.Wait()
}

// A fetch brings one parcel from its worker into the store.
type fetch struct {
	wire.Parcel
	c     *Coordinator
	offer *nats.Msg
	piece int64
}

func (f *fetch) run(ctx context.Context) {
	c := f.c
	record, err := f.receive(ctx)
	if err == nil {
		err = c.commit(&wire.Result{Ticket: f.Ticket, Record: record})
	}
	switch {
	case ctx.Err() != nil && err != nil:
		return
	case errors.Is(err, errUnusable):
		c.reject(f.offer.Subject, f.offer.Data, err)
	case err == nil || !c.wanted(f.Sweep, f.Trial):
	default:
		// A worker that has gone is no fault of the farm, and one that has not will report this.
		if !errors.Is(err, errTransfer) {
			c.metrics.storeErrors.Inc()
			if c.health.fail(resultFault(f.Ticket), err) {
				c.log.Error("cannot store a result; its worker keeps it", "trial", f.Trial, "error", err)
			}
		}
		c.respond(f.offer, &wire.Pickup{Problem: err.Error()})
		return
	}
	c.respond(f.offer, &wire.Pickup{Done: true})
}

// receive returns the record, once its artifacts are in the store.
func (f *fetch) receive(ctx context.Context) (record *trial.Record, err error) {
	data, err := io.ReadAll(&part{ctx: ctx, fetch: f, end: f.RecordBytes})
	if err != nil {
		return nil, err
	}
	if err = json.Unmarshal(data, &record); err == nil {
		err = checkRecord(record)
	}
	key, keyErr := tables.ParseKey(f.Trial) // a probe has none, and no artifacts
	if err == nil && len(record.Artifacts) > 0 {
		err = keyErr
	}
	if err != nil {
		return nil, classified{errUnusable, fmt.Errorf("malformed result of trial %q: %w", f.Trial, err)}
	}
	sent, total := slices.Clone(record.Artifacts), int64(0)
	wire.LimitArtifacts(record, f.c.config.ArtifactLimit)
	for _, a := range record.Artifacts {
		total += a.Bytes
	}
	// Better not to begin than to fill the disk to its last byte.
	if err := f.c.file.NeedRoom(total + f.RecordBytes); err != nil {
		return nil, err
	}
	offset := f.RecordBytes
	for _, a := range sent {
		if slices.Contains(record.Artifacts, a) {
			if _, err := f.c.store.WriteArtifact(key, a.Name, &part{ctx: ctx, fetch: f, offset: offset, end: offset + a.Bytes}); err != nil {
				return nil, err
			}
		}
		offset += a.Bytes
	}
	return record, nil
}

// A part reads a stretch of a parcel.
type part struct {
	ctx         context.Context
	fetch       *fetch
	offset, end int64
	fetched     []byte
}

func (p *part) Read(into []byte) (n int, err error) {
	if len(p.fetched) == 0 {
		if p.offset == p.end {
			return 0, io.EOF
		}
		if p.fetched, err = p.fetch.next(p.ctx, p.offset, p.end-p.offset); err != nil {
			return 0, fmt.Errorf("%w: %w", errTransfer, err)
		}
		p.offset += int64(len(p.fetched))
	}
	n = copy(into, p.fetched)
	p.fetched = p.fetched[n:]
	return n, nil
}

// next fetches at most so many bytes. A piece takes less than a heartbeat's interval,
// since they share the link. The deadline is for one piece, so it follows progress.
func (f *fetch) next(ctx context.Context, offset, most int64) ([]byte, error) {
	c, interval := f.c, wire.HeartbeatInterval(f.c.config.Lease)
	for begun := time.Now(); ; f.piece = leastPiece {
		length := min(most, f.piece, wire.MaxBody(c.nc))
		request, err := wire.Encode(&wire.Pickup{Offset: offset, Length: length})
		if err != nil {
			return nil, err
		}
		asked := time.Now()
		patient, cancel := context.WithTimeout(ctx, max(requestTimeout/2, c.roster.grace))
		reply, err := c.nc.RequestWithContext(patient, f.offer.Reply, request)
		cancel()
		switch took := time.Since(asked); {
		case errors.Is(err, context.DeadlineExceeded) && time.Since(begun) < c.config.Lease:
			continue
		case err != nil:
			return nil, err
		case len(reply.Data) == 0 || int64(len(reply.Data)) > length:
			return nil, fmt.Errorf("it sent %d bytes for %d", len(reply.Data), length)
		case took > interval:
			f.piece = max(f.piece/2, leastPiece)
		case took < interval/2 && length == f.piece:
			f.piece = min(f.piece*2, mostPiece)
		}
		return reply.Data, nil
	}
}
