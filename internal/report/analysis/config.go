package analysis

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/store/trial"
)

// Name is a cell's String without the axes that go without saying, unless that would
// leave nothing.
func Name(c trial.Cell, fixed []trial.Axis) string {
	return cmp.Or(c.Without(fixed...).String(), c.Label(trial.CollectorAxis), c.String())
}

// ID is a short name for the configuration, fit for a URL.
func ID(c trial.Cell) string {
	sum := sha256.Sum256([]byte(c.Key()))
	return hex.EncodeToString(sum[:8])
}

// compareConfigs orders cells as tables show them: alternatives side by side.
func compareConfigs(a, b trial.Cell) int {
	if order := cmp.Or(strings.Compare(a.Hardware, b.Hardware), strings.Compare(a.Workload, b.Workload)); order != 0 {
		return order
	}
	if order := cmp.Or(compareSettings(a.Params, b.Params), cmp.Compare(a.CPUs, b.CPUs), CompareValues(a.Heap, b.Heap)); order != 0 {
		return order
	}
	return cmp.Or(compareCollectors(a.Collector, b.Collector), CompareValues(a.Runtime, b.Runtime),
		compareSettings(a.Options, b.Options), compareBuilds(a.Build, b.Build))
}

func compareSettings(a, b map[string]string) int {
	if maps.Equal(a, b) {
		return 0
	}
	names := slices.Sorted(maps.Keys(a))
	if order := slices.Compare(names, slices.Sorted(maps.Keys(b))); order != 0 {
		return order
	}
	for _, name := range names {
		if order := CompareValues(a[name], b[name]); order != 0 {
			return order
		}
	}
	return 0
}

// compareCollectors puts the engine's collectors before those of other
// runtimes, and nogc, which is a yardstick and no choice, last of all.
func compareCollectors(a, b string) int {
	rank := func(name string) int {
		switch {
		case name == "nogc":
			return 2
		case strings.Contains(name, "/"):
			return 1
		}
		return 0
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(a, b))
}

// compareBuilds puts first the names that people give to the unchanged build.
func compareBuilds(a, b string) int {
	rank := func(name string) int {
		switch name {
		case "", trial.Unset, "base", "baseline", "before", "main", "master", "old", "original":
			return 0
		}
		return 1
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(a, b))
}

// CompareValues orders the values of an axis: the default, then quantities by
// size, then words.
func CompareValues(a, b string) int {
	if a == b {
		return 0
	}
	rank := func(value string) (int, float64) {
		if value == "" || value == trial.Unset {
			return 0, 0
		}
		if n, ok := Quantity(value); ok {
			return 1, n
		}
		return 2, 0
	}
	rankA, sizeA := rank(a)
	rankB, sizeB := rank(b)
	return cmp.Or(cmp.Compare(rankA, rankB), cmp.Compare(sizeA, sizeB), strings.Compare(a, b))
}
