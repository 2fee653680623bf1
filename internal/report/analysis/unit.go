package analysis

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/gcfarm/gcfarm/gcengine"
)

// Unit is what a metric's values count.
type Unit string

// The units of the metrics.
const (
	Nanoseconds    Unit = "ns"
	Bytes          Unit = "bytes"
	PerSecond      Unit = "ops/s"
	BytesPerSecond Unit = "bytes/s"
	Ratio          Unit = "ratio"
	Share          Unit = "share"
	Count          Unit = "count"
	Money          Unit = "cost"
)

// Scale returns the multiple of u that suits values of this size, and its name.
func (u Unit) Scale(value float64) (factor float64, name string) {
	pick := func(step float64, names ...string) (float64, string) {
		factor, i := 1.0, 0
		for ; i < len(names)-1 && math.Abs(value) >= factor*step*0.9995; i++ {
			factor *= step
		}
		return factor, names[i]
	}
	switch u {
	case Nanoseconds:
		return pick(1000, "ns", "µs", "ms", "s")
	case Bytes:
		return pick(1024, "B", "KiB", "MiB", "GiB", "TiB")
	case BytesPerSecond:
		return pick(1024, "B/s", "KiB/s", "MiB/s", "GiB/s")
	case PerSecond:
		return pick(1000, "ops/s", "kops/s", "Mops/s", "Gops/s")
	case Ratio:
		return 1, "×"
	case Share:
		return 0.01, "%"
	}
	return 1, ""
}

// Format writes a value to three significant digits, with its unit.
func (u Unit) Format(value float64) string {
	factor, name := u.Scale(value)
	switch {
	case u == Ratio || u == Share:
		return significant(value/factor) + name
	case u == Count && value == math.Trunc(value):
		return GroupDigits(int64(value))
	case name == "" || value == 0:
		return significant(value)
	}
	return significant(value/factor) + " " + name
}

// FormatRange writes an estimate's two ends in the scale of its median.
func (u Unit) FormatRange(e Estimate) string {
	if e.Median == 0 {
		return u.Format(e.Low) + " – " + u.Format(e.High)
	}
	factor, _ := u.Scale(e.Median)
	return significant(e.Low/factor) + "–" + significant(e.High/factor)
}

// FormatMedian writes an estimate's median, or a dash if nothing was measured.
func (u Unit) FormatMedian(e Estimate) string {
	if e.N == 0 {
		return "–"
	}
	return u.Format(e.Median)
}

// FormatEstimate writes a median with its interval in square brackets, or with
// its range in round ones when the trials are too few for an interval.
func (u Unit) FormatEstimate(e Estimate) string {
	switch {
	case e.N == 0 || e.Low == e.High:
		return u.FormatMedian(e)
	case e.Interval:
		return fmt.Sprintf("%s [%s]", u.Format(e.Median), u.FormatRange(e))
	}
	return fmt.Sprintf("%s (%s)", u.Format(e.Median), u.FormatRange(e))
}

// Parse reads a value as a user writes it: 20ms, 512MiB, 90%, 1.2x or a number.
func (u Unit) Parse(text string) (float64, error) {
	text = strings.TrimSpace(text)
	switch u {
	case Nanoseconds:
		d, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
		if err != nil {
			return 0, fmt.Errorf("%q is not a duration such as 20ms", text)
		}
		return float64(d), nil
	case Bytes, BytesPerSecond:
		if n, err := parseNumber(text); err == nil && n != 0 {
			return 0, fmt.Errorf("%q has no unit; write a size such as 512MiB", text)
		}
		n, err := gcengine.ParseSize(strings.TrimSuffix(text, "/s"))
		return float64(n), err
	case Share:
		digits, percent := strings.CutSuffix(text, "%")
		n, err := parseNumber(digits)
		if percent {
			n /= 100
		}
		if err != nil || n < 0 || n > 1 {
			return 0, fmt.Errorf("%q is not a share such as 90%%", text)
		}
		return n, nil
	}
	return parseNumber(strings.TrimSuffix(strings.TrimSuffix(text, "/s"), "x"))
}

func parseNumber(text string) (float64, error) {
	n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
		return 0, fmt.Errorf("%q is not a number", text)
	}
	return n, nil
}

func significant(v float64) string {
	if v == 0 {
		return "0"
	}
	decimals := 2 - int(math.Floor(math.Log10(math.Abs(v)*1.0005)))
	return strconv.FormatFloat(v, 'f', min(max(decimals, 0), 12), 64)
}

// GroupDigits writes a whole number with commas between its thousands.
func GroupDigits(n int64) string {
	text := strconv.FormatInt(n, 10)
	for i := len(text) - 3; i > 0 && text[i-1] != '-'; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

// Plural writes a count with its noun: "1 trial", "1,200 trials".
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return GroupDigits(int64(n)) + " " + noun
}

// Quantity reads the value of an axis as a number, if it is one: a plain
// number, a multiple, a percentage, a size or a duration.
func Quantity(value string) (float64, bool) {
	if n, err := parseNumber(strings.TrimRight(value, "xX%")); err == nil {
		return n, true
	}
	if n, err := gcengine.ParseSize(value); err == nil {
		return float64(n), true
	}
	d, err := time.ParseDuration(value)
	return float64(d), err == nil
}
