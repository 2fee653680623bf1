package option

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Values holds a canonical value for every option of a table. Its numeric
// getters give 0 for a word such as "auto" or "off".
type Values map[string]string

// Resolve checks the given values against a table and fills in the defaults.
func Resolve(table []Option, given map[string]string) (Values, error) {
	values := make(Values, len(table))
	names := make([]string, len(table))
	for i, o := range table {
		values[o.Name], names[i] = o.Default, o.Name
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		i := slices.Index(names, strings.ToLower(name))
		if i < 0 {
			return nil, fmt.Errorf("unknown name %q; the valid ones are %s", name, strings.Join(names, ", "))
		}
		value, err := table[i].Normalize(given[name])
		if err != nil {
			return nil, err
		}
		values[names[i]] = value
	}
	return values, nil
}

// String returns a value. Asking for a name that the table lacks is a bug.
func (v Values) String(name string) string {
	value, ok := v[name]
	if !ok {
		panic("option: no " + name + " in the table")
	}
	return value
}

// Int returns the value of an Int option.
func (v Values) Int(name string) int {
	n, _ := strconv.Atoi(v.String(name))
	return n
}

// Bool returns the value of a Bool option.
func (v Values) Bool(name string) bool { return v.String(name) == "true" }

// Float returns the value of a Float option.
func (v Values) Float(name string) float64 {
	f, _ := strconv.ParseFloat(v.String(name), 64)
	return f
}

// Fraction returns the value of a Percent option, with 100% as 1.
func (v Values) Fraction(name string) float64 {
	f, _ := strconv.ParseFloat(strings.TrimSuffix(v.String(name), "%"), 64)
	return f / 100
}

// Size returns the value of a Size option in bytes.
func (v Values) Size(name string) int64 {
	n, _ := ParseSize(v.String(name))
	return n
}

// Duration returns the value of a Duration option.
func (v Values) Duration(name string) time.Duration {
	d, _ := time.ParseDuration(v.String(name))
	return d
}
