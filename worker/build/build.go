// Package build is the main function of an executable with workloads of your own:
//
//	func main() { build.Main(mine()) }
//
// A worker that is started with --build NAME=PATH runs the trials of those workloads
// in that executable, on any collector of the engine. It links the engine and what
// measures a trial, and nothing else of the farm.
package build

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/gcfarm/gcfarm/gcengine/workload"
	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/worker/internal/child"
)

// Main describes the workloads to a worker, or runs one trial for it, and exits.
// Started in any other way, it prints how to sweep them. The executable also has
// the built-in workloads, so the names must differ from theirs.
//
// Before Main the program should start no work, which would disturb the trial, and
// print nothing.
func Main(workloads ...workload.Workload) {
	own, err := normalize(workloads)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(child.ExitBadDefinition)
	}
	child.Executable{Own: own}.Serve()
	printUsage(os.Stderr, os.Args[0], own)
	os.Exit(2)
}

func normalize(workloads []workload.Workload) (own []workload.Workload, err error) {
	if len(workloads) == 0 {
		return nil, errors.New("build.Main needs at least one workload")
	}
	for _, w := range workloads {
		switch w, err = w.Normalize(); {
		case err != nil:
			return nil, err
		case catalog.IsBuiltin(w.Name):
			return nil, fmt.Errorf("workload %s: a built-in one has that name; choose another", w.Name)
		case slices.ContainsFunc(own, func(other workload.Workload) bool { return other.Name == w.Name }):
			return nil, fmt.Errorf("two workloads are named %s", w.Name)
		case w.Portable:
			return nil, fmt.Errorf("workload %s: only a built-in one can be Portable", w.Name)
		}
		own = append(own, w)
	}
	return own, nil
}

func printUsage(out io.Writer, path string, own []workload.Workload) {
	fmt.Fprintln(out, "This executable holds workloads for gcfarm:")
	for _, w := range own {
		fmt.Fprintf(out, "  %s  %s\n", w.Name, w.Summary)
	}
	fmt.Fprintf(out, "\nName them in a sweep file, and run\n  gcfarm submit --local --build mine=%s SWEEP.yaml\n", path)
}
