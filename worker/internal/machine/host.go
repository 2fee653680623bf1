// Package machine describes the host that trials run on, gives each trial
// cores of its own, and reports what disturbed it.
package machine

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/internal/cpulist"
	"github.com/gcfarm/gcfarm/store/trial"
)

// Host is a machine, and the part of it that this process may use.
type Host struct {
	Machine trial.Machine
	// cores holds the physical cores with an allowed CPU, in ascending order.
	cores []core
	// root is the folder that holds proc and sys, and "" for the real one.
	root   string
	groups cgroups
}

// core is a physical core.
type core struct {
	// threads holds all its CPUs. The first names the core on the whole host,
	// whichever of them a process is allowed.
	threads []int
	allowed []int
	node    int
}

// CPUs lists the CPUs that trials may use.
func (h *Host) CPUs() []int {
	var cpus []int
	for _, c := range h.cores {
		cpus = append(cpus, c.allowed...)
	}
	slices.Sort(cpus)
	return cpus
}

// Restrict narrows the host to a list of CPUs such as "0-3,8".
func (h *Host) Restrict(list string) error {
	cpus, err := cpulist.Parse(list)
	if err != nil {
		return err
	}
	allowed := h.CPUs()
	for _, cpu := range cpus {
		if !slices.Contains(allowed, cpu) {
			return fmt.Errorf("CPU %d is not among those that this process may use (%s)", cpu, cpulist.Format(allowed))
		}
	}
	var kept []core
	for _, c := range h.cores {
		c.allowed = slices.DeleteFunc(slices.Clone(c.allowed), func(cpu int) bool { return !slices.Contains(cpus, cpu) })
		if len(c.allowed) > 0 {
			kept = append(kept, c)
		}
	}
	h.cores = kept
	return nil
}

// Class names the kind of machine, as in "amd64-epyc-7763-64c-256g". It uses
// only what survives a reboot, and is the same for all workers of a host.
func (h *Host) Class() string {
	m := h.Machine
	parts := append([]string{m.Arch}, modelWords(m.CPUModel)...)
	return fmt.Sprintf("%s-%dc-%dg", strings.Join(parts, "-"), m.Cores, nominalGiB(m.MemoryBytes))
}

var (
	modelFiller = regexp.MustCompile(`\((r|tm)\)|@.*|\bwith .*|\b\d+-cores?\b|\b(intel|amd|cpu|processor)\b`)
	modelWord   = regexp.MustCompile(`[a-z0-9]+`)
)

func modelWords(model string) []string {
	return modelWord.FindAllString(modelFiller.ReplaceAllString(strings.ToLower(model), " "), -1)
}

// nominalGiB rounds up to the size that the machine was sold with. The kernel
// keeps a few per cent for itself, and how much changes with its version.
func nominalGiB(bytes int64) int {
	gib := float64(bytes) / (1 << 30) * 0.995
	step := math.Max(1, math.Exp2(math.Floor(math.Log2(gib))-3))
	return int(math.Ceil(gib/step) * step)
}
