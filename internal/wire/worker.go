package wire

import (
	"time"

	"github.com/gcfarm/gcfarm/store/trial"
)

// Worker is a live worker. The HTTP API returns it too, so its JSON names are a
// promise to users.
type Worker struct {
	// ID is new each time that a worker starts; names need not be unique.
	ID   string `json:"id"`
	Name string `json:"name"`
	Offer
	// CPUList holds the CPUs that the worker may use.
	CPUList   []int          `json:"cpu_list,omitempty"`
	Machine   *trial.Machine `json:"machine,omitempty"`
	BuildID   string         `json:"build_id,omitempty"`
	StartedAt time.Time      `json:"started_at"`
	SeenAt    time.Time      `json:"seen_at,omitzero"`
	// Completed counts the trials that it has delivered since it started.
	Completed int `json:"completed"`
	// Trial is absent while the worker is idle.
	Trial *Activity `json:"trial,omitempty"`
}

// Activity is the trial that a worker holds.
type Activity struct {
	ID    string     `json:"id"`
	Sweep string     `json:"sweep"`
	Spec  trial.Spec `json:"spec"`
	Build string     `json:"build,omitempty"`
	// Probe marks a step in the search for a minimum heap, which has no record.
	Probe bool `json:"probe,omitempty"`
	// CPUList is empty until the trial has been given its CPUs.
	CPUList []int     `json:"cpu_list,omitempty"`
	Since   time.Time `json:"since"`
	// Undelivered says why the trial's result has not reached the coordinator.
	Undelivered string `json:"undelivered,omitempty"`
}
