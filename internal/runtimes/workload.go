package runtimes

import (
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/gcengine/workload"
)

// Workloads lists the portable workloads: those that do the same work, from the
// same parameters, on the engine and on every runtime.
func Workloads() []workload.Workload {
	return slices.DeleteFunc(workload.All(), func(w workload.Workload) bool { return !w.Portable })
}

func lookupWorkload(name string) (workload.Workload, bool) {
	for _, w := range Workloads() {
		if w.Name == name {
			return w, true
		}
	}
	return workload.Workload{}, false
}

// isBuiltin reports whether a name is taken by any of the engine's workloads.
func isBuiltin(name string) bool {
	return slices.ContainsFunc(workload.All(), func(w workload.Workload) bool { return strings.EqualFold(w.Name, name) })
}
