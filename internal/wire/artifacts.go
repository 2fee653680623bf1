package wire

import (
	"fmt"
	"slices"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/store/trial"
)

// LimitArtifacts removes from a record, with a warning, the artifacts that do
// not fit in limit bytes together. The worker does so to spare the network, and
// the coordinator again because the limit is its own.
func LimitArtifacts(r *trial.Record, limit int64) {
	left := limit
	r.Artifacts = slices.DeleteFunc(r.Artifacts, func(a trial.Artifact) bool {
		if a.Bytes <= left {
			left -= a.Bytes
			return false
		}
		r.Warnings = append(r.Warnings, trial.Warning{
			Code: "artifact-too-large",
			Message: fmt.Sprintf("%s (%d bytes) was not kept: a trial's artifacts may take %s in all (serve --max-artifact)",
				a.Name, a.Bytes, gcengine.FormatSize(limit)),
		})
		return true
	})
}
