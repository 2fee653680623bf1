package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/sweep"
	"github.com/gcfarm/gcfarm/store/trial"
	"github.com/gcfarm/gcfarm/worker"
)

// spec checks the flags as a sweep file's values are checked. It returns the
// trial, and what can run it.
func (f *runFlags) spec(ctx context.Context, args []string) (trial.Spec, *worker.Direct, error) {
	collector, err := catalog.Builtin().Collector(f.collector)
	if err != nil {
		return trial.Spec{}, nil, err
	}
	kind := catalog.KindOf(collector.Name)
	if err := f.checkKind(kind, args); err != nil {
		return trial.Spec{}, nil, err
	}
	direct, build, err := f.direct(ctx, kind, args)
	if err != nil {
		return trial.Spec{}, nil, err
	}
	known := direct.Catalog()
	collector, _ = known.Collector(collector.Name) // now with the option flags, if a program has any
	workload, err := known.Workload(cmp.Or(direct.Command, f.workload))
	if err != nil {
		return trial.Spec{}, nil, err
	}

	spec := trial.Spec{Cell: trial.Cell{Collector: collector.Name, Workload: workload.Name}, Verify: f.verify}
	var errs [8]error
	if build != "" {
		spec.Build, errs[7] = catalog.Match("build", build, known.Builds)
	}
	spec.Options, errs[0] = parseSettings("--option", f.options, collector.Option)
	spec.Params, errs[1] = parseSettings("--param", f.params, workload.Param)
	spec.HeapBytes, errs[2] = f.heapBytes(workload)
	spec.CPUs, errs[3] = sweep.ParseCPUs(f.cpus)
	spec.Warmup, errs[4] = sweep.ParseWarmup(f.warmup)
	spec.Timeout, errs[5] = sweep.ParseTimeout(f.timeout)
	if f.runtime != "" {
		spec.Runtime, errs[6] = catalog.Match(string(kind)+" runtime", f.runtime, known.Runtimes)
	}
	spec.Heap = gcengine.FormatSize(spec.HeapBytes)
	spec.Artifacts = slices.DeleteFunc(catalog.Artifacts(), func(kind string) bool { return f.artifacts()[kind] == "" })
	return spec, direct, errors.Join(errs[:]...)
}

// direct returns what can run the trial, and the name of its build.
func (f *runFlags) direct(ctx context.Context, kind catalog.Kind, args []string) (direct *worker.Direct, build string, err error) {
	config := worker.Config{CPUSet: f.cpuset, Programs: f.programs}
	if len(f.builds) > 0 {
		var executable bool
		if build, _, executable = strings.Cut(f.builds[0], "="); executable || kind == catalog.Engine {
			if config.Builds, err = parseBuilds(f.builds); err != nil {
				return nil, "", err
			}
		}
	}
	direct, err = f.launch.direct(ctx, config, kind, args)
	return direct, build, err
}

// checkKind refuses the flags that would have no effect on a kind of collector.
func (f *runFlags) checkKind(kind catalog.Kind, args []string) error {
	switch {
	case kind == catalog.Engine && len(args) > 0:
		return fmt.Errorf("%s is a collector of the engine, and cannot run a program; choose a jvm/, mono/ or go/ collector", f.collector)
	case kind == catalog.Engine && f.runtime != "":
		return fmt.Errorf("%s is a collector of the engine, so it takes no --runtime", f.collector)
	case kind != catalog.Engine && (f.events != "" || f.retainers != ""):
		return fmt.Errorf("--events and --retainers work with the engine's collectors only, not with %s", f.collector)
	case kind == catalog.Engine && (f.gcLog != "" || f.output != ""):
		return fmt.Errorf("--gc-log and --output work with jvm/, mono/ and go/ collectors only, not with %s; try --events", f.collector)
	}
	return nil
}

func (f *runFlags) heapBytes(workload catalog.Workload) (int64, error) {
	if f.heap == "" {
		return workload.DefaultHeap, nil
	}
	heap, err := sweep.ParseHeap(f.heap)
	if heap.Multiple != 0 {
		return 0, fmt.Errorf("heap %s needs the workload's minimum heap, which only a sweep finds; give a size, or use 'gcfarm submit --local'", heap)
	}
	return heap.Bytes, err
}

// parseSettings reads NAME=VALUE pairs against a table of options.
func parseSettings(flag string, pairs []string, find func(string) (gcengine.Option, error)) (map[string]string, error) {
	settings := map[string]string{}
	for _, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, fmt.Errorf("%s %s: expected NAME=VALUE", flag, pair)
		}
		option, err := find(name)
		if err != nil {
			return nil, err
		}
		if _, twice := settings[option.Name]; twice {
			return nil, fmt.Errorf("%s %s is given twice; to try several values, write a sweep", flag, option.Name)
		}
		if settings[option.Name], err = option.Normalize(value); err != nil {
			return nil, fmt.Errorf("%s %w", flag, err)
		}
	}
	return settings, nil
}
