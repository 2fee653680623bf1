package catalog

import (
	"path/filepath"
	"slices"

	"github.com/gcfarm/gcfarm/store/trial"
)

// Artifacts lists the kinds of artifact.
func Artifacts() []string {
	return []string{trial.ArtifactEvents, trial.ArtifactRetainers, trial.ArtifactGCLog, trial.ArtifactOutput}
}

// Gives reports whether trials of this kind of runtime can leave a kind of artifact.
func (k Kind) Gives(artifact string) bool {
	return (k == Engine) == (artifact == trial.ArtifactEvents || artifact == trial.ArtifactRetainers)
}

// ArtifactFile names the file of a kind of artifact. The parts of a rotated event
// log add a number to it.
func ArtifactFile(artifact string) string {
	return map[string]string{
		trial.ArtifactEvents: "events.gcev", trial.ArtifactRetainers: "retainers.pb.gz",
		trial.ArtifactGCLog: "gc.log", trial.ArtifactOutput: "output.txt",
	}[artifact]
}

// ArtifactPath returns where a trial writes a kind of artifact, or "" if none is wanted.
func ArtifactPath(spec trial.Spec, dir, artifact string) string {
	if dir == "" || !slices.Contains(spec.Artifacts, artifact) {
		return ""
	}
	return filepath.Join(dir, ArtifactFile(artifact))
}
