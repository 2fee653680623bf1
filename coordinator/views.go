package coordinator

import (
	"time"

	"github.com/gcfarm/gcfarm/internal/sweep"
	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store/trial"
)

// The types in this file are what the HTTP API returns, so their JSON names are
// a promise to users.

// State says whether a sweep still runs.
type State string

// The states of a sweep. Done and Cancelled are final. A sweep is Damaged if its
// part of the store is: it does not run, and its trials cannot be read.
const (
	Running   State = "running"
	Done      State = "done"
	Cancelled State = "cancelled"
	Damaged   State = "damaged"
)

// SweepStatus is a sweep's progress.
type SweepStatus struct {
	ID     string            `json:"id"`
	Name   string            `json:"name"`
	State  State             `json:"state"`
	Labels map[string]string `json:"labels,omitempty"`
	// Total is the number of trials. With adaptive repeats it is an upper bound
	// that falls as cells stop. Once the sweep has ended it equals Finished.
	Total int `json:"total"`
	// Finished counts the stored results, and Statuses splits them by status.
	Finished int                  `json:"finished"`
	Statuses map[trial.Status]int `json:"statuses,omitempty"`
	// Running counts the trials that live workers hold.
	Running  int      `json:"running"`
	Cells    int      `json:"cells"`
	Hardware []string `json:"hardware,omitempty"`
	// Imported marks a sweep of records that were read from logs.
	Imported  bool      `json:"imported,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
	// RemainingNS estimates the time left; it is absent until there is a basis.
	RemainingNS int64 `json:"remaining_ns,omitempty"`
	// Probing names the workloads whose minimum heap is still being searched.
	Probing []string `json:"probing,omitempty"`
	// Waiting lists the trials that no live worker can run.
	Waiting []Wait `json:"waiting,omitempty"`
	// Stalled says why the farm cannot store the results of a running sweep.
	Stalled string `json:"stalled,omitempty"`
	// Warnings belong on top of the sweep, such as checksums that disagree.
	Warnings []trial.Warning `json:"warnings,omitempty"`
}

// Wait is a group of trials that no live worker can run.
type Wait struct {
	// Need is for gcfarm's own commands, and is not promised.
	Need   wire.Need `json:"need"`
	Trials int       `json:"trials"`
	// Reason is a phrase that follows "waiting for".
	Reason string `json:"reason"`
}

// Forecast is what submitting a sweep would come to now.
// It is not promised.
type Forecast struct {
	Sweep *sweep.Sweep
	Cells int
	// Warnings say what would be left out, could not run, or would wait.
	Warnings []string
}

// SweepPage is one page of the sweeps, newest first.
// It is not promised.
type SweepPage struct {
	Sweeps []SweepStatus `json:"sweeps"`
	// Next is the cursor of the following page, and empty on the last.
	Next string `json:"next,omitempty"`
}

// CellRun is what one sweep measured for one cell, over all of its builds.
// It is not promised.
type CellRun struct {
	Sweep   SweepStatus    `json:"sweep"`
	Records []trial.Record `json:"records"`
}

// Queue is the unfinished work of all sweeps that has one need.
// It is not promised.
type Queue struct {
	Need wire.Need `json:"need"`
	// Pending counts the trials that have not started.
	Pending int `json:"pending"`
	Running int `json:"running"`
	// Workers counts the live workers that meet the need.
	Workers int      `json:"workers"`
	Sweeps  []string `json:"sweeps"`
	// Reason follows "waiting for", and is set when Workers is 0.
	Reason string `json:"reason,omitempty"`
	// Lack is Reason without the need.
	Lack string `json:"-"`
}

// Import is a request to store records that were read from logs as one sweep.
// It is not promised.
type Import struct {
	Name    string            `json:"name"`
	Labels  map[string]string `json:"labels,omitempty"`
	Records []trial.Record    `json:"records"`

	listBytes int
}
