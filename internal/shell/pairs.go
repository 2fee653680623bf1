package shell

import (
	"maps"
	"slices"
)

// Pairs returns settings as NAME=VALUE, sorted by name and not yet quoted.
func Pairs(settings map[string]string) (pairs []string) {
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		pairs = append(pairs, name+"="+settings[name])
	}
	return pairs
}
