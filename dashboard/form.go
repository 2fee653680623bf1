package dashboard

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/sweep"
	"github.com/gcfarm/gcfarm/internal/yamlfile"
)

// sweepForm is the form that builds a sweep file. It checks nothing itself: the
// path of an error in the file leads back to its field.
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
		f.field("baseline", "Baseline", "the first that is swept", "What the others are compared with, such as collector=g1 or build=base."),
		f.field("repeats", "Repeats", strconv.Itoa(sweep.DefaultRepeats), "Trials of each cell. An interval needs 6."),
		f.field("max", "Adaptive, up to", "off", "Go on to this many repeats while a cell is undecided, or its time imprecise."),
		f.field("decide", "Decide", "off", "Repeat until a gate with this threshold, such as 10%, can judge each cell against the baseline."),
		f.field("precision", "Precision", "2%", "Without Decide, adaptive repeats stop once the interval is this near the median."),
		f.field("warmup", "Warm-up rounds", strconv.Itoa(sweep.DefaultWarmup), "Unmeasured rounds in each trial."),
		f.field("timeout", "Timeout", "10m", "For one trial."),
	}
	f.Artifacts = f.words("artifacts", "Artifacts", "Files to keep of each trial. Taking them slows it.", catalog.Artifacts())
	for _, group := range []*choices{f.Collectors, f.Workloads, f.Hardware, f.Builds, f.Artifacts} {
		f.arrange(group)
		for i, item := range group.Items {
			group.Items[i].Open = slices.ContainsFunc(item.Fields, func(in *field) bool { return in.Value != "" })
		}
	}
	return f
}

// arrange gives every chosen name a checkbox, even one that no worker has announced,
// and puts them in the order in which they were given: the first is the default baseline.
func (f *sweepForm) arrange(group *choices) {
	const mostChosen = 1000
	given := f.values[group.ID]
	var chosen []choice
	for i, name := range given[:min(len(given), mostChosen)] {
		switch at := slices.IndexFunc(group.Items, func(c choice) bool { return c.Label == name }); {
		case slices.Contains(given[:i], name):
		case at < 0:
			chosen = append(chosen, *f.choice(group, name, "No worker has announced it.", nil))
		default:
			chosen = append(chosen, group.Items[at])
		}
	}
	for i, item := range group.Items {
		if item.Current && len(chosen) > 0 {
			group.Items[i], chosen = chosen[0], chosen[1:]
		}
	}
}

func settingID(group, item, setting string) string { return group + ":" + item + ":" + setting }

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
		item.Fields = append(item.Fields, f.field(settingID(group.ID, name, option.Name), option.Name, option.Default, help))
	}
	group.Items = append(group.Items, item)
	return &group.Items[len(group.Items)-1]
}

// fieldOf returns the field that an error in the form's file is about.
func fieldOf(problem *yamlfile.Error) string {
	switch path := problem.Path; {
	case len(path) == 0:
		return ""
	case len(path) == 4: // as in collectors, g1, options, pause-goal
		return settingID(path[0], path[1], path[3])
	case len(path) == 3 && path[2] == "runtime":
		return runtimeID(path[1])
	case len(path) == 2 && path[0] == "repeats" && path[1] != "min":
		return path[1]
	default:
		return path[0]
	}
}

// text writes the form as a sweep file.
func (f *sweepForm) text() (string, error) {
	get := func(id string) string { return strings.TrimSpace(f.values.Get(id)) }
	file := &yaml.Node{Kind: yaml.MappingNode}
	put(file, "name", scalar(f.Name.Value))
	put(file, "collectors", f.Collectors.entries("options"))
	put(file, "workloads", f.Workloads.entries("params"))
	for _, in := range f.Axes {
		put(file, in.ID, flowList(commaList(in.Value)))
	}
	for _, id := range []string{"hardware", "builds", "artifacts"} {
		put(file, id, flowList(f.values[id]))
	}
	put(file, "baseline", scalar(get("baseline")))
	repeats := scalar(get("repeats"))
	if get("max") != "" || get("precision") != "" || get("decide") != "" {
		repeats = &yaml.Node{Kind: yaml.MappingNode}
		put(repeats, "min", scalar(cmp.Or(get("repeats"), strconv.Itoa(sweep.DefaultRepeats))))
		put(repeats, "max", scalar(get("max")))
		put(repeats, "decide", scalar(get("decide")))
		put(repeats, "precision", scalar(get("precision")))
	}
	put(file, "repeats", repeats)
	put(file, "warmup", scalar(get("warmup")))
	put(file, "timeout", scalar(get("timeout")))
	text, err := yaml.Dump(file, yaml.WithCompactSeqIndent(false))
	return string(text), err
}

// entries lists the chosen items, with their settings under a key.
func (c *choices) entries(key string) *yaml.Node {
	list := &yaml.Node{Kind: yaml.SequenceNode}
	for _, item := range c.Items {
		entry := scalar(item.Label)
		if item.Open {
			entry = &yaml.Node{Kind: yaml.MappingNode}
			put(entry, "name", scalar(item.Label))
			settings := &yaml.Node{Kind: yaml.MappingNode}
			for _, in := range item.Fields {
				parent := settings
				if in.ID == runtimeID(item.Label) {
					parent = entry
				}
				put(parent, in.Label, flowList(commaList(in.Value)))
			}
			put(entry, key, settings)
		}
		if item.Current {
			list.Content = append(list.Content, entry)
		}
	}
	return list
}

// put adds a key to a mapping, unless its value is empty.
func put(mapping *yaml.Node, key string, value *yaml.Node) {
	if value.Value != "" || len(value.Content) > 0 {
		mapping.Content = append(mapping.Content, scalar(key), value)
	}
}

func flowList(values []string) *yaml.Node {
	list := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, value := range values {
		list.Content = append(list.Content, scalar(value))
	}
	return list
}

// scalar has no tag, so that numbers get no quotes: a sweep reads all but null as text.
func scalar(text string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Value: strings.ToValidUTF8(text, "\ufffd")}
	if text == "~" || strings.EqualFold(text, "null") {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}
