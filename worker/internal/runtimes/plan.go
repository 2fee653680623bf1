package runtimes

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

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
	// scratch is a folder that lasts as long as the trial.
	scratch string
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
	} else {
		workload, _ := catalog.Portable(spec.Workload)
		p.portable, table = true, workload.Params
	}
	if p.options, err = normalize("option", p.collector.Options, spec.Options); err != nil {
		return nil, err
	}
	if p.params, err = normalize("parameter", table, spec.Params); err != nil {
		return nil, err
	}
	for _, o := range table {
		p.params[o.Name] = cmp.Or(p.params[o.Name], o.Default)
	}
	return p, nil
}

// tuning returns the options that are not left to the runtime, with sizes in bytes.
func (p *plan) tuning() map[string]string {
	values := map[string]string{}
	for _, o := range p.collector.Options {
		value, given := p.options[o.Name]
		if !given || value == catalog.RuntimeDefault {
			continue
		}
		if bytes, err := gcengine.ParseSize(value); err == nil && o.Kind == "size" {
			value = strconv.FormatInt(bytes, 10)
		}
		values[o.Name] = value
	}
	return values
}

// instantiate replaces the placeholders of the user's program.
func (p *plan) instantiate(port int) {
	values := map[string]string{portParam: strconv.Itoa(port)}
	for _, o := range p.program.Params {
		values[o.Name] = p.params[o.Name]
		for _, choice := range o.Choices {
			if strings.EqualFold(choice, p.params[o.Name]) {
				values[o.Name] = choice
			}
		}
	}
	expandAll := func(args []string) []string {
		args = slices.Clone(args)
		for i := range args {
			args[i] = expand(args[i], values)
		}
		return args
	}
	program := &p.program
	program.Args, program.Driver = expandAll(program.Args), expandAll(program.Driver)
	program.Ready, program.Env = expand(program.Ready, values), maps.Clone(program.Env)
	for name, value := range program.Env {
		program.Env[name] = expand(value, values)
	}
}

// environ is the environment of the program and its driver.
func (p *plan) environ() []string {
	env := inheritedEnv()
	for _, name := range slices.Sorted(maps.Keys(p.program.Env)) {
		env = append(env, name+"="+p.program.Env[name])
	}
	return env
}
