package cli

import (
	"encoding/json"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/cmd/gcfarm/internal/local"
	"github.com/gcfarm/gcfarm/dashboard"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	tt "github.com/gcfarm/gcfarm/internal/testing/trialtest"
	"github.com/gcfarm/gcfarm/store/trial"
	"github.com/gcfarm/gcfarm/worker"
)

func onJDK(r *trial.Record) { r.Runtime = trial.Runtime{Name: "jvm", Version: "17.0.9"} }

// serveFarm starts a farm with a worker of each class, and returns its address.
func serveFarm(t *testing.T, classes ...string) (*local.Farm, string) {
	t.Helper()
	f, err := local.Start(t.Context(), local.Config{Data: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(dashboard.New(f.Coordinator, dashboard.Config{}))
	t.Cleanup(func() { server.Close(); f.Close() })
	for _, class := range classes {
		if err := f.AddWorker(t.Context(), worker.Config{Name: class, Hardware: class}); err != nil {
			t.Fatal(err)
		}
	}
	return f, server.URL
}

func TestRecommendPrintsWhatToDeploy(t *testing.T) {
	cells := slices.Concat(tt.Cell("jvm/g1", tt.From(100), onJDK, tt.Option("MaxGCPauseMillis", "20")), tt.Cell("jvm/serial", tt.From(150), onJDK))
	file := exportedFile(t, cells)
	const flags = "-XX:+UseG1GC -Xms128m -Xmx128m -XX:MaxGCPauseMillis=20"
	analyse(t, []string{"recommend", file}, 0, flags, "jvm 17.0.9", "256 MiB: the worst RSS of 200 MiB, plus 25% headroom")
	for format, want := range map[string]string{"flags": flags + "\n", "ENV": "JAVA_TOOL_OPTIONS='" + flags + "'\n"} {
		if got := analyse(t, []string{"recommend", file, "--format", format}, 0); got != want {
			t.Errorf("--format %s printed %q", format, got)
		}
	}
	analyse(t, []string{"recommend", file, "--format", "k8s"}, 0, "memory: 256Mi", "name: JAVA_TOOL_OPTIONS")
	var r analysis.Recommendation
	if err := json.Unmarshal([]byte(analyse(t, []string{"recommend", file, "--json"}, 0)), &r); err != nil || strings.Join(r.Picks[0].Deploy.Flags, " ") != flags {
		t.Errorf("JSON has %+v, %v", r.Picks, err)
	}
	if got := analyse(t, []string{"recommend", file, "--format", "flags", "--require", "wall<1ms"}, exitFailed, "the nearest is"); got != "" {
		t.Errorf("with no answer it printed %q", got)
	}
	analyse(t, []string{"recommend", file, "--format", "k9s"}, exitUsage, `did you mean "k8s"`)
	analyse(t, []string{"recommend", file, "--format", "env", "--json"}, exitUsage)

	two := exportedFile(t, cells, tt.Cell("g1", tt.From(100), tt.Workload("ring")))
	analyse(t, []string{"recommend", two, "--format", "flags"}, exitUsage, "--where")
	analyse(t, []string{"recommend", two, "--format", "flags", "--where", "workload=ring"}, 0, "--collector g1 --heap 128MiB --cpus 1")
	analyse(t, []string{"recommend", two, "--format", "k8s", "--where", "workload=ring"}, exitUsage, "the engine")
}

func TestImportSavesTheTrialsOfALocalSweep(t *testing.T) {
	_, url := serveFarm(t)
	file := exportedFile(t, tt.Cell("g1", tt.From(100)), tt.Cell("zgc", tt.From(90)))
	lines, _ := os.ReadFile(file)
	invoke(t, string(lines), "import - --save --name nightly --server "+url).exits(0).prints("Saved as sweep")
	if saved, direct := analyse(t, []string{"compare", "latest", "--server", url}, 0), analyse(t, []string{"compare", file}, 0); saved != direct {
		t.Errorf("the saved sweep gives\n%s\nand the file\n%s", saved, direct)
	}
	analyse(t, []string{"import", file}, exitUsage, "add --save")
	analyse(t, []string{"import", file, "--save", "--workload", "x"}, exitUsage, "as they are")
	invoke(t, string(lines)+"{", "import - --save --server "+url).exits(exitUsage, "line 13")
}
