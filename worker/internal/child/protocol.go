package child

import (
	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/store/trial"
)

// ProtocolVersion is that of what passes between a runner and its trial process.
// The two may be different builds, so a change that an older one cannot ignore
// needs a new version.
const ProtocolVersion = 1

// The only argument of an executable that is to run a trial, or to print its
// description.
const (
	TrialArgument    = "internal-trial"
	DescribeArgument = "internal-describe"
)

// ExitBadDefinition is the exit status of a user's build whose workloads are wrongly
// defined, as its standard error explains. It is sysexits' EX_CONFIG.
const ExitBadDefinition = 78

// The files that a trial process inherits.
const (
	requestFD = 3 + iota
	recordFD
	firstLockFD
)

// Description is what an executable says that it can run.
type Description struct {
	Protocol int             `json:"protocol"`
	Catalog  catalog.Catalog `json:"catalog"`
}

// Request asks for a trial. That of a real runtime has more fields, which only
// the runner knows.
type Request struct {
	Spec trial.Spec `json:"spec"`
	// Locks counts the inherited files from firstLockFD on.
	Locks       int    `json:"locks"`
	ArtifactDir string `json:"artifact_dir,omitempty"`
	CPUProfile  string `json:"cpu_profile,omitempty"`
	// Scratch is a folder to remove if the worker dies.
	Scratch string `json:"scratch,omitempty"`
}
