package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"

	"github.com/gcfarm/gcfarm/internal/trial"
)

// Status is how far a sweep has come.
type Status struct {
	ID       string `json:"id"`
	Name     string `json:"name"`
	State    string `json:"state"`
	Total    int    `json:"total"`
	Finished int    `json:"finished"`
}

func sweepPath(id string) string { return "/api/v1/sweeps/" + url.PathEscape(id) }

// Sweep returns the status of the sweep with an ID, a unique prefix of one, or
// "latest".
func (c *Client) Sweep(ctx context.Context, id string) (Status, error) {
	var status Status
	err := c.GetJSON(ctx, sweepPath(id), &status)
	return status, err
}

// Trials streams a sweep's finished trials. An error ends the sequence.
func (c *Client) Trials(ctx context.Context, id string) iter.Seq2[trial.Record, error] {
	return func(yield func(trial.Record, error) bool) {
		response, err := c.Do(ctx, http.MethodGet, sweepPath(id)+"/trials", "", nil)
		if err != nil {
			yield(trial.Record{}, err)
			return
		}
		defer response.Body.Close()
		trial.ReadLines(response.Body)(yield)
	}
}
