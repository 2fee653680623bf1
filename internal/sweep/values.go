package sweep

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/catalog"
)

const (
	maxCPUs      = 4096
	maxWarmup    = 1000
	maxTimeout   = 30 * 24 * time.Hour
	maxNameBytes = 128
)

// ParseCPUs reads a trial's number of CPUs.
func ParseCPUs(text string) (int, error) { return wholeNumber("cpus", 1, maxCPUs)(text) }

// ParseWarmup reads a trial's number of unmeasured rounds.
func ParseWarmup(text string) (int, error) { return wholeNumber("warmup", 0, maxWarmup)(text) }

// ParseTimeout reads a trial's time limit.
func ParseTimeout(text string) (time.Duration, error) {
	d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(text, " ", "")))
	switch {
	case err != nil:
		return 0, fmt.Errorf("timeout: %q is not a duration with a unit, such as 90s or 10m", text)
	case d <= 0 || d > maxTimeout:
		return 0, fmt.Errorf("timeout: %s is out of range; it must be above 0 and at most 720h", text)
	}
	return d, nil
}

func wholeNumber(what string, lowest, highest int) func(string) (int, error) {
	return func(text string) (int, error) {
		n, err := strconv.Atoi(withoutPoint(text))
		switch {
		case err != nil && !errors.Is(err, strconv.ErrRange):
			return 0, fmt.Errorf("%s: %q is not a whole number", what, text)
		case n < lowest || n > highest:
			return 0, fmt.Errorf("%s: %s is out of range; it must be from %d to %d", what, text, lowest, highest)
		}
		return n, nil
	}
}

// withoutPoint undoes what programs that write JSON often do to 2: make it 2.0.
func withoutPoint(text string) string { return strings.TrimSuffix(text, ".0") }

func normalizer(option gcengine.Option) func(string) (string, error) {
	if option.Kind != "int" {
		return option.Normalize
	}
	return func(text string) (string, error) { return option.Normalize(withoutPoint(text)) }
}

func percentage(name string) func(string) (float64, error) {
	return func(text string) (float64, error) {
		canonical, err := gcengine.Option{Name: name, Kind: "percent", Min: 0.01, Max: 100}.Normalize(text)
		if err != nil {
			return 0, err
		}
		percent, err := strconv.ParseFloat(strings.TrimSuffix(canonical, "%"), 64)
		return percent / 100, err
	}
}

func parseVerify(text string) (bool, error) {
	canonical, err := gcengine.Option{Name: "verify", Kind: "bool"}.Normalize(text)
	return canonical == "true", err
}

// artifact refuses a kind that none of the sweep's collectors can give.
func (p *parser) artifact(text string) (string, error) {
	kind, err := catalog.Match("artifact", text, catalog.Artifacts())
	collectors := p.sweep.Collectors
	if err != nil || len(collectors) == 0 || slices.ContainsFunc(collectors, func(c Collector) bool { return catalog.KindOf(c.Name).Gives(kind) }) {
		return kind, err
	}
	return "", fmt.Errorf("no collector of this sweep gives the artifact %s; the engine's give events and retainers, and the others gc-log and output", kind)
}

// spelledAs reads a name that users choose, such as a hardware class. One that
// a worker has announced takes that worker's letter case; any other stands.
func spelledAs(announced []string) func(string) (string, error) {
	return func(text string) (string, error) {
		if text == "" || len(text) > maxNameBytes {
			return "", fmt.Errorf("a name must have from 1 to %d bytes", maxNameBytes)
		}
		return catalog.Spell(text, announced), nil
	}
}

// spelledOnce is spelledAs for the values of one axis, of which the first to spell
// a name that no worker has announced settles its letter case.
func spelledOnce(announced []string) func(string) (string, error) {
	return func(text string) (string, error) {
		name, err := spelledAs(announced)(text)
		announced = append(slices.Clip(announced), name)
		return name, err
	}
}
