package coordinator

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store/tables"
	"github.com/gcfarm/gcfarm/store/trial"
)

const (
	downloadTimeout = 10 * time.Minute
	maxRecordBytes  = 256 << 20
	resultRetry     = time.Second
)

// errUnusable marks a result that no retry will mend. Its trial runs again.
var errUnusable = errors.New("unusable result")

// resultLoop stores results. Those that arrive during one commit share the next.
func (c *Coordinator) resultLoop(ctx context.Context) {
	for {
		var batch []jetstream.Msg
		select {
		case <-ctx.Done():
			return
		case msg := <-c.queues.results:
			batch = append(batch, msg)
		}
		for range len(c.queues.results) {
			batch = append(batch, <-c.queues.results)
		}
		c.ingest(ctx, batch)
	}
}

// ingest acknowledges a message only after the commit. If an acknowledgement is
// lost, the result comes again and finds no task.
func (c *Coordinator) ingest(ctx context.Context, batch []jetstream.Msg) {
	var results []*wire.Result
	var messages []jetstream.Msg
	taken := map[string]bool{}
	for _, msg := range batch {
		result, err := c.receive(ctx, msg.Data(), taken)
		switch {
		case errors.Is(err, errUnusable):
			c.metrics.rejected.Inc()
			c.log.Warn("set aside a result", "error", errors.Join(err, wire.SetAside(c.nc, msg.Subject(), msg.Data(), err), msg.Term()))
		case err != nil:
			c.log.Warn("cannot take a result yet", "error", errors.Join(err, msg.NakWithDelay(resultRetry)))
		default:
			results, messages = append(results, result), append(messages, msg)
		}
	}
	err := c.change(func(ch *change) error {
		for _, result := range results {
			if err := c.apply(ch, result); err != nil {
				return err
			}
		}
		return nil
	})
	for i, msg := range messages {
		if err != nil {
			_ = msg.NakWithDelay(resultRetry)
			continue
		}
		_ = msg.Ack()
		c.deleteObjects(ctx, results[i])
	}
}

func (c *Coordinator) apply(ch *change, result *wire.Result) error {
	r, t := c.task(result.Ticket)
	switch {
	case t == nil || result.Record == nil && !result.HandedBack:
		c.metrics.duplicates.Inc()
		return nil
	case !result.HandedBack:
		return r.complete(ch, t, result.Record)
	case t.Dispatch != result.Dispatch:
		return nil
	}
	t.Started, t.Confirm = false, false
	return c.dispatch(ch, r, t)
}

// receive reads a result and fetches its objects: the record into memory, and
// artifacts into the store. taken holds the trials whose result is earlier in the
// batch, and whose artifacts must not be overwritten. A result that is not wanted
// comes back with no record.
func (c *Coordinator) receive(ctx context.Context, data []byte, taken map[string]bool) (*wire.Result, error) {
	result := &wire.Result{}
	if err := wire.Decode(data, result); err != nil {
		return nil, classified{errUnusable, err}
	}
	if result.HandedBack {
		return result, nil
	}
	if result.RecordObject != "" || len(result.Objects) > 0 {
		if taken[result.Trial] || !c.wanted(result.Sweep, result.Trial) {
			result.Record = nil
			return result, nil
		}
	}
	if result.RecordObject != "" {
		err := c.download(ctx, result.RecordObject, maxRecordBytes, func(object io.Reader) error {
			data, err := io.ReadAll(object)
			if err == nil {
				if err = json.Unmarshal(data, &result.Record); err != nil {
					return classified{errUnusable, err}
				}
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	if err := checkRecord(result.Record); err != nil {
		return nil, classified{errUnusable, fmt.Errorf("malformed result of trial %q: %w", result.Trial, err)}
	}
	if err := c.storeArtifacts(ctx, result); err != nil {
		return nil, err
	}
	taken[result.Trial] = true
	return result, nil
}

func statuses() []trial.Status {
	return []trial.Status{trial.OK, trial.OutOfMemory, trial.Timeout, trial.Crashed, trial.WrongChecksum, trial.Unsupported, trial.Cancelled}
}

func checkRecord(r *trial.Record) error {
	switch {
	case r == nil:
		return errors.New("it has no record")
	case r.Collector == "":
		return errors.New("it names no collector")
	case !slices.Contains(statuses(), r.Status):
		return fmt.Errorf("its status %q is unknown", r.Status)
	}
	for _, a := range r.Artifacts {
		if a.Name == "" || len(a.Name) > 255 || strings.ContainsAny(a.Name, "/\\\x00") || a.Bytes < 0 {
			return fmt.Errorf("its artifact %q is not a file", a.Name)
		}
	}
	return nil
}

func (c *Coordinator) storeArtifacts(ctx context.Context, result *wire.Result) error {
	record := result.Record
	wire.LimitArtifacts(record, c.config.ArtifactLimit)
	for i := range record.Artifacts {
		artifact := &record.Artifacts[i]
		key, err := tables.ParseKey(result.Trial)
		if err != nil || result.Objects[artifact.Name] == "" {
			return classified{errUnusable, fmt.Errorf("artifact %q of trial %q was not sent", artifact.Name, result.Trial)}
		}
		err = c.download(ctx, result.Objects[artifact.Name], artifact.Bytes, func(object io.Reader) (err error) {
			artifact.Bytes, err = c.store.WriteArtifact(key, artifact.Name, object)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// download passes an object of at most limit bytes to read. The reader fails at
// its end unless the object arrived whole.
func (c *Coordinator) download(ctx context.Context, name string, limit int64, read func(io.Reader) error) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("object %q: %w", name, err)
		}
		if errors.Is(err, jetstream.ErrObjectNotFound) || errors.Is(err, jetstream.ErrDigestMismatch) {
			err = classified{errUnusable, err}
		}
	}()
	lookup, cancelLookup := context.WithTimeout(ctx, requestTimeout)
	defer cancelLookup()
	objects, err := c.queues.js.ObjectStore(lookup, wire.ObjectBucket)
	if err != nil {
		return err
	}
	info, err := objects.GetInfo(lookup, name)
	if err != nil {
		return err
	}
	if info.Size > uint64(limit) {
		return classified{errUnusable, fmt.Errorf("it has %d bytes, not at most %d", info.Size, limit)}
	}
	// All results wait behind this one, so the time allowed follows its size.
	timeout := min(downloadTimeout, 2*requestTimeout+time.Duration(info.Size>>20)*time.Second)
	ctx, cancel := wire.WhileConnected(ctx, c.nc, timeout)
	defer cancel()
	object, err := objects.Get(ctx, name)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = object.Close() })()
	return errors.Join(read(object), object.Close())
}

// deleteObjects frees a stored result's objects. What it misses expires.
func (c *Coordinator) deleteObjects(ctx context.Context, result *wire.Result) {
	names := slices.Collect(maps.Values(result.Objects))
	if result.RecordObject != "" {
		names = append(names, result.RecordObject)
	}
	if len(names) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if objects, err := c.queues.js.ObjectStore(ctx, wire.ObjectBucket); err == nil {
		for _, name := range names {
			_ = objects.Delete(ctx, name)
		}
	}
}
