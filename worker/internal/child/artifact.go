package child

import (
	"errors"
	"os"
	"strings"

	"github.com/gcfarm/gcfarm/internal/catalog"

	"github.com/gcfarm/gcfarm/store/trial"
	"github.com/gcfarm/gcfarm/worker/internal/retention"
)

// saveRetainers writes the round's retainer profile, and adds its censuses to
// the record. A missing profile does not spoil the trial's other figures.
func (r *round) saveRetainers(record *trial.Record, path string) {
	err := errors.New("the round took no census; lower the option retainer-interval")
	if len(r.censuses) > 0 {
		record.Retainers = retention.Series(r.censuses, newClock(r.begin, r.stats.Inspections).at)
		err = retention.SaveProfile(path, r.censuses)
	}
	if err != nil {
		record.Warnings = append(record.Warnings, trial.Warning{Code: "no-retainers", Message: "there is no retainer profile: " + err.Error()})
	}
}

// FindArtifacts lists what a trial has left, however it ended: the event log of
// one that crashed is the most wanted.
func FindArtifacts(spec trial.Spec, dir string) []trial.Artifact {
	var artifacts []trial.Artifact
	for _, kind := range spec.Artifacts {
		entries, _ := os.ReadDir(dir) // with no folder there are none
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil && info.Size() > 0 && strings.HasPrefix(entry.Name(), catalog.ArtifactFile(kind)) {
				artifacts = append(artifacts, trial.Artifact{Kind: kind, Name: entry.Name(), Bytes: info.Size()})
			}
		}
	}
	return artifacts
}
