package runtimes

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gcfarm/gcfarm/gcengine"
)

const (
	kib = 1 << 10
	mib = 1 << 20
)

// normalize checks options or parameters, and returns them under their own names
// and in their canonical spelling. It adds no defaults.
func normalize(what string, find func(name string) (gcengine.Option, error), given map[string]string) (map[string]string, error) {
	values := make(map[string]string, len(given))
	for _, name := range slices.Sorted(maps.Keys(given)) {
		o, err := find(name)
		if err != nil {
			return nil, err
		}
		if values[o.Name], err = o.Normalize(given[name]); err != nil {
			return nil, fmt.Errorf("%s %w", what, err)
		}
	}
	return values, nil
}
