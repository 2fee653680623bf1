package runner

import "github.com/gcfarm/gcfarm/internal/trial"

func runOnEngine(spec trial.Spec, _ string) trial.Record {
	return failed(spec, trial.Unsupported, "this build has no collector "+spec.Collector)
}
