package farmtest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net/http"
	"testing/iotest"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/report/export"
	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store/trial"
)

// API calls a farm's HTTP API as a user's script would, with no retries.
type API struct {
	URL, Token string
	HTTP       http.Client
}

// Refusal is an answer outside 2xx.
type Refusal struct {
	Code int
	Body string
}

func (r *Refusal) Error() string { return fmt.Sprintf("status %d: %s", r.Code, r.Body) }

// Do sends a request, and returns the body of its answer.
func (a *API) Do(ctx context.Context, method, path, contentType string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, a.URL+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	// A connection that is kept may lead to a coordinator that has been killed since.
	request.Close = true
	request.Header.Set("Content-Type", contentType)
	if a.Token != "" {
		request.Header.Set("Authorization", "Bearer "+a.Token)
	}
	response, err := a.HTTP.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode/100 != 2 {
		err = &Refusal{response.StatusCode, string(answer)}
	}
	return answer, err
}

// Get returns the body of a page.
func (a *API) Get(ctx context.Context, path string) ([]byte, error) {
	return a.Do(ctx, http.MethodGet, path, "", nil)
}

func decode[T any](answer []byte, err error) (value T, _ error) {
	if err != nil {
		return value, err
	}
	err = json.Unmarshal(answer, &value)
	return value, err
}

// Submit sends a sweep file.
func (a *API) Submit(ctx context.Context, file []byte) (coordinator.SweepStatus, error) {
	return decode[coordinator.SweepStatus](a.Do(ctx, http.MethodPost, "/api/v1/sweeps", "application/yaml", file))
}

// Import stores records as a sweep.
func (a *API) Import(ctx context.Context, name string, records []trial.Record) (coordinator.SweepStatus, error) {
	body, err := json.Marshal(coordinator.Import{Name: name, Records: records})
	if err != nil {
		return coordinator.SweepStatus{}, err
	}
	return decode[coordinator.SweepStatus](a.Do(ctx, http.MethodPost, "/api/v1/imports", "application/json", body))
}

// Sweep returns a sweep's status.
func (a *API) Sweep(ctx context.Context, id string) (coordinator.SweepStatus, error) {
	return decode[coordinator.SweepStatus](a.Get(ctx, "/api/v1/sweeps/"+id))
}

// Sweeps returns the latest thousand sweeps.
func (a *API) Sweeps(ctx context.Context) ([]coordinator.SweepStatus, error) {
	page, err := decode[coordinator.SweepPage](a.Get(ctx, "/api/v1/sweeps?limit=1000"))
	return page.Sweeps, err
}

// Trials yields a sweep's finished trials. An error ends the sequence.
func (a *API) Trials(ctx context.Context, id string) iter.Seq2[trial.Record, error] {
	lines, err := a.Get(ctx, "/api/v1/sweeps/"+id+"/trials")
	if err != nil {
		return export.ReadLines(iotest.ErrReader(err))
	}
	return export.ReadLines(bytes.NewReader(lines))
}

// Workers lists the live workers.
func (a *API) Workers(ctx context.Context) ([]wire.Worker, error) {
	return decode[[]wire.Worker](a.Get(ctx, "/api/v1/workers"))
}
