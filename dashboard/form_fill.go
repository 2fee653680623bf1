package dashboard

import (
	"fmt"
	"net/url"
	"reflect"
	"strconv"
	"strings"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/sweep"
)

// formValuesOf fills the form in from a sweep file, which it carries along. It returns
// nil unless the form then makes the very same sweep: it has no field for some keys.
func formValuesOf(file string, known catalog.Catalog) url.Values {
	s, err := sweep.Parse("", []byte(file), known)
	if err != nil {
		return nil
	}
	values := url.Values{
		modeField: {formMode}, fileField: {file}, "name": {s.Name}, "baseline": {s.Baseline},
		"heaps": {withCommas(s.Heaps)}, "cpus": {withCommas(s.CPUs)}, "repeats": {strconv.Itoa(s.Repeats.Min)},
		"hardware": s.Hardware, "builds": s.Builds, "artifacts": s.Artifacts,
	}
	choose := func(group, name string, settings sweep.Axes) {
		values.Add(group, name)
		for setting, axis := range settings {
			values.Set(settingID(group, name, setting), withCommas(axis))
		}
	}
	for _, c := range s.Collectors {
		choose("collectors", c.Name, c.Options)
		values.Set(runtimeID(c.Name), withCommas(c.Runtimes))
	}
	for _, w := range s.Workloads {
		choose("workloads", w.Name, w.Params)
	}
	for id, fraction := range map[string]float64{"precision": s.Repeats.Precision, "decide": s.Repeats.Decide} {
		if fraction > 0 {
			values.Set(id, fmt.Sprintf("%.12g%%", 100*fraction))
			values.Set("max", strconv.Itoa(s.Repeats.Max))
		}
	}
	if s.Warmup != sweep.DefaultWarmup {
		values.Set("warmup", strconv.Itoa(s.Warmup))
	}
	if s.Timeout != sweep.DefaultTimeout {
		values.Set("timeout", s.Timeout.String())
	}
	if built, err := newSweepForm(known, values).text(); err != nil || !sameSweep(file, built, known) {
		return nil
	}
	return values
}

func sameSweep(a, b string, known catalog.Catalog) bool {
	first, err := sweep.Parse("", []byte(a), known)
	second, _ := sweep.Parse("", []byte(b), known) // nil if it is wrong
	return err == nil && reflect.DeepEqual(first, second)
}

func withCommas[T any](values []T) string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = fmt.Sprint(value)
	}
	return strings.Join(texts, ", ")
}
