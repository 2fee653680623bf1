package runtimes

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/store/trial"
)

const shopFile = `runtimes:
  JDK25: {kind: jvm, path: jdks/25/bin/java}
programs:
  - name: shop
    kind: jvm
    args: [-jar, shop.jar, "--port={port}", -Xmx1g, 1.10]
    env: {MODE: "{mode}", LEVEL: 007, HOME2: "${HOME}"}
    heap: 1GiB
    params:
      rate: {default: 500, min: 1, max: 50000}
      mode: {default: Fast, choices: [Fast, Safe]}
    ready: http://127.0.0.1:{port}/health
    driver: [./load, "--rate={rate}", "http://127.0.0.1:{port}"]
`

func loadText(t *testing.T, dir, text string) (*Host, error) {
	t.Helper()
	path := filepath.Join(dir, "programs.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return readProgramsFile(path)
}

func TestProgramsFile(t *testing.T) {
	dir := t.TempDir()
	want := &Host{
		Runtimes: []Runtime{{RuntimeOffer: catalog.RuntimeOffer{Name: "jdk25", Kind: catalog.JVM}, Path: dir + "/jdks/25/bin/java"}},
		Programs: []Program{{
			Name: "shop", Kind: catalog.JVM, Args: []string{"-jar", "shop.jar", "--port={port}", "-Xmx1g", "1.10"}, Dir: dir,
			Env: map[string]string{"MODE": "{mode}", "LEVEL": "007", "HOME2": "${HOME}"}, Heap: 1 << 30,
			Params: []gcengine.Option{
				{Name: "mode", Kind: "choice", Default: "Fast", Choices: []string{"Fast", "Safe"}},
				{Name: "rate", Kind: "int", Default: "500", Min: 1, Max: 50000},
			},
			Ready: "http://127.0.0.1:{port}/health", Driver: []string{"./load", "--rate={rate}", "http://127.0.0.1:{port}"},
		}},
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(shopFile)
	for _, text := range []string{shopFile, "\ufeff---\n# mine\n" + strings.ReplaceAll(shopFile, "\n", "\r\n"), utf16} {
		if got, err := loadText(t, dir, text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%.20q: %v\n got %+v\nwant %+v", text, err, got, want)
		}
	}
	announced, err := json.Marshal(want.Offer())
	if err != nil || strings.Contains(string(announced), dir) || strings.Contains(string(announced), "shop.jar") {
		t.Errorf("the offer gives away paths or commands: %s, %v", announced, err)
	}
}

func TestProgramsFileKeepsArgumentsAndVariablesAsWritten(t *testing.T) {
	classPath := strings.Repeat("lib/a.jar:", 12_000)
	host, err := loadText(t, t.TempDir(), `programs:
  - &a {name: a, kind: jvm, args: [-XX:+UseNUMA, a.jar:b.jar, http://h/?q=1, " x ", null, `+classPath+`z], env: {p: 1, P: 2, Q:3, R: }}
  - {<<: *a, name: b, heap: , params: , driver: }`)
	if err != nil || len(host.Programs) != 2 {
		t.Fatal(host, err)
	}
	args := []string{"-XX:+UseNUMA", "a.jar:b.jar", "http://h/?q=1", " x ", "null", classPath + "z"}
	for _, p := range host.Programs {
		if !reflect.DeepEqual(p.Args, args) || !reflect.DeepEqual(p.Env, map[string]string{"p": "1", "P": "2", "Q": "3", "R": ""}) {
			t.Errorf("%s has %.20q and %q", p.Name, p.Args, p.Env)
		}
	}
}

func TestProgramsFileErrors(t *testing.T) {
	for _, c := range []struct{ old, changed, want string }{
		{"    heap:", "    haep:", `:8:5: unknown key of a program "haep"; did you mean "heap"?`},
		{"    heap: 1GiB", "    kind: go", `:8:5: duplicate key "kind"; it is also on line 5`},
		{"heap: 1GiB", "heap: 512", `:8:11: heap "512" is not a size`},
		{"    kind: jvm", "    kind: java", `:5:11: kind is "java"`},
		{"{kind: jvm,", "{kind: clr,", `:2:17: kind is "clr"`},
		{"name: shop", "name: splay", `:4:11: "splay" is a built-in workload`},
		{"name: shop", "name: a/b", "cannot name a program"},
		{"[-jar,", "[java, -jar,", `:6:11: leave out "java"`},
		{"[-jar,", "[-Xmx2g, -jar,", ":6:11: -Xmx2g would override"},
		{"[-jar,", "[-cp, lib, -XX:+UseZGC, -jar,", "-XX:+UseZGC would override"},
		{"[-jar,", "[-XX:MaxRAMPercentage=75, -jar,", "MaxRAMPercentage=75 would override"},
		{"[-jar,", `["@flags", -jar,`, "@flags could override"},
		{"LEVEL:", "JAVA_TOOL_OPTIONS:", "JAVA_TOOL_OPTIONS would override"},
		{`"--rate={rate}"`, `"--rate={speed}"`, ":13:13: {speed} is neither"},
		{`"--rate={rate}"`, `{rate: 1}`, "quote one that holds braces"},
		{"default: 500,", "default: 0,", "below the minimum"},
		{"default: 500,", "default: fast,", "under choices"},
		{"default: 500,", "", "needs a default"},
		{"default: Fast", "default: Slow", "not among its choices"},
		{"      rate:", "      port:", "cannot name a parameter"},
		{"    ready: http://127.0.0.1:{port}/health\n", "", "needs load, or both ready and driver"},
		{"    heap: 1GiB", "    command: [./start]", "both args and command"},
		{"    heap: 1GiB", "    flags_env: JAVA_OPTS", "only with the command"},
		{"    heap: 1GiB", "    setup: make data", ":8:12: setup is a list"},
		{"    heap: 1GiB", "    flags: {big: [-Xmx1g]}", "-Xmx1g would override"},
		{"    heap: 1GiB", "    flags: {big: [-Xss1m, Main]}", `"Main" is not a flag of java`},
		{"    heap: 1GiB", "    flags: {Default: [-Xss1m]}", "stands for no set"},
		{"    heap: 1GiB", "    builds: {new: {heap: 1g}}", `unknown key of a build "heap"`},
		{"    heap: 1GiB", "    load: {url: 'http://a', rate: 1, duration: 1s}", "both load and driver"},
		{"    driver: [", "    load: {url: 'http://a', rate: 0, duration: 1s} # [", `:13:35: rate: "0" is not a number`},
		{"    driver: [", "    load: {url: 'http://a', rate: '{rate}', duration: 30} # [", `duration: "30" is not a duration`},
		{"    driver: [", "    load: {url: 'a:{port}', rate: 1, duration: 1s} # [", "must be like http://"},
		{"    driver: [", "    load: {rate: 1, duration: 1s, requests: [/a]} # [", "must be like http://"},
		{"    driver: [", "    load: {url: 'http://a', duration: 1s} # [", "has no rate"},
		{"ready: http://", "ready: ", "must be like http://"},
		{"    heap: 1GiB", "    dir: nowhere", "is not a folder"},
		{"programs:\n", "programs:\n  - {name: Shop, kind: go, args: [./shop]}\n", `two programs are named "shop"`},
		{`"--port={port}"`, "--port={port}", ":6:35: not valid YAML: did not find expected ',' or ']'; quote a value"},
		{"    driver: [", "    driver: ./load # [", ":13:13: driver is a list"},
		{"    args: [", "    # [", ":4:5: this entry has no args"},
		{"runtimes:\n", "runtimes:\n  jdk25: {kind: go, path: go}\n", `:3:3: duplicate key "JDK25"`},
		{"programs:\n", "---\nprograms:\n", ":4:1: a second document"},
		{shopFile, "# nothing\n", "neither runtimes nor programs"},
	} {
		_, err := loadText(t, t.TempDir(), strings.Replace(shopFile, c.old, c.changed, 1))
		if err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), "programs.yaml") {
			t.Errorf("with %q: %v, want %q", c.changed, err, c.want)
		}
	}
}

func TestDeclaredRuntimeMustWork(t *testing.T) {
	path := filepath.Join(t.TempDir(), "programs.yaml")
	if err := os.WriteFile(path, []byte("runtimes: {old: {kind: mono, path: ./gone}}"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Discover(t.Context(), path, catalog.Mono); err == nil || !strings.Contains(err.Error(), "runtime old") {
		t.Errorf("error = %v", err)
	}
}

func TestOfferSaysWhatIsMissing(t *testing.T) {
	offer := catalog.Offer{
		Runtimes: []catalog.RuntimeOffer{
			{Kind: catalog.JVM, Version: "17", Collectors: []string{"jvm/g1"}, Compiler: true},
			{Name: "jre", Kind: catalog.JVM, Collectors: []string{"jvm/g1", "jvm/zgc"}},
		},
		Programs: []catalog.ProgramOffer{{Name: "shop", Kind: catalog.JVM}, {Name: "api", Kind: catalog.Go}},
	}
	for _, c := range []struct{ collector, runtime, workload, want string }{
		{"sgen", "", "churn", ""},
		{"jvm/g1", "", "splay", ""},
		{"jvm/zgc", "jre", "shop", ""},
		{"go/gc", "", "api", ""},
		{"go/gc", "", "splay", "needs go on the PATH"},
		{"jvm/zgc", "", "splay", "built without jvm/zgc"},
		{"jvm/g1", "jre", "splay", "needs javac"},
		{"jvm/g1", "jdk25", "splay", `no jvm runtime is named "jdk25"`},
		{"jvm/g1", "", "churn", `not "churn"`},
		{"sgen", "", "shop", "which sgen cannot run"},
	} {
		err := offer.Check(trial.Cell{Collector: c.collector, Runtime: c.runtime, Workload: c.workload})
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
