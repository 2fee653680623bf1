package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Match returns the valid name that a user meant, in any letter case. If there
// is none, the error names the nearest; what says which kind of name it is.
func Match(what, name string, valid []string) (string, error) {
	return find(what, name, valid, itself)
}

func find[T any](what, name string, items []T, nameOf func(T) string) (T, error) {
	name = strings.TrimSpace(name)
	names := namesOf(items, nameOf)
	i := slices.Index(names, name)
	if i < 0 {
		i = slices.IndexFunc(names, func(valid string) bool { return strings.EqualFold(valid, name) })
	}
	if i < 0 {
		var none T
		return none, fmt.Errorf("unknown %s %q; %s", what, name, suggestion(name, names))
	}
	return items[i], nil
}

func namesOf[T any](items []T, nameOf func(T) string) []string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = nameOf(item)
	}
	return names
}

// suggestion offers the nearest name, and all of them if even that is far off.
func suggestion(name string, valid []string) string {
	if len(valid) == 0 {
		return "there are none"
	}
	name = strings.ToLower(name)
	nearest := slices.MinFunc(valid, func(a, b string) int { return distance(name, a) - distance(name, b) })
	if distance(name, nearest) <= max(4, len(name)*2/3) {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return fmt.Sprintf("the nearest is %q, of %s", nearest, strings.Join(valid, ", "))
}

// distance counts half edits. The commonest slips count least: letters out of
// order ("zcg") and a part of the name ("serial" for "jvm/serial").
func distance(typed, valid string) int {
	valid = strings.ToLower(valid)
	switch {
	case slices.Equal(slices.Sorted(slices.Values([]byte(typed))), slices.Sorted(slices.Values([]byte(valid)))):
		return 1
	case len(typed) > 2 && (strings.HasPrefix(valid, typed) || strings.HasSuffix(valid, typed)):
		return 2
	}
	return 2 * levenshtein.ComputeDistance(typed, valid)
}
