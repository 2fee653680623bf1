package client

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"errors"
	"iter"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/report/export"
	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store/trial"
)

const (
	sweepsPath = "/api/v1/sweeps"
	// A submission whose answer was lost is sent this many times in all, at
	// intervals that double.
	createAttempts  = 6
	firstRetryDelay = 250 * time.Millisecond
)

// Wherever a method takes a ref, that is a sweep's ID, a unique prefix of one,
// or "latest".
func sweepPath(ref string) string { return sweepsPath + "/" + url.PathEscape(ref) }

// Submit sends a sweep file.
func (c *Client) Submit(ctx context.Context, source []byte) (coordinator.SweepStatus, error) {
	return c.create(ctx, sweepsPath, "application/yaml", source)
}

// Import stores finished records as a sweep of their own.
func (c *Client) Import(ctx context.Context, name string, records []trial.Record) (coordinator.SweepStatus, error) {
	var lines bytes.Buffer
	for _, record := range records {
		if err := json.NewEncoder(&lines).Encode(record); err != nil {
			return coordinator.SweepStatus{}, err
		}
	}
	return c.create(ctx, "/api/v1/imports?name="+url.QueryEscape(name), "application/jsonl", lines.Bytes())
}

// create posts a new sweep. It repeats a request that may have arrived without
// its answer coming back; the idempotency key makes all tries one sweep.
func (c *Client) create(ctx context.Context, path, contentType string, body []byte) (coordinator.SweepStatus, error) {
	key := rand.Text()
	for attempt, delay := 1, firstRetryDelay; ; attempt, delay = attempt+1, 2*delay {
		var status coordinator.SweepStatus
		header := http.Header{"Content-Type": {contentType}, "Idempotency-Key": {key}}
		response, err := c.send(ctx, http.MethodPost, path, header, bytes.NewReader(body))
		if err == nil {
			err = c.decode(response, &status)
		}
		if !Temporary(err) || attempt == createAttempts || attempt == 1 && neverSent(err) {
			return status, err
		}
		select {
		case <-ctx.Done():
			return status, ctx.Err()
		case <-time.After(delay):
		}
	}
}

// Temporary reports whether an error may pass once a coordinator has restarted.
func Temporary(err error) bool {
	if refusal, ok := errors.AsType[*StatusError](err); ok {
		return refusal.Code >= http.StatusBadGateway && refusal.Code <= http.StatusGatewayTimeout
	}
	return errors.Is(err, ErrUnreachable)
}

func neverSent(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	failure, ok := errors.AsType[*net.OpError](err)
	return untrusted || ok && failure.Op == "dial"
}

// Sweep returns a sweep's status.
func (c *Client) Sweep(ctx context.Context, ref string) (coordinator.SweepStatus, error) {
	var status coordinator.SweepStatus
	err := c.call(ctx, http.MethodGet, sweepPath(ref), &status)
	return status, err
}

// Sweeps returns up to limit sweeps, newest first, and whether there are more.
func (c *Client) Sweeps(ctx context.Context, limit int) (sweeps []coordinator.SweepStatus, more bool, err error) {
	sweeps = []coordinator.SweepStatus{}
	for cursor := ""; ; {
		var page coordinator.SweepPage
		query := url.Values{"limit": {strconv.Itoa(min(limit-len(sweeps), 100))}, "cursor": {cursor}}
		if err := c.call(ctx, http.MethodGet, sweepsPath+"?"+query.Encode(), &page); err != nil {
			return nil, false, err
		}
		sweeps, cursor = append(sweeps, page.Sweeps...), page.Next
		if cursor == "" || len(sweeps) >= limit {
			return sweeps, cursor != "", nil
		}
	}
}

// Cancel stops a sweep, and returns its status.
func (c *Client) Cancel(ctx context.Context, ref string) (coordinator.SweepStatus, error) {
	var status coordinator.SweepStatus
	err := c.call(ctx, http.MethodPost, sweepPath(ref)+"/cancel", &status)
	return status, err
}

// Delete removes a sweep that has ended, with its trials and artifacts.
func (c *Client) Delete(ctx context.Context, ref string) error {
	response, err := c.send(ctx, http.MethodDelete, sweepPath(ref), http.Header{}, nil)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

// Trials streams a sweep's finished trials. An error ends the sequence.
func (c *Client) Trials(ctx context.Context, ref string) iter.Seq2[trial.Record, error] {
	return func(yield func(trial.Record, error) bool) {
		response, err := c.send(ctx, http.MethodGet, sweepPath(ref)+"/trials", http.Header{}, nil)
		if err != nil {
			yield(trial.Record{}, err)
			return
		}
		defer response.Body.Close()
		export.ReadLines(response.Body)(yield)
	}
}

// Workers lists the live workers.
func (c *Client) Workers(ctx context.Context) ([]wire.Worker, error) {
	var workers []wire.Worker
	err := c.call(ctx, http.MethodGet, "/api/v1/workers", &workers)
	return workers, err
}
