// Package workload defines the programs that the engine's collectors are measured
// with. [All] lists the built-in ones. A [Workload] of your own is made in the same
// way, and the package worker/build lets a farm sweep it.
//
// A workload uses only the public API of [gcengine], the same code for every
// collector. It does a fixed amount of work and returns a checksum, read back from
// the heap, that depends on its parameters alone. So every run also tests the
// collector.
package workload

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/option"
)

const mib = 1 << 20

// Workload defines a workload. Only Name and Run are required.
type Workload struct {
	// Name has lower-case letters, digits and hyphens, as do the parameters' names.
	Name    string
	Summary string
	// Params lists the names that [Workload.Prepare] accepts. Every workload also
	// takes "threads".
	Params []gcengine.Option
	// DefaultHeap is a heap size, in bytes, that suits the default parameters. 0
	// means 256 MiB.
	DefaultHeap int64
	// Portable says that the workload is defined exactly, so that it does the
	// same work and has the same checksum in other languages. Only built-in ones are.
	Portable bool

	// Run does one round, on an empty heap. It must keep nothing of that heap for
	// the next round, not even its types.
	Run func(r *Round) error
	// Requests returns how many requests each thread will time. Room for them is
	// then made beforehand, and not on Go's heap while the round is measured.
	Requests func(p Params) int
	// Checksum returns what every round must give, where that is known beforehand.
	Checksum func(p Params) (sum uint64, known bool)
}

// All lists the built-in workloads.
func All() []Workload {
	all := slices.Concat([]Workload{binaryTrees(), gcbench(), ring(), splay()}, engineWorkloads())
	for i := range all {
		all[i].Params = withThreads(all[i].Params)
	}
	return all
}

// Find returns the built-in workload of a name.
func Find(name string) (Workload, error) {
	var names []string
	for _, w := range All() {
		if strings.EqualFold(w.Name, name) {
			return w, nil
		}
		names = append(names, w.Name)
	}
	return Workload{}, fmt.Errorf("unknown workload %q; the valid ones are %s", name, strings.Join(names, ", "))
}

// Normalize checks the definition. It returns it with "threads" among its
// parameters, their defaults in canonical spelling, and a DefaultHeap.
func (w Workload) Normalize() (Workload, error) {
	if err := checkName(w.Name); err != nil {
		return Workload{}, fmt.Errorf("a workload: %w", err)
	}
	w.Params, w.DefaultHeap = withThreads(w.Params), cmp.Or(w.DefaultHeap, engineHeap)
	if err := w.normalize(); err != nil {
		return Workload{}, fmt.Errorf("workload %s: %w", w.Name, err)
	}
	return w, nil
}

func (w Workload) normalize() error {
	switch {
	case w.Run == nil:
		return errors.New("it has no Run function")
	case w.DefaultHeap < mib:
		return fmt.Errorf("DefaultHeap counts bytes, and %d is less than 1MiB", w.DefaultHeap)
	}
	kinds := []string{option.Int, option.Float, option.Bool, option.Size, option.Duration, option.Percent, option.Choice}
	for i := range w.Params {
		p := &w.Params[i]
		err := checkName(p.Name)
		switch {
		case err != nil:
			return fmt.Errorf("a parameter: %w", err)
		case slices.ContainsFunc(w.Params[:i], func(other gcengine.Option) bool { return other.Name == p.Name }):
			return fmt.Errorf("two parameters are named %s", p.Name)
		case !slices.Contains(kinds, p.Kind):
			return fmt.Errorf("parameter %s: the Kind %q is not one of %s", p.Name, p.Kind, strings.Join(kinds, ", "))
		case p.Name == threadsParam && (p.Kind != option.Int || p.Min < 1 || slices.ContainsFunc(p.Choices, func(word string) bool { return word != "cpus" })):
			return errors.New(`parameter threads: it must be an int with a Min of 1 or more, and no choice but "cpus"`)
		}
		if p.Default, err = p.Normalize(p.Default); err != nil {
			return fmt.Errorf("the Default of %w", err)
		}
	}
	return nil
}

func checkName(name string) error {
	if !regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,63}$`).MatchString(name) {
		return fmt.Errorf("the Name %q must have 1 to 64 lower-case letters, digits and hyphens, and not start with a hyphen", name)
	}
	return nil
}

const threadsParam = "threads"

// withThreads returns a copy of params that has the parameter of every workload.
func withThreads(params []gcengine.Option) []gcengine.Option {
	params = slices.Clone(params)
	if slices.ContainsFunc(params, func(p gcengine.Option) bool { return p.Name == threadsParam }) {
		return params
	}
	return append(params, gcengine.Option{Name: threadsParam, Kind: option.Int, Default: "1", Choices: []string{"cpus"}, Min: 1, Max: 1024,
		Help: "Mutator threads; cpus is one for each CPU"})
}
