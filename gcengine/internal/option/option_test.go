package option

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	_ "github.com/gcfarm/gcfarm/internal/testing/seeded"
)

func TestParseSize(t *testing.T) {
	for text, want := range map[string]int64{"256MiB": 256 << 20, "256 MB": 256 << 20, "256m": 256 << 20, "512Mi": 512 << 20, "1.5GiB": 3 << 29, " 2kB ": 2048, "17": 17, "1T": 1 << 40} {
		if got, err := ParseSize(text); got != want || err != nil {
			t.Errorf("%q gives %d, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "MiB", "-1m", "1.2.3m", "1e3", "5 parsecs", "99999999TiB"} {
		if got, err := ParseSize(text); err == nil {
			t.Errorf("%q gives %d", text, got)
		}
	}
}

func TestSizesRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.Int64Range(0, 4095).Draw(t, "digits") << rapid.IntRange(0, 40).Draw(t, "shift")
		if got, err := ParseSize(FormatSize(n)); got != n || err != nil {
			t.Fatalf("%d is written %s and read as %d, %v", n, FormatSize(n), got, err)
		}
	})
}

func table() []Option {
	return []Option{
		{Name: "threads", Kind: Int, Default: "auto", Choices: []string{"auto"}, Min: 1, Max: 8},
		{Name: "ratio", Kind: Float, Default: "0.5"},
		{Name: "on", Kind: Bool, Default: "false"},
		{Name: "size", Kind: Size, Default: "1MiB", Min: 1024},
		{Name: "goal", Kind: Duration, Default: "200ms", Min: float64(time.Millisecond)},
		{Name: "share", Kind: Percent, Default: "45%", Max: 100},
		{Name: "mode", Kind: Choice, Default: "a", Choices: []string{"a", "b"}},
	}
}

func TestValuesAreCanonical(t *testing.T) {
	for _, c := range [][3]string{
		{"threads", "+04", "4"}, {"threads", "AUTO", "auto"}, {"ratio", "1.50", "1.5"}, {"on", "TRUE", "true"},
		{"size", "1024m", "1GiB"}, {"goal", "1000ms", "1s"}, {"share", "25", "25%"}, {"share", "0.5 %", "0.5%"}, {"Mode", " B", "b"},
	} {
		values, err := Resolve(table(), map[string]string{c[0]: c[1]})
		if err != nil || values.String(strings.ToLower(c[0])) != c[2] {
			t.Errorf("%s=%s gives %v, %v; want %s", c[0], c[1], values, err, c[2])
		}
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	for _, c := range [][3]string{
		{"threads", "many", `threads: "many" is not a whole number (also accepted: auto)`},
		{"threads", "9", "above the maximum of 8"},
		{"ratio", "NaN", "not a number"},
		{"ratio", "-1", "below the minimum of 0"},
		{"on", "maybe", "neither true nor false"},
		{"size", "12", "below the minimum of 1KiB"},
		{"goal", "10", "not a duration"},
		{"goal", "1us", "below the minimum of 1ms"},
		{"share", "0.25", "ambiguous"},
		{"mode", "c", "not one of a, b"},
		{"colour", "red", "the valid ones are threads, ratio"},
	} {
		if _, err := Resolve(table(), map[string]string{c[0]: c[1]}); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s=%s gives %v, want %q", c[0], c[1], err, c[2])
		}
	}
}

func TestDefaults(t *testing.T) {
	v, err := Resolve(table(), nil)
	if err != nil || v.Int("threads") != 0 || v.Float("ratio") != 0.5 || v.Bool("on") || v.Size("size") != 1<<20 ||
		v.Duration("goal") != 200*time.Millisecond || v.Fraction("share") != 0.45 {
		t.Errorf("got %v, %v", v, err)
	}
}
