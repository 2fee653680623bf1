package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/sweep"
)

// outcome is what one command line did.
type outcome struct {
	t              *testing.T
	line           string
	status         int
	stdout, stderr string
}

// invoke runs a command line, whose words are separated by spaces.
func invoke(t *testing.T, stdin, line string) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	status := Main(t.Context(), strings.Fields(line), strings.NewReader(stdin), &stdout, &stderr)
	return outcome{t, line, status, stdout.String(), stderr.String()}
}

// exits checks the status, and that standard error has some words.
func (o outcome) exits(status int, words ...string) outcome {
	o.t.Helper()
	if o.status != status {
		o.t.Fatalf("%s: status %d, want %d\n%s", o.line, o.status, status, o.stderr)
	}
	for _, word := range words {
		if !strings.Contains(o.stderr, word) {
			o.t.Errorf("%s: standard error lacks %q:\n%s", o.line, word, o.stderr)
		}
	}
	return o
}

// prints checks standard output against regular expressions.
func (o outcome) prints(patterns ...string) outcome {
	o.t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(o.stdout) {
			o.t.Errorf("%s: standard output does not match %q:\n%s", o.line, pattern, o.stdout)
		}
	}
	return o
}

// ownCores keeps a test's trials from waiting for those of other packages.
func ownCores(t *testing.T) { t.Setenv("GCFARM_LOCK_DIR", t.TempDir()) }

// engineOnly also hides the installed runtimes, which a worker would start to
// learn their versions.
func engineOnly(t *testing.T) {
	ownCores(t)
	t.Setenv("PATH", t.TempDir())
}

func TestBadUsageExitsWithTwo(t *testing.T) {
	const run = "run --collector marksweep --workload splay "
	for line, want := range map[string]string{
		"submti":                                         "submit",
		"list --nope":                                    "unknown flag",
		"list marksweap":                                 `did you mean "marksweep"?`,
		"completion tcsh":                                "tcsh",
		"completion":                                     "bash",
		"cancel":                                         "takes one SWEEP",
		"delete trials.jsonl":                            "names a file",
		"status missing.jsonl":                           "no such file",
		"status --server ftp://127.0.0.1:0":              "--server",
		"submit missing.yaml":                            "no such file",
		"submit - --build a=b":                           "only with --local",
		"submit - --dry-run":                             "standard input: the file is empty",
		"demo --listen 0.0.0.0:0":                        "token",
		"run --workload splay":                           "--collector is missing",
		"run --collector marksweep":                      "--workload is missing",
		"run --collector semispice --workload splay":     `did you mean "semispace"?`,
		"run --collector marksweep -- -jar app.jar":      "cannot run a program",
		"run --collector jvm/g1 --events x -- -jar a":    "engine's collectors only",
		run + "extra":                                    "go after --",
		run + "--heap 256":                               "no unit",
		run + "--heap 2x":                                "only a sweep finds",
		run + "--cpus 0":                                 "out of range",
		run + "--param sise=1":                           `did you mean "size"?`,
		run + "--param size":                             "NAME=VALUE",
		run + "--param size=1 --param SIZE=2":            "twice",
		run + "--option gc-threads=many":                 "not a whole number",
		run + "--events /no/such/folder/events":          "cannot write",
		run + "--events same.out --retainers ./same.out": "the same file",
	} {
		invoke(t, "", line).exits(exitUsage, want).prints("^$")
	}
}

func TestRun(t *testing.T) {
	if testing.Short() {
		t.Skip("its time goes to the engine, which has its own tests for races")
	}
	ownCores(t)
	const run = "run --workload Binary-Trees --param depth=12 --heap 4m --collector "
	invoke(t, "", run+"SemiSpace").exits(0).prints(`checksum +674478`, `heap +4MiB`, `pauses +\d+, total`)
	invoke(t, "", run+"marksweep --json").exits(0).prints(`^\{.*"status":"ok","checksum":"674478".*\}\n$`)
	if o := invoke(t, "", run+"nogc --json").exits(exitFailed, "out-of-memory").prints(`"status":"out-of-memory","error":"`); strings.Contains(o.stdout, "wall_ns") {
		t.Error("a figure that was not measured is present")
	}
	invoke(t, "", run+"marksweep --cpus 4000 --json").exits(exitFailed).prints(`"status":"unsupported"`)
	invoke(t, "", "run --workload bridge --collector marksweep").exits(exitFailed, "gcfarm: unsupported: marksweep has no")
}

func TestRunWritesArtifactsEvenWhenMemoryRunsOut(t *testing.T) {
	if testing.Short() {
		t.Skip("its time goes to the engine, which has its own tests for races")
	}
	ownCores(t)
	t.Chdir(t.TempDir())
	const run = "run --workload binary-trees --param depth=12 --heap 4m --option retainer-interval=1m "
	invoke(t, "", run+"--collector marksweep --events ok.log --retainers ok.pb.gz").exits(0, "wrote ok.log", "wrote ok.pb.gz").
		prints("Top retainer sets", `\d+\.\d% +[\d,]+ +\S`)
	invoke(t, "", "events ok.log").exits(0).prints("pause")
	invoke(t, "", run+"--collector nogc --retainers full.pb.gz --json").exits(exitFailed).prints(`"name":"full.pb.gz"`, `"retainers":\[\{"at_ns"`)
	invoke(t, "", run+"--collector marksweep --events part --option event-level=object --option event-limit=1m").exits(0)
	if parts, _ := filepath.Glob("part.*"); len(parts) != 2 {
		t.Errorf("a rotated log left %v", parts)
	}
}

func TestListShowsEveryNameAndOption(t *testing.T) {
	text := invoke(t, "", "list").exits(0)
	invoke(t, "", "list gcbench --json").exits(0).prints(`"params":\[\{"name":"depth","kind":"int","default":"16","help":"[^"]+","min":\d+,"max":\d+\}`)
	var listed catalog.Catalog
	if err := json.Unmarshal([]byte(invoke(t, "", "list --json").exits(0).stdout), &listed); err != nil || len(listed.Collectors) < 10 {
		t.Fatal(listed, err)
	}
	for _, c := range listed.Collectors {
		text.prints("(?m)^" + c.Name + ": ")
		for _, option := range c.Options {
			text.prints("(?m)^  " + option.Name + "=" + regexp.QuoteMeta(option.Default) + " ")
		}
	}
	for _, w := range listed.Workloads {
		text.prints("(?m)^" + w.Name + ": ")
	}
}

func TestDryRun(t *testing.T) {
	const file = "{collectors: [semispace, marksweep], workloads: [splay, ring], heaps: [2x, 1GiB, 1024m], hardware: [a, b]"
	if o := invoke(t, file+"}", "submit - --dry-run --json").exits(0).prints(`^\{"cells":8,"total":80\}\n$`); o.stderr != "" {
		t.Errorf("ten repeats need no warning: %s", o.stderr)
	}
	invoke(t, file+", repeats: 3}", "submit - --dry-run").exits(0, "too few repeats").prints("marksweep ring heap=2x cpus=1", "8 cells, 24 trials")

	const shop = "{collectors: jvm/g1, workloads: shop}"
	invoke(t, shop, "submit - --dry-run").exits(exitUsage, `unknown workload "shop"`)
	invoke(t, shop, "submit - --dry-run --programs ../../../../examples/shop/programs.yaml").exits(0).prints("1 cell, 10 trials")
}

func TestCompletion(t *testing.T) {
	invoke(t, "", "completion bash").exits(0).prints("__start_gcfarm")
	invoke(t, "", "__complete run --collector mark").exits(0).prints("(?m)^marksweep$")
	invoke(t, "", "__complete run --workload splay --param s").exits(0).prints("(?m)^steps=\t")
	invoke(t, "", "__complete run --workload splay --param threads=").exits(0).prints("^threads=cpus\n")
}

func TestHelpShowsNoToken(t *testing.T) {
	t.Setenv("GCFARM_TOKEN", "hunter2")
	if o := invoke(t, "", "submit --help").exits(0).prints("GCFARM_TOKEN"); strings.Contains(o.stdout, "hunter2") {
		t.Error(o.stdout)
	}
}

func TestEveryCommandIsInTheManual(t *testing.T) {
	manual, err := os.ReadFile("../../../../docs/commands.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, cmd := range newRootCommand().Commands() {
		if !strings.Contains(string(manual), "`"+cmd.Name()+"`") {
			t.Errorf("docs/commands.md does not mention %s", cmd.Name())
		}
	}
}

func TestExampleSweepsAreValid(t *testing.T) {
	files, _ := filepath.Glob("../../../../examples/*.yaml")
	if len(files) == 0 {
		t.Fatal("there are no examples")
	}
	for _, file := range files {
		invoke(t, "", "submit --dry-run "+file).exits(0)
	}
	manual, err := os.ReadFile("../../../../docs/sweep-files.md")
	if err != nil {
		t.Fatal(err)
	}
	example := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(manual)[1]
	if _, err := sweep.Parse("docs/sweep-files.md", example, catalog.Builtin()); err != nil {
		t.Error(err)
	}
}
