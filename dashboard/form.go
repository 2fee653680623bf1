package dashboard

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/sweep"
	"github.com/gcfarm/gcfarm/store/trial"
)

// sweepForm is the form that builds a sweep file. It checks nothing itself: it
// writes each field on a line of its own, so the line of an error in the file
// leads back to its field.
type sweepForm struct {
	Name                        *field
	Collectors, Workloads       *choices
	Axes, Method                []*field
	Hardware, Builds, Artifacts *choices

	values url.Values
	// problems holds where each field shows its error.
	problems map[string]*string
}

// field is a text input.
type field struct {
	ID, Label, Value, Placeholder, Help, Problem string
}

// choices is a group of checkboxes.
type choices struct {
	ID, Label, Help, Problem string
	Items                    []choice
}

type choice struct {
	link
	Summary string
	// Fields are its options or parameters, and Open says that one is in use.
	Fields []*field
	Open   bool
}

func defaultFormValues() url.Values {
	return url.Values{"heaps": {"2x, 3x, 4x"}, "cpus": {"1"}, "repeats": {strconv.Itoa(sweep.DefaultRepeats)}}
}

func newSweepForm(known catalog.Catalog, values url.Values) *sweepForm {
	f := &sweepForm{values: values, problems: map[string]*string{}}
	f.Name = f.field("name", "Name", "What is the question?", "")
	f.Collectors = f.choices("collectors", "Collectors", "Several values for an option, with commas between them, make it an axis.")
	for _, c := range known.Collectors {
		item := f.choice(f.Collectors, c.Name, c.Summary, c.Options)
		item.Collector = c.Name
		if catalog.KindOf(c.Name) != catalog.Engine {
			help := "Names from the workers' programs files"
			if len(known.Runtimes) > 0 {
				help += ": " + strings.Join(known.Runtimes, ", ")
			}
			item.Fields = append(item.Fields, f.field(runtimeID(c.Name), "runtime", "the worker's default", help+"."))
		}
	}
	f.Workloads = f.choices("workloads", "Workloads", "")
	for _, w := range known.Workloads {
		f.choice(f.Workloads, w.Name, w.Summary, w.Params)
	}
	f.Axes = []*field{
		f.field("heaps", "Heaps", "each workload's default", "Sizes such as 512MiB, or multiples such as 2x of the smallest heap that the workload runs in, which the farm finds."),
		f.field("cpus", "CPUs", "1", "How many CPUs a trial is pinned to, such as 1, 2, 4."),
	}
	f.Hardware = f.words("hardware", "Hardware", "With none chosen, every class that has a live worker.", known.Hardware)
	f.Builds = f.words("builds", "Builds", "With none chosen, each worker's own.", known.Builds)
	f.Method = []*field{
		f.field("repeats", "Repeats", strconv.Itoa(sweep.DefaultRepeats), "Trials of each cell. An interval needs 6."),
		f.field("max", "Adaptive, up to", "off", "Go on to this many repeats while a cell's time is imprecise."),
		f.field("precision", "Precision", "2%", "Adaptive repeats stop once the interval is this near the median."),
		f.field("warmup", "Warm-up rounds", strconv.Itoa(sweep.DefaultWarmup), "Unmeasured rounds in each trial."),
		f.field("timeout", "Timeout", "10m", "For one trial."),
	}
	f.Artifacts = f.words("artifacts", "Artifacts", "Files to keep of each trial. Taking them slows it.", []string{trial.ArtifactEvents, trial.ArtifactRetainers})
	for _, group := range []*choices{f.Collectors, f.Workloads} {
		for i, item := range group.Items {
			group.Items[i].Open = slices.ContainsFunc(item.Fields, func(in *field) bool { return in.Value != "" })
		}
	}
	return f
}

func runtimeID(collector string) string { return "runtime:" + collector }

func (f *sweepForm) field(id, label, placeholder, help string) *field {
	in := &field{ID: id, Label: label, Value: strings.TrimSpace(f.values.Get(id)), Placeholder: placeholder, Help: help}
	f.problems[id] = &in.Problem
	return in
}

func (f *sweepForm) choices(id, label, help string) *choices {
	group := &choices{ID: id, Label: label, Help: help}
	f.problems[id] = &group.Problem
	return group
}

func (f *sweepForm) words(id, label, help string, words []string) *choices {
	group := f.choices(id, label, help)
	for _, word := range words {
		f.choice(group, word, "", nil)
	}
	return group
}

// choice adds a checkbox, with a field for each row of its option table.
func (f *sweepForm) choice(group *choices, name, summary string, table []gcengine.Option) *choice {
	item := choice{link: link{Label: name, Current: slices.Contains(f.values[group.ID], name)}, Summary: summary}
	for _, option := range table {
		help := option.Help
		if option.Kind == "choice" {
			help += ": " + strings.Join(option.Choices, ", ")
		}
		item.Fields = append(item.Fields, f.field(group.ID+":"+name+":"+option.Name, option.Name, option.Default, help))
	}
	group.Items = append(group.Items, item)
	return &group.Items[len(group.Items)-1]
}

// sweepText is a sweep file with the field that each line came from.
type sweepText struct {
	lines, fields []string
}

func (t *sweepText) add(field, format string, args ...any) {
	t.lines, t.fields = append(t.lines, fmt.Sprintf(format, args...)), append(t.fields, field)
}

// list adds a key with its values, unless there are none.
func (t *sweepText) list(field, key string, values []string) {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = scalar(value)
	}
	if len(values) > 0 {
		t.add(field, "%s: [%s]", key, strings.Join(quoted, ", "))
	}
}

func (t *sweepText) value(field, key, value string) {
	if value != "" {
		t.add(field, "%s: %s", key, scalar(value))
	}
}

func (t *sweepText) bytes() []byte { return []byte(strings.Join(t.lines, "\n") + "\n") }

// fieldOf returns the field that an error in the file is about.
func (t *sweepText) fieldOf(problem *sweep.Error) string {
	if problem.Line > 0 && problem.Line <= len(t.fields) {
		return t.fields[problem.Line-1]
	}
	return problem.Field
}

var plainScalar = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9 ./%_-]*[A-Za-z0-9%])?$`)

// scalar quotes whatever YAML might not read as that same text.
func scalar(text string) string {
	if plainScalar.MatchString(text) && !strings.EqualFold(text, "null") {
		return text
	}
	return strconv.Quote(text)
}

// text writes the form as a sweep file.
func (f *sweepForm) text() *sweepText {
	t := &sweepText{}
	get := func(id string) string { return strings.TrimSpace(f.values.Get(id)) }
	t.value("name", "name", f.Name.Value)
	f.Collectors.write(t, "options")
	f.Workloads.write(t, "params")
	for _, in := range f.Axes {
		t.list(in.ID, in.ID, commaList(in.Value))
	}
	for _, id := range []string{"hardware", "builds", "artifacts"} {
		t.list(id, id, f.values[id])
	}
	if get("max") == "" && get("precision") == "" {
		t.value("repeats", "repeats", get("repeats"))
	} else {
		t.add("max", "repeats:")
		t.value("repeats", "  min", cmp.Or(get("repeats"), strconv.Itoa(sweep.DefaultRepeats)))
		t.value("max", "  max", get("max"))
		t.value("precision", "  precision", get("precision"))
	}
	t.value("warmup", "warmup", get("warmup"))
	t.value("timeout", "timeout", get("timeout"))
	return t
}

// write writes the chosen entries, with their settings under a key.
func (c *choices) write(t *sweepText, key string) {
	t.add(c.ID, "%s:", c.ID)
	for _, item := range c.Items {
		if !item.Current {
			continue
		}
		if !item.Open {
			t.add(c.ID, "  - %s", scalar(item.Label))
			continue
		}
		t.add(c.ID, "  - name: %s", scalar(item.Label))
		opened := false
		for _, in := range item.Fields {
			switch values := commaList(in.Value); {
			case len(values) == 0:
			case in.ID == runtimeID(item.Label):
				t.list(in.ID, "    runtime", values)
			default:
				if !opened {
					t.add(c.ID, "    %s:", key)
				}
				opened = true
				t.list(in.ID, "      "+scalar(in.Label), values)
			}
		}
	}
}
