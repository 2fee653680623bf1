// Package cpulist reads and writes sets of CPUs in the kernel's notation.
package cpulist

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const highestCPU = 1<<16 - 1

// Parse reads the kernel's notation, such as "0-3,8". The result is in
// ascending order, with no repeats.
func Parse(list string) ([]int, error) {
	var cpus []int
	for part := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.Atoi(strings.TrimSpace(from))
		last, lastErr := strconv.Atoi(strings.TrimSpace(to))
		if firstErr != nil || lastErr != nil || first > last || last > highestCPU {
			return nil, fmt.Errorf("%q is not a list of CPUs such as 0-3,8", list)
		}
		for cpu := first; cpu <= last; cpu++ {
			cpus = append(cpus, cpu)
		}
	}
	slices.Sort(cpus)
	return slices.Compact(cpus), nil
}

// Format writes ascending CPUs in the kernel's notation.
func Format(cpus []int) string {
	var parts []string
	for i := 0; i < len(cpus); i++ {
		first := cpus[i]
		for i+1 < len(cpus) && cpus[i+1] == cpus[i]+1 {
			i++
		}
		if cpus[i] == first {
			parts = append(parts, strconv.Itoa(first))
		} else {
			parts = append(parts, fmt.Sprintf("%d-%d", first, cpus[i]))
		}
	}
	return strings.Join(parts, ",")
}
