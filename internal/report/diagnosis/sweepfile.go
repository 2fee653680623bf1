package diagnosis

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/store/trial"
)

type sweepFile struct {
	Name       string           `yaml:"name"`
	Collectors []sweepCollector `yaml:"collectors"`
	Workloads  []string         `yaml:"workloads,flow"`
	Heaps      []string         `yaml:"heaps,flow,omitempty"`
	CPUs       int              `yaml:"cpus,omitempty"`
}

type sweepCollector struct {
	Name    string            `yaml:"name"`
	Options map[string]string `yaml:"options,flow,omitempty"`
}

// SweepFile returns a sweep of an imported log's Options in each of its Heaps.
// Its first lines say how to run it.
func SweepFile(r *trial.Record) (string, error) {
	var codes []string
	for _, f := range r.Findings {
		codes = append(codes, f.Code)
	}
	file := sweepFile{Name: "collectors and heaps for " + r.Workload, Workloads: []string{r.Workload}, CPUs: r.CPUs}
	if codes != nil {
		file.Name = "remedies for " + strings.Join(codes, ", ")
	}
	for _, cell := range Options(r) {
		file.Collectors = append(file.Collectors, sweepCollector{cell.Collector, cell.Options})
	}
	for _, heap := range Heaps(r) {
		file.Heaps = append(file.Heaps, gcengine.FormatSize(heap))
	}
	body, err := yaml.Dump(file, yaml.WithCompactSeqIndent(false))
	if err != nil {
		return "", err
	}
	var text strings.Builder
	if _, portable := catalog.Portable(r.Workload); portable {
		text.WriteString("# Run it with: gcfarm submit FILE --local\n")
	} else {
		kind := catalog.KindOf(r.Collector)
		args := map[catalog.Kind]string{catalog.JVM: "-jar, app.jar", catalog.Go: "./app", catalog.Mono: "app.exe"}[kind]
		fmt.Fprintf(&text, "# Say how the program starts, in programs.yaml:\n#\n#   programs:\n#     - {name: %q, kind: %s, args: [%s]}\n#\n"+
			"# Then run: gcfarm submit FILE --local --programs programs.yaml\n", r.Workload, kind, args)
	}
	if r.LiveBytes != nil {
		fmt.Fprintf(&text, "# The heaps follow from the log's live set: %s.\n", Figures(r)[0].Value)
	}
	if Has(r.Findings, trial.FindingLeak) {
		text.WriteString("# No heap cures a leak: a trial must run long enough to show whether the growth ends.\n")
	}
	if r.CPUs == 0 {
		text.WriteString("# The log does not give its CPUs. Add them as cpus, or trials get one.\n")
	} else {
		text.WriteString("# cpus is the log's count. A worker must have that many.\n")
	}
	return text.String() + strings.TrimSpace(string(body)) + "\n", nil
}
