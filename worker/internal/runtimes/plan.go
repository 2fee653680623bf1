package runtimes

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/store/trial"
)

// plan is a spec that has been checked against a host.
type plan struct {
	spec      trial.Spec
	collector catalog.Collector
	// runtime has only a Kind for a Go program, which holds its own.
	runtime Runtime
	// program is the user's, or for a portable workload the compiled peer.
	program  Program
	portable bool
	// options holds those that the spec gives, and params every parameter. Both
	// have passed their tables, and nothing else of a spec reaches a command.
	options, params map[string]string
	// flagSet is what the option flags stands for.
	flagSet []string
	// scratch is a folder that lasts as long as the trial, and artifactDir one that outlasts it.
	scratch, artifactDir string
	// driverCPUs are for all that is not measured, and may be none.
	driverCPUs []int
	// launcherPath is the file that was started.
	launcherPath string
}

func (h *Host) plan(spec trial.Spec) (*plan, error) {
	p := &plan{spec: spec}
	var err error
	if p.collector, err = (catalog.Catalog{Collectors: catalog.RuntimeCollectors()}).Collector(spec.Collector); err != nil {
		return nil, fmt.Errorf("%q is not a collector of the JVM, Mono or Go", spec.Collector)
	}
	if spec.HeapBytes <= 0 || spec.CPUs <= 0 || spec.Warmup < 0 {
		return nil, errors.New("a trial needs a heap, at least one CPU, and a warm-up that is not negative")
	}
	offer := h.Offer()
	index, err := offer.Choose(spec.Cell)
	if err != nil {
		return nil, err
	}
	if p.runtime.Kind = catalog.KindOf(p.collector.Name); index >= 0 {
		p.runtime = h.Runtimes[index]
	}
	var table []gcengine.Option
	if i := slices.IndexFunc(h.Programs, func(p Program) bool { return p.Name == spec.Workload }); i >= 0 {
		p.program, table = h.Programs[i], offer.Programs[i].Params
		p.collector.Options = append(p.collector.Options, offer.Programs[i].Options()...)
		if build, ok := p.program.Builds[spec.Build]; ok {
			p.program = build
		}
	} else {
		workload, _ := catalog.Portable(spec.Workload)
		p.portable, table = true, workload.Params
	}
	if p.options, err = normalize("option", p.collector.Option, spec.Options); err != nil {
		return nil, err
	}
	p.flagSet = mapped(p.program.Flags[p.options[catalog.FlagsOption]], inHome)
	if p.params, err = normalize("parameter", catalog.Workload{Name: spec.Workload, Params: table}.Param, spec.Params); err != nil {
		return nil, err
	}
	for _, o := range table {
		p.params[o.Name] = cmp.Or(p.params[o.Name], o.Default)
	}
	return p, nil
}

// choice returns what the trial's settings are made from.
func (p *plan) choice() catalog.Choice {
	return catalog.Choice{
		Collector: p.collector.Name, Options: p.options, HeapBytes: p.spec.HeapBytes, FlagSet: p.flagSet, Version: p.runtime.Version,
	}
}

// size returns an option in bytes, or 0 if it is left to the runtime.
func (p *plan) size(option string) int64 {
	bytes, _ := gcengine.ParseSize(p.options[option])
	return bytes
}

// stageOf returns the stage of a round, counted from 0.
func (p *plan) stageOf(round int) trial.Stage {
	if round < p.spec.Warmup {
		return trial.WarmingUp
	}
	return trial.Measured
}
