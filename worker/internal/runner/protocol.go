package runner

import (
	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/store/trial"
	"github.com/gcfarm/gcfarm/worker/internal/runtimes"
)

// What passes between a runner and its trial process. The two may be different
// builds, so a change that an older one cannot ignore needs a new version.
const protocolVersion = 1

// The only argument of an executable that is to run a trial, or to print its
// description.
const (
	trialArgument    = "internal-trial"
	describeArgument = "internal-describe"
)

// The files that a trial process inherits.
const (
	requestFD = 3 + iota
	recordFD
	firstLockFD
)

type description struct {
	Protocol int             `json:"protocol"`
	Catalog  catalog.Catalog `json:"catalog"`
}

type request struct {
	Spec trial.Spec `json:"spec"`
	// Locks counts the inherited files from firstLockFD on.
	Locks       int    `json:"locks"`
	ArtifactDir string `json:"artifact_dir,omitempty"`
	CPUProfile  string `json:"cpu_profile,omitempty"`

	// The rest is for real runtimes only.
	Programs   *runtimes.Host `json:"programs,omitempty"`
	DriverCPUs []int          `json:"driver_cpus,omitempty"`
	ShowOutput bool           `json:"show_output,omitempty"`
	Scratch    string         `json:"scratch,omitempty"`
}
