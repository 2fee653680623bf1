package sweep

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/yamlfile"
)

func testCatalog() catalog.Catalog {
	size := gcengine.Option{Name: "size", Kind: "int", Default: "8000", Min: 1}
	steps := gcengine.Option{Name: "steps", Kind: "int", Default: "100", Min: 1}
	return catalog.Catalog{
		Collectors: []catalog.Collector{
			{Name: "sgen", Options: []gcengine.Option{{Name: "nursery", Kind: "size"}}},
			{Name: "g1", Options: []gcengine.Option{{Name: "pause-goal", Kind: "duration", Min: 1e6}}},
			{Name: "zgc"},
			{Name: "jvm/g1", Options: []gcengine.Option{{Name: "MaxGCPauseMillis", Kind: "int"}}},
		},
		Workloads: []catalog.Workload{
			{Name: "gcbench", DefaultHeap: 128 << 20, Kinds: []catalog.Kind{catalog.Engine, "jvm"}},
			{Name: "splay", DefaultHeap: 256 << 20, Kinds: []catalog.Kind{catalog.Engine, "jvm"}, Params: []gcengine.Option{size, steps}},
			{Name: "shop", DefaultHeap: 1 << 30, Kinds: []catalog.Kind{"jvm"}, Program: true},
		},
		Hardware: []string{"epyc"},
		Builds:   []string{"base", "patched"},
		Runtimes: []string{"jdk17", "jdk25"},
	}
}

const everyKey = `name: latency against heap
labels: {commit: 0123456}
collectors:
  - sgen
  - {name: g1, options: {pause-goal: [5ms, 50ms]}}
  - {name: jvm/g1, runtime: [jdk17, jdk25]}
workloads:
  - gcbench
  - {name: splay, params: {size: 8000}}
heaps: [2x, 3x, 512MiB]
cpus: [1, 2]
hardware: [epyc, m7g]
builds: [base, patched]
exclude: [{collector: sgen, cpus: 2}]
repeats: {min: 6, max: 30, precision: 2%}
warmup: 3
timeout: 90s
verify: true
artifacts: [events, retainers]
`

const minimal = "collectors: sgen\nworkloads: splay\n"

func mustParse(t *testing.T, source string) *Sweep {
	t.Helper()
	s, err := Parse("s.yaml", []byte(source), testCatalog())
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestParseReadsEveryKey(t *testing.T) {
	kinds := []catalog.Kind{catalog.Engine, "jvm"}
	want := &Sweep{
		Name:   "latency against heap",
		Labels: map[string]string{"commit": "0123456"},
		Collectors: []Collector{
			{Name: "sgen"},
			{Name: "g1", Options: Axes{"pause-goal": {"5ms", "50ms"}}},
			{Name: "jvm/g1", Runtimes: []string{"jdk17", "jdk25"}},
		},
		Workloads: []Workload{
			{Name: "gcbench", DefaultHeap: 128 << 20, Kinds: kinds},
			{Name: "splay", Params: Axes{"size": {"8000"}}, DefaultHeap: 256 << 20, Kinds: kinds},
		},
		Heaps:     []Heap{{Multiple: 2}, {Multiple: 3}, {Bytes: 512 << 20}},
		CPUs:      []int{1, 2},
		Hardware:  []string{"epyc", "m7g"},
		Builds:    []string{"base", "patched"},
		Exclude:   []Exclusion{{Collectors: []string{"sgen"}, CPUs: []int{2}}},
		Repeats:   Repeats{Min: 6, Max: 30, Precision: 0.02},
		Warmup:    3,
		Timeout:   90 * time.Second,
		Verify:    true,
		Artifacts: []string{"events", "retainers"},
	}
	got := mustParse(t, everyKey)
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}

	stored, err := json.Marshal(got)
	var restored Sweep
	if err := errors.Join(err, json.Unmarshal(stored, &restored)); err != nil || !reflect.DeepEqual(&restored, want) {
		t.Errorf("after storing: %+v, %v", restored, err)
	}
}

func TestParseFillsInDefaults(t *testing.T) {
	s := mustParse(t, minimal)
	if s.Repeats != (Repeats{Min: 10, Max: 10}) || s.Warmup != 1 || s.Timeout != 10*time.Minute || !slices.Equal(s.CPUs, []int{1}) {
		t.Errorf("defaults: %+v", s)
	}
	for source, want := range map[string]Repeats{
		"3":                 {Min: 3, Max: 3},
		"{precision: 1%}":   {Min: 6, Max: 30, Precision: 0.01},
		"{min: 40}":         {Min: 40, Max: 40},
		"{max: 12}":         {Min: 6, Max: 12, Precision: 0.02},
		"{min: 8, max: 8 }": {Min: 8, Max: 8},
	} {
		if got := mustParse(t, minimal+"repeats: "+source).Repeats; got != want {
			t.Errorf("repeats: %s gives %+v, want %+v", source, got, want)
		}
	}
}

func TestABaselineIsReadAsTheCommandsReadIt(t *testing.T) {
	const axes = "collectors: [sgen, {name: g1, options: {pause-goal: [5ms, 50ms]}}]\nworkloads: splay\nheaps: [1GiB, 2x]\n"
	for text, want := range map[string]string{
		"Collectors = G1": "collector=g1", "heap=1024m": "heap=1GiB", "pause-goal=0.05s": "options.pause-goal=50ms", "collector=g1 pause-goal=5ms": "collector=g1 pause-goal=5ms",
	} {
		s := mustParse(t, "repeats: {decide: 10%}\nbaseline: "+text+"\n"+axes)
		if s.Baseline != want || s.Repeats != (Repeats{Min: 6, Max: 150, Decide: 0.1}) {
			t.Errorf("%s gives %s and %+v", text, s.Baseline, s.Repeats)
		}
	}
}

func TestABaselineIsKeptInASweepThatOnlyItsRepeatsKeepSmall(t *testing.T) {
	var numbers []string
	for n := range 101 {
		numbers = append(numbers, strconv.Itoa(n+1))
	}
	list := "[" + strings.Join(numbers, ",") + "]"
	s := mustParse(t, "{baseline: cpus=1, collectors: [sgen, g1], workloads: {name: splay, params: {size: "+list+"}}, cpus: "+list+", repeats: 6}")
	if s.Baseline != "cpus=1" {
		t.Errorf("the baseline is %q", s.Baseline)
	}
}

func TestSpellingsOfOneSweepAreEqual(t *testing.T) {
	const clean = "collectors: [sgen, {name: jvm/g1, options: {MaxGCPauseMillis: [20]}, runtime: [jdk25]}]\n" +
		"workloads: [{name: splay, params: {size: [500]}}]\nheaps: [1GiB, 2x]\ncpus: [2]\nhardware: [epyc]\nrepeats: 6\n"
	const asJSON = "{\n\t\"collectors\": [\"sgen\", {\"name\": \"jvm\\/g1\", \"options\": {\"MaxGCPauseMillis\": 20}, \"runtime\": \"jdk25\"}],\n" +
		"\t\"workloads\":[{\"name\":\"splay\",\"params\":{\"size\":500.0}}],\n\t\"heaps\": [\"1GiB\", \"2x\"],\n" +
		"\t\"cpus\": [\n\t\t2.0\n\t],\n\t\"hardware\": [\"epyc\"], \"repeats\":6, \"name\": null\n}\n"
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(clean)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	want := mustParse(t, clean)
	for name, source := range map[string]string{
		"BOM":              "\ufeff" + clean,
		"CRLF":             replace("\n", "\r\n"),
		"UTF-16LE":         utf16(unicode.LittleEndian),
		"UTF-16BE":         utf16(unicode.BigEndian),
		"document markers": "%YAML 1.2\n---\n" + clean + "...\n",
		"empty documents":  "# a sweep\n---\n" + clean + "---\n# end\n",
		"comments":         "# it's a sweep\n\n" + replace("\n", " # note: [a]\n"),
		"long comment":     clean + strings.Repeat("# a, b: [c]\n", 30_000),
		"scalars":          replace("[20]", "20", "[jdk25]", "jdk25", "[500]", "500", "[2]", "2", "[epyc]", "epyc"),
		"quoted numbers":   replace("20", `"20"`, "500", `'500'`, "[2]", `["2"]`, ": 6", `: "6"`),
		"upper case":       strings.ToUpper(clean),
		"lower case":       strings.ToLower(clean),
		"same value twice": replace("1GiB, 2x", "1GiB, 1024m, 2x, 1 GB, 2.0X", "[sgen,", "[sgen, SGen, {name: sgen},", "[500]", "[500, 0500]"),
		"tags":             replace(": 6", ": !!int 6"),
		"anchors":          replace("[2]", "[&n 2, *n]"),
		"merge key":        replace("repeats: 6", "<<: {repeats: 6, cpus: 9}"),
		"tight colons":     replace("{name: splay, params: {size: [500]}}", "{name:splay, params: {size:500}}", ": 6", ": {min:6,max:6}"),
		"no last newline":  strings.TrimSpace(clean),
		"JSON with tabs":   asJSON,
	} {
		t.Run(name, func(t *testing.T) {
			if got := mustParse(t, source); !reflect.DeepEqual(got, want) {
				t.Errorf("got  %+v\nwant %+v", got, want)
			}
		})
	}
}

func TestMistakesAreNamedAndPlaced(t *testing.T) {
	for _, c := range []struct{ source, field, want string }{
		{"workloads: splay\ncollectors:\n  - sgen\n  - zcg\n", "collectors", `s.yaml:4:5: unknown collector "zcg"; did you mean "zgc"?`},
		{"collectors: sgen\nworkloads: [spley]", "workloads", `s.yaml:2:13: unknown workload "spley"; did you mean "splay"?`},
		{minimal + "heap: 1GiB", "", `s.yaml:3:1: unknown key "heap"; did you mean "heaps"?`},
		{minimal + "command: [rm]", "", `s.yaml:3:1: unknown key "command"`},
		{"collectors: {name: g1, options: {pause_goal: 5ms}}", "collectors", `1:34: unknown g1 option "pause_goal"; did you mean "pause-goal"?`},
		{"collectors: {name: jvm/g1, options: {OnError: x}}", "collectors", `1:38: unknown jvm/g1 option "OnError"; there is only "MaxGCPauseMillis"`},
		{"workloads: {name: splay, params: {sise: 1}}", "workloads", `1:35: unknown splay parameter "sise"; did you mean "size"?`},
		{"workloads: {name: splay, param: {size: 1}}", "workloads", `did you mean "params"?`},
		{"workloads: {params: {size: 1}}", "workloads", "has no name"},
		{"collectors: {name: g1, runtime: jdk25}", "collectors", "takes no runtime"},
		{"collectors: {name: g1, options: [a]}", "collectors", "options is a mapping"},
		{minimal + "cpus: 1\nCPUs: 2", "", `4:1: duplicate key "CPUs"; it is also on line 3`},
		{`{"collectors": "sgen", "collectors": "g1"}`, "", `1:24: duplicate key "collectors"`},
		{minimal + "heaps: []", "heaps", "3:8: heaps is empty"},
		{minimal + "cpus:\n", "cpus", "3:1: cpus is empty"},
		{"collectors: []", "collectors", "collectors is empty"},
		{"workloads: {name: splay, params: {size: []}}", "workloads", "size is empty"},
		{"workloads: {name: splay, params: {size: [1, 0]}}", "workloads", "1:45: size: 0 is below the minimum of 1"},
		{minimal + "cpus: [1, 0]", "cpus", "3:11: cpus: 0 is out of range"},
		{minimal + "cpus: 1.5", "cpus", `"1.5" is not a whole number`},
		{minimal + "cpus: [[1]]", "cpus", "takes a plain value"},
		{minimal + "repeats: 99999999999999999999", "repeats", "out of range"},
		{minimal + "repeats: {min: 9, max: 3}", "repeats", "min 9 is above max 3"},
		{minimal + "repeats: {precision: 0.02}", "repeats", "ambiguous"},
		{minimal + "repeats: {decide: 10%}", "repeats", "decide needs a baseline"},
		{minimal + "repeats: {decide: 10%, precision: 2%}", "repeats", "not both"},
		{minimal + "repeats: {decide: 10%, max: 5}", "repeats", "a max of at least 6"},
		{minimal + "hardware: [a, b]\nbaseline: hardware=a\nrepeats: {decide: 10%}", "repeats", "cannot be a hardware class"},
		{minimal + "builds: [base, new]\nbaseline: build=bsae", "baseline", `4:11: baseline: unknown build "bsae"; did you mean "base"?`},
		{minimal + "builds: base\nbaseline: build=base", "baseline", "nothing to compare"},
		{minimal + "baseline: base", "baseline", "is not AXIS=VALUE"},
		{minimal + "warmup: -1", "warmup", "out of range"},
		{minimal + "timeout: 60", "timeout", "not a duration with a unit"},
		{"collectors: g1\nworkloads: [{name: splay, min_heap: 2x}]", "workloads", "2:37: min_heap is what 2x would be a multiple of"},
		{minimal + "heaps: [1GiB, 512]", "heaps", "3:15: heap 512 has no unit"},
		{minimal + "heaps: 0x", "heaps", "is not a multiple"},
		{minimal + "heaps: NaNx", "heaps", "is not a multiple"},
		{minimal + "heaps: 1KiB", "heaps", "below the minimum"},
		{minimal + "heaps: -1GiB", "heaps", "not a size"},
		{minimal + "artifacts: event", "artifacts", `did you mean "events"?`},
		{minimal + "exclude: {collector: g1}", "exclude", "excludes nothing"},
		{minimal + "exclude: {cpus: 2}", "exclude", "excludes nothing"},
		{minimal + "exclude: [{}]", "exclude", "names the cells to leave out"},
		{minimal + "exclude: {cpus: 1}", "", "leaves no cell"},
		{"collectors: sgen\nworkloads: shop", "", "shop runs only on jvm/* collectors"},
		{"collectors: sgen", "workloads", "workloads is missing"},
		{"workloads: splay", "collectors", "collectors is missing"},
		{minimal + "---\n" + minimal, "", "a second document"},
		{minimal + "cpus: *none", "", "3:7: not valid YAML: unknown anchor 'none'"},
		{minimal + "cpus: &a [*a]", "cpus", "has no anchor"},
		{minimal + "cpus: [1, 2", "", "s.yaml:3:7: not valid YAML"},
		{"collectors:\n\t- sgen", "", "2:1: not valid YAML: the line is indented with a tab"},
		{"name:\u00a0a\n" + minimal, "", "no-break space"},
		{minimal + "cpus: [1, 2\nheaps: 2x", "", "4:6: not valid YAML: did not find expected ',' or ']', while parsing a flow sequence that starts on line 3"},
		{minimal + "cpus\nheaps: 2x", "", "3:1: not valid YAML"},
		{"// mine\n{\n\"name\": 1}", "", "1:1: not valid YAML: a comment starts with #"},
		{"# a\u00a0b\nname: a: b", "", "2:8: not valid YAML: mapping values"},
		{minimal + "name: é\xff", "", "3:8: the file is not text"},
		{minimal + `labels: {a:"b"}`, "labels", `3:10: put a space after "a:"`},
		{minimal + "repeats: {min:0}", "repeats", "3:15: min: 0 is out of range"},
		{"workloads: {name: splay, params:{size: 1}}", "", "1:33: not valid YAML: did not find expected ',' or '}'; put a space"},
		{"- sgen", "", "is a mapping"},
		{"# nothing\n", "", "s.yaml: the file is empty"},
		{"\x7fELF\x00\x01", "", "not text"},
		{"name: caf\xe9\n" + minimal, "", "not text in UTF-8"},
	} {
		_, err := Parse("s.yaml", []byte(c.source), testCatalog())
		problem, ok := errors.AsType[*yamlfile.Error](err)
		if !ok || !strings.Contains(err.Error(), c.want) || append(problem.Path, "")[0] != c.field {
			t.Errorf("%q:\ngot  %v (%+v)\nwant %s under %q", c.source, err, problem, c.want, c.field)
		}
	}
}

func TestNamesStayText(t *testing.T) {
	const name = `=cmd|<script>"x"</script> & 'y'`
	quoted, _ := json.Marshal(name)
	s := mustParse(t, fmt.Sprintf("%sname: %s\nhardware: %[2]s\nlabels: {a: 1e3, b: no, c: 0x1F}", minimal, quoted))
	if s.Name != name || s.Hardware[0] != name || !reflect.DeepEqual(s.Labels, map[string]string{"a": "1e3", "b": "no", "c": "0x1F"}) {
		t.Errorf("%+v", s)
	}
}

func TestJSONEscapesAreRead(t *testing.T) {
	s := mustParse(t, `{"name": "\ud83d\ude00 \\ud83d\\ude00 \/", "collectors": "sgen", "workloads": "splay",}`)
	if want := `😀 \ud83d\ude00 /`; s.Name != want {
		t.Errorf("got %q, want %q", s.Name, want)
	}
}

func numbers(n int) string {
	values := make([]string, n)
	for i := range values {
		values[i] = fmt.Sprint(i + 1)
	}
	return "[" + strings.Join(values, ",") + "]"
}

// hostileFiles maps a name to a file and to the words that must refuse it.
func hostileFiles() map[string][2]string {
	bomb := "labels:\n  a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 40; i++ {
		bomb += fmt.Sprintf("  a%d: &a%[1]d [%s x]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	var indented, wide strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&indented, "%*sa:\n", i, "")
	}
	for i := range 9000 {
		fmt.Fprintf(&wide, "k%d: 1\n", i)
	}
	splay := "collectors: sgen\nworkloads: {name: splay, params: {size: %s, steps: %s}}\n"
	return map[string][2]string{
		"over 1 MiB":        {minimal + strings.Repeat("#\n", 1<<19), "too large"},
		"many trials":       {fmt.Sprintf(splay, numbers(200), numbers(101)), "202000, and the limit is 200000"},
		"billions":          {fmt.Sprintf(splay, numbers(1000), numbers(1000)) + "cpus: " + numbers(1000), "too many trials"},
		"many with exclude": {fmt.Sprintf(splay, numbers(100), numbers(100)) + "cpus: " + numbers(20) + "\nexclude: {cpus: 1}", "too many trials"},
		"brackets":          {strings.Repeat("[", 1<<20), "nested too deeply"},
		"fewer brackets":    {"cpus: " + strings.Repeat("[", 1000) + strings.Repeat("]", 1000), "nested too deeply"},
		"dashes":            {strings.Repeat("- ", 3000), "nested too deeply"},
		"indentation":       {indented.String(), "nested too deeply"},
		"aliases":           {bomb, "aliases expand"},
		"many keys":         {wide.String(), "too many"},
		"many comments":     {strings.Repeat("#\n", 500_000), "too many"},
		"long key":          {strings.Repeat("k", 4000) + ": " + numbers(3000), "a key is longer"},
		"long value":        {"name: " + strings.Repeat("k ", 500_000), "a value is longer"},
		"long string":       {`name: "` + strings.Repeat(`\n`, 500_000) + `"`, "a value is longer"},
	}
}

func TestHostileFilesAreRefusedInLittleMemory(t *testing.T) {
	for name, c := range hostileFiles() {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := Parse("s.yaml", []byte(c[0]), testCatalog())
			runtime.ReadMemStats(&after)
			if err == nil || !strings.Contains(err.Error(), c[1]) {
				t.Errorf("got %.200v, want %q", err, c[1])
			}
			if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 64<<20 {
				t.Errorf("allocated %d MiB", allocated>>20)
			}
		})
	}
}

func BenchmarkRefuse(b *testing.B) {
	for name, c := range hostileFiles() {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Parse("s.yaml", []byte(c[0]), testCatalog()); err == nil {
					b.Fatal("accepted")
				}
			}
		})
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(everyKey))
	f.Add([]byte(minimal + "labels: &a {x: !!str y}\n<<: *a\n? name\n: |\n  text\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := Parse("s.yaml", data, testCatalog())
		if err != nil {
			return
		}
		if cells, err := s.Cells(nil); err != nil || len(cells) == 0 || len(cells)*s.Repeats.Max > MaxTrials {
			t.Errorf("accepted, but expands to %d cells, %v", len(cells), err)
		}
	})
}
