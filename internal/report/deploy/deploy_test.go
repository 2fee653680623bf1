package deploy

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/gcfarm/gcfarm/internal/catalog"
	tt "github.com/gcfarm/gcfarm/internal/testing/trialtest"
	"github.com/gcfarm/gcfarm/store/trial"
)

func record(collector, version string, heap, rss int64, options ...string) *trial.Record {
	r := &trial.Record{
		Collector: collector, Workload: "shop", Status: trial.OK, HeapBytes: heap, MaxRSSBytes: &rss, CPUs: 2,
		Runtime: trial.Runtime{Version: version}, Options: map[string]string{},
	}
	for _, option := range options {
		name, value, _ := strings.Cut(option, "=")
		r.Options[name] = value
	}
	return r
}

func TestFlagsAreAsAPersonWritesThem(t *testing.T) {
	portable := record("jvm/serial", "17", 64*mib, 1)
	portable.Workload, portable.HugePageBytes = "splay", new(int64(64*mib))
	set := record("jvm/g1", "17", 64*mib, 1, "flags=lean")
	set.Runtime.FlagSet = []string{"-Xss256k"}
	const unlock = "-XX:+UnlockExperimentalVMOptions "
	for want, r := range map[string]*trial.Record{
		"-XX:+UseG1GC -Xms96m -Xmx96m": record("jvm/g1", "17.0.9", 97*mib+1024, 1, "MaxGCPauseMillis=default"),
		"-XX:+UseParallelGC -Xms2g -Xmx2g -XX:NewSize=1536m -XX:-UseAdaptiveSizePolicy": record("jvm/parallel", "17", 2048*mib, 1, "NewSize=1536MiB", "UseAdaptiveSizePolicy=false"),
		unlock + "-XX:+UseG1GC -Xms1g -Xmx1g -XX:G1NewSizePercent=30":                   record("jvm/g1", "25", 1024*mib, 1, "G1NewSizePercent=30"),
		unlock + "-XX:+UseZGC -Xms1g -Xmx1g":                                            record("jvm/zgc", "11.0.2", 1024*mib, 1),
		"-XX:+UseZGC -Xms1g -Xmx1g -XX:+UseCompactObjectHeaders":                        record("jvm/zgc", "25+36", 1024*mib, 1, "UseCompactObjectHeaders=true"),
		"-XX:+UseSerialGC -Xms64m -Xmx64m -XX:+UseTransparentHugePages":                 portable,
		"-XX:+UseG1GC -Xms64m -Xmx64m -Xss256k":                                         set,
		"GOGC=100 GOMEMLIMIT=96MiB":                                                     record("go/gc", "go1.26", 96*mib, 1),
		"GOGC=off GOMEMLIMIT=1GiB":                                                      record("go/gc", "go1.26", 1024*mib, 1, "GOGC=off"),
		"MONO_GC_PARAMS=max-heap-size=96m,major=marksweep,nursery-size=512k":            record("mono/sgen", "6.8", 96*mib, 1, "nursery-size=512KiB", "major=marksweep"),
		"--collector g1 --option pause-goal=5ms --heap 96MiB --cpus 2":                  record("g1", "", 96*mib, 1, "pause-goal=5ms"),
	} {
		if got := For([]*trial.Record{r}).Line(); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	for _, r := range []*trial.Record{record("jvm/cms", "8", mib, 1), record("jvm/g1", "17", 0, 1)} {
		if s := For([]*trial.Record{r}); s != nil {
			t.Errorf("%s has settings %v", r.Cell(), s.Flags)
		}
	}
}

func TestMemoryLimitCoversTheWorstTrialAndTheHeap(t *testing.T) {
	for want, s := range map[string]*Settings{
		"256 MiB: the worst RSS of 200 MiB, plus 25% headroom, rounded up": For([]*trial.Record{
			record("jvm/g1", "17", 96*mib, 150*mib), record("jvm/g1", "17", 96*mib, 200*mib), record("jvm/g1", "17", 96*mib, 150*mib),
		}),
		"1280 MiB: the heap, which the trials did not fill (worst RSS 90 MiB), plus 25% headroom, rounded up": For([]*trial.Record{record("jvm/g1", "17", 1024*mib, 90*mib)}),
		"": For([]*trial.Record{record("jvm/g1", "17", 96*mib, 0)}),
	} {
		if got := s.Memory(); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func write(t *testing.T, s *Settings, f Format) string {
	t.Helper()
	text, err := s.Write(f)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestKubernetesSnippet(t *testing.T) {
	const want = `# Memory is 160 MiB: the worst RSS of 120 MiB, plus 25% headroom, rounded up.
env:
  - name: GOGC
    value: 'off'
  - name: GOMEMLIMIT
    value: 96MiB
  - name: GOMAXPROCS
    value: '2'
resources:
  requests:
    cpu: '2'
    memory: 160Mi
  limits:
    cpu: '2'
    memory: 160Mi`
	if got := write(t, For([]*trial.Record{record("go/gc", "", 96*mib, 120*mib, "GOGC=off")}), AsKubernetes); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if _, err := For([]*trial.Record{record("g1", "", mib, 1)}).Write(AsKubernetes); err == nil {
		t.Error("the engine has a Kubernetes snippet")
	}
}

const awkward = tt.Hostile + " $(HOME) `id` #: x"

func TestTextStaysText(t *testing.T) {
	s := &Settings{choice: catalog.Choice{Collector: "jvm/g1"}, Flags: []string{"-Xmx64m", "-Dwords=" + awkward}}
	out, err := exec.Command("sh", "-c", `printf '%s\n' `+write(t, s, AsFlags)).Output()
	if got := strings.Split(strings.TrimSuffix(string(out), "\n"), "\n"); err != nil || !slices.Equal(got, s.Flags) {
		t.Errorf("the shell read %q, %v", got, err)
	}
	var container struct{ Env []variable }
	err = yaml.Unmarshal([]byte(write(t, s, AsKubernetes)), &container)
	if want := strings.ReplaceAll(s.environment()[0].Value, "$(", "$$("); err != nil || container.Env[0].Value != want {
		t.Errorf("YAML gave %q, %v; want %q", container.Env, err, want)
	}
	if _, err := exec.LookPath("java"); err != nil && os.Getenv("CI") == "" {
		t.Skip("the rest needs java")
	}
	out, err = exec.Command("sh", "-c", "export "+write(t, s, AsEnv)+"; java -XshowSettings:properties -version").CombinedOutput()
	if err != nil || !strings.Contains(string(out), "words = "+awkward+"\n") {
		t.Errorf("the JVM read other words: %v\n%s", err, out)
	}
}
