package dashboard

import (
	"slices"
	"strconv"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/shell"
	"github.com/gcfarm/gcfarm/internal/sweep"
	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store/trial"
)

// repeat is the command that runs a trial again.
type repeat struct {
	Command string
	// Executable and Programs stand in it for files whose paths only the worker knows.
	Executable, Programs string
}

// repeatOf returns nil for a trial that never got a heap which a command can name.
func (s *server) repeatOf(r *trial.Record) (*repeat, error) {
	spec, err := s.farm.Spec(r.ID)
	if spec.HeapBytes == 0 {
		spec.HeapBytes = r.HeapBytes
	}
	heap := gcengine.FormatSize(spec.HeapBytes)
	if _, tooSmall := sweep.ParseHeap(heap); err != nil || tooSmall != nil {
		return nil, err
	}
	var again repeat
	kind, build := catalog.KindOf(spec.Collector), spec.Build
	_, portable := catalog.Portable(spec.Workload)
	program := kind != catalog.Engine && !portable
	if program || spec.Runtime != "" {
		again.Programs = "programs.yaml"
	}
	// A program's build is one of its versions, unless a worker has an executable of that name.
	if build != "" && (!program || slices.ContainsFunc(s.farm.Workers(), func(w wire.Worker) bool { return slices.Contains(w.Builds, build) })) {
		again.Executable = "./" + build
		build += "=" + again.Executable
	}
	command := commandLine{"gcfarm", "run"}.flag("--programs", again.Programs).flag("--build", build).
		flag("--collector", spec.Collector).flag("--runtime", spec.Runtime).flag("--option", shell.Pairs(spec.Options)...).
		flag("--workload", spec.Workload).flag("--param", shell.Pairs(spec.Params)...).
		flag("--heap", heap).flag("--cpus", strconv.Itoa(spec.CPUs)).flag("--warmup", strconv.Itoa(spec.Warmup))
	if spec.Timeout != sweep.DefaultTimeout {
		command = command.flag("--timeout", spec.Timeout.String())
	}
	if spec.Verify {
		command = append(command, "--verify")
	}
	for _, artifact := range spec.Artifacts {
		if kind.Gives(artifact) {
			command = command.flag("--"+artifact, catalog.ArtifactFile(artifact))
		}
	}
	again.Command = command.String()
	return &again, nil
}
