package runtimes

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/gcengine"
)

const (
	kib = 1 << 10
	mib = 1 << 20
)

// normalize checks values against a table, and returns them under the table's
// own names and in their canonical spelling. It adds no defaults.
func normalize(what string, table []gcengine.Option, given map[string]string) (map[string]string, error) {
	values := make(map[string]string, len(given))
	for _, name := range slices.Sorted(maps.Keys(given)) {
		i := slices.IndexFunc(table, func(o gcengine.Option) bool { return strings.EqualFold(o.Name, name) })
		if i < 0 {
			return nil, fmt.Errorf("unknown %s %q; %s", what, name, validNames(table))
		}
		value, err := table[i].Normalize(given[name])
		if err != nil {
			return nil, fmt.Errorf("%s %w", what, err)
		}
		values[table[i].Name] = value
	}
	return values, nil
}

func validNames(table []gcengine.Option) string {
	if len(table) == 0 {
		return "there are none"
	}
	names := make([]string, len(table))
	for i, o := range table {
		names[i] = o.Name
	}
	return "the valid ones are " + strings.Join(names, ", ")
}
