// Package option describes named settings in tables. One table feeds
// validation, listings, forms and the docs, so they cannot disagree.
package option

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The kinds of value.
const (
	Int      = "int"
	Float    = "float"
	Bool     = "bool"
	Size     = "size"
	Duration = "duration"
	Percent  = "percent"
	Choice   = "choice"
)

// Option converts to and from gcengine.Option, which describes its fields.
type Option struct {
	Name, Kind, Default, Help string
	Choices                   []string
	Min, Max                  float64
	PowerOfTwo                bool
}

// Normalize checks a value and returns its one canonical spelling, so that
// "1024m" and "1GiB" compare equal.
func (o Option) Normalize(value string) (string, error) {
	value = strings.TrimSpace(value)
	if word := strings.ToLower(value); slices.Contains(o.Choices, word) {
		return word, nil
	}
	switch o.Kind {
	case Choice:
		return "", fmt.Errorf("%s: %q is not one of %s", o.Name, value, strings.Join(o.Choices, ", "))
	case Bool:
		b, err := strconv.ParseBool(strings.ToLower(value))
		if err != nil {
			return "", fmt.Errorf("%s: %q is neither true nor false", o.Name, value)
		}
		return strconv.FormatBool(b), nil
	}
	n, text, err := o.number(value)
	switch {
	case err != nil && len(o.Choices) > 0:
		return "", fmt.Errorf("%s: %w (also accepted: %s)", o.Name, err, strings.Join(o.Choices, ", "))
	case err != nil:
		return "", fmt.Errorf("%s: %w", o.Name, err)
	case n < o.Min:
		return "", fmt.Errorf("%s: %s is below the minimum of %s", o.Name, value, o.format(o.Min))
	case o.Max != 0 && n > o.Max:
		return "", fmt.Errorf("%s: %s is above the maximum of %s", o.Name, value, o.format(o.Max))
	case o.PowerOfTwo && n != powerBelow(n):
		return "", fmt.Errorf("%s: %s is not a power of two; try %s or %s", o.Name, value, o.format(powerBelow(n)), o.format(2*powerBelow(n)))
	}
	return text, nil
}

// number parses a numeric value, and returns it with its canonical spelling.
func (o Option) number(value string) (float64, string, error) {
	switch o.Kind {
	case Int:
		n, err := strconv.ParseInt(value, 10, 64)
		if err != nil {
			return 0, "", fmt.Errorf("%q is not a whole number", value)
		}
		return float64(n), strconv.FormatInt(n, 10), nil
	case Size:
		n, err := ParseSize(value)
		return float64(n), FormatSize(n), err
	case Duration:
		d, err := time.ParseDuration(value)
		if err != nil {
			return 0, "", fmt.Errorf("%q is not a duration such as 10ms", value)
		}
		return float64(d), d.String(), nil
	}
	digits := value
	if o.Kind == Percent {
		digits = strings.TrimSpace(strings.TrimSuffix(value, "%"))
	}
	f, err := strconv.ParseFloat(digits, 64)
	if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
		return 0, "", fmt.Errorf("%q is not a number", value)
	}
	if o.Kind == Percent && digits == value && f > 0 && f < 1 {
		return 0, "", fmt.Errorf("%q is ambiguous; write it with a %% sign", value)
	}
	return f, o.format(f), nil
}

// powerBelow returns the largest power of two that is at most n.
func powerBelow(n float64) float64 { return math.Ldexp(1, math.Ilogb(n)) }

func (o Option) format(n float64) string {
	switch o.Kind {
	case Size:
		return FormatSize(int64(n))
	case Duration:
		return time.Duration(n).String()
	case Percent:
		return strconv.FormatFloat(n, 'f', -1, 64) + "%"
	}
	return strconv.FormatFloat(n, 'f', -1, 64)
}
