package coordinator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store/trial"
)

const resultRetry = time.Second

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
		c.ingest(batch)
	}
}

// ingest acknowledges a message only after the commit. If an acknowledgement is
// lost, the result comes again and finds no task.
func (c *Coordinator) ingest(batch []jetstream.Msg) {
	var results []*wire.Result
	var messages []jetstream.Msg
	for _, msg := range batch {
		if result, err := decodeResult(msg.Data()); err != nil {
			c.reject(msg.Subject(), msg.Data(), err)
			_ = msg.Term()
		} else {
			results, messages = append(results, result), append(messages, msg)
		}
	}
	err := c.commit(results...)
	for _, msg := range messages {
		if err != nil {
			_ = msg.NakWithDelay(resultRetry)
		} else {
			_ = msg.Ack()
		}
	}
}

// reject drops a result that no retry would mend. Its trial runs again.
func (c *Coordinator) reject(subject string, data []byte, why error) {
	c.metrics.rejected.Inc()
	c.log.Warn("set aside a result", "error", errors.Join(why, wire.SetAside(c.nc, subject, data, why)))
}

// commit stores results. If it cannot, the farm is unready until it has.
func (c *Coordinator) commit(results ...*wire.Result) error {
	err := c.change(func(ch *change) error {
		for _, result := range results {
			if err := c.apply(ch, result); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		c.health.stored(results)
		return nil
	}
	for _, result := range results {
		c.health.fail(resultFault(result.Ticket), err)
	}
	return err
}

func (c *Coordinator) apply(ch *change, result *wire.Result) error {
	r, t := c.task(result.Ticket)
	switch {
	case t == nil:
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

// decodeResult reads a result that came whole in a message.
func decodeResult(data []byte) (*wire.Result, error) {
	result := &wire.Result{}
	if err := wire.Decode(data, result); err != nil || result.HandedBack {
		return result, err
	}
	err := checkRecord(result.Record)
	if err == nil && len(result.Record.Artifacts) > 0 {
		err = errors.New("its artifacts were not sent")
	}
	if err != nil {
		return nil, fmt.Errorf("malformed result of trial %q: %w", result.Trial, err)
	}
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
