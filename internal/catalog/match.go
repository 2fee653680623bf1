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

// Spell returns a name in the letter case in which it was announced, if it was.
func Spell(name string, announced []string) string {
	if i := index(name, announced); i >= 0 {
		return announced[i]
	}
	return name
}

// index prefers the name that is spelled exactly so.
func index(name string, names []string) int {
	if i := slices.Index(names, name); i >= 0 {
		return i
	}
	return slices.IndexFunc(names, func(valid string) bool { return strings.EqualFold(valid, name) })
}

func find[T any](what, name string, items []T, nameOf func(T) string) (T, error) {
	name = strings.TrimSpace(name)
	names := namesOf(items, nameOf)
	i := index(name, names)
	if i < 0 {
		var none T
		return none, Unknown(what, name, names)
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

// Unknown words the error for a name that is not among the valid ones. It
// offers the nearest, and all of them if even that is far off.
func Unknown(what, name string, valid []string) error {
	if len(valid) == 0 {
		return fmt.Errorf("unknown %s %q; there are none", what, name)
	}
	typed := strings.ToLower(name)
	nearest := slices.MinFunc(valid, func(a, b string) int { return distance(typed, a) - distance(typed, b) })
	// A name of which nothing is left, such as 2 for 3, is no slip.
	if d := distance(typed, nearest); d <= max(4, len(typed)*2/3) && d < 2*len(nearest) {
		return fmt.Errorf("unknown %s %q; did you mean %q?", what, name, nearest)
	}
	if len(valid) == 1 {
		return fmt.Errorf("unknown %s %q; there is only %q", what, name, nearest)
	}
	return fmt.Errorf("unknown %s %q; the nearest is %q, of %s", what, name, nearest, strings.Join(valid, ", "))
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
