package runtimes

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/store/trial"
)

// asProgram makes the test binary act as a user's Go program or driver.
const asProgram = "act-as-program"

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == asProgram {
		act(os.Args[2], os.Args[3:])
		return
	}
	os.Exit(runInOwnTempDir(m))
}

// runInOwnTempDir fails the tests if a trial leaves its folder behind.
func runInOwnTempDir(m *testing.M) int {
	dir, err := os.MkdirTemp("", "gcfarm-test-")
	if err == nil {
		defer os.RemoveAll(dir)
		err = os.Setenv("TMPDIR", dir)
	}
	if err != nil {
		fmt.Println(err)
		return 1
	}
	status := m.Run()
	if left, _ := filepath.Glob(filepath.Join(dir, "gcfarm-*")); len(left) > 0 {
		fmt.Println("trials left behind", left)
		return 1
	}
	return status
}

// act plays a role. A service does what the paths of its requests say.
func act(role string, args []string) {
	switch role {
	case "print":
		fmt.Println(strings.Join(args, "\n"))
	case "trace":
		fmt.Fprintln(os.Stderr, args[0])
	case "spin":
		for used := (syscall.Rusage{}); used.Utime.Nano()+used.Stime.Nano() < 300e6; _ = syscall.Getrusage(syscall.RUSAGE_SELF, &used) {
			runtime.GC()
		}
	case "fork":
		fmt.Println(exec.Command(os.Args[0], append([]string{asProgram}, args...)...).Run())
	case "hang":
		time.Sleep(time.Hour)
	case "serve":
		stop := make(chan os.Signal, 1)
		signal.Notify(stop, syscall.SIGTERM)
		go func() { <-stop; os.Exit(143) }()
		http.HandleFunc("/health", func(http.ResponseWriter, *http.Request) {})
		http.HandleFunc("/collect", func(http.ResponseWriter, *http.Request) {
			runtime.GC()
			runtime.ReadMemStats(new(runtime.MemStats)) // It waits until the trace is printed.
		})
		http.HandleFunc("/die", func(http.ResponseWriter, *http.Request) { fmt.Println("giving up"); os.Exit(5) })
		runtime.GC()
		fmt.Println(http.ListenAndServe("127.0.0.1:"+args[0], nil))
		os.Exit(1)
	case "drive":
		for _, step := range args {
			// The trace's clock is matched to ours only as well as this machine schedules.
			time.Sleep(150 * time.Millisecond)
			if !strings.HasPrefix(step, "http:") {
				fmt.Println(step)
				continue
			}
			response, err := http.Get(step)
			if err != nil {
				fmt.Println(err)
				os.Exit(1)
			}
			response.Body.Close()
		}
		time.Sleep(150 * time.Millisecond)
	}
}

// absent skips a test that needs a program, except in CI.
func absent(t *testing.T, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is not installed", what)
	}
	t.Skipf("%s is not installed", what)
}

// installed holds the runtimes on the PATH, and the JDKs of GCFARM_TEST_JDKS,
// a list of java commands, in place of the PATH's own.
var installed = sync.OnceValues(func() (*Host, error) {
	host, err := Discover(context.Background(), "")
	if err != nil || os.Getenv("GCFARM_TEST_JDKS") == "" {
		return host, err
	}
	var all []Runtime
	for _, path := range filepath.SplitList(os.Getenv("GCFARM_TEST_JDKS")) {
		r := Runtime{RuntimeOffer: catalog.RuntimeOffer{Kind: catalog.JVM}, Path: path}
		if err := r.probe(context.Background()); err != nil {
			return nil, err
		}
		all = append(all, r)
	}
	for _, r := range host.Runtimes {
		if r.Kind != catalog.JVM {
			all = append(all, r)
		}
	}
	return &Host{Runtimes: all}, nil
})

// onEach runs a test on every installed runtime of a kind, as a host's only one.
func onEach(t *testing.T, kind catalog.Kind, test func(t *testing.T, host *Host)) {
	t.Helper()
	host, err := installed()
	if err != nil {
		t.Fatal(err)
	}
	found := false
	for _, r := range host.Runtimes {
		if r.Kind == kind && r.Compiler {
			found = true
			t.Run(fmt.Sprint(kind, r.major()), func(t *testing.T) {
				t.Parallel()
				test(t, &Host{Runtimes: []Runtime{r}})
			})
		}
	}
	if !found {
		absent(t, kind.Compiler())
	}
}

// compiledJobs holds, for each javac, a function that compiles once.
var compiledJobs sync.Map

// compileJobs returns the class path of the Java programs in testdata.
func compileJobs(t *testing.T, host *Host) string {
	t.Helper()
	javac := host.Runtimes[0].CompilerPath
	compile, _ := compiledJobs.LoadOrStore(javac, sync.OnceValues(func() (string, error) {
		dir, err := os.MkdirTemp("", "classes-")
		if err != nil {
			return "", err
		}
		if out, err := exec.Command(javac, "-d", dir, "testdata/Job.java", "testdata/Lock.java", "testdata/Recorded.java").CombinedOutput(); err != nil {
			return "", fmt.Errorf("%w: %s", err, out)
		}
		return dir, nil
	}))
	dir, err := compile.(func() (string, error))()
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func specOf(collector, workload string, heap int64, params ...string) trial.Spec {
	spec := trial.Spec{
		Cell: trial.Cell{Collector: collector, Workload: workload, CPUs: 2, Params: map[string]string{}}, HeapBytes: heap, Timeout: 3 * time.Minute,
	}
	for _, param := range params {
		name, value, _ := strings.Cut(param, "=")
		spec.Params[name] = value
	}
	return spec
}

// runCommand runs a program as `gcfarm run -- ARGS` does.
func runCommand(t *testing.T, host *Host, collector string, heap int64, args ...string) trial.Record {
	t.Helper()
	name, err := host.AddCommand(catalog.KindOf(collector), args)
	if err != nil {
		t.Fatal(err)
	}
	return host.Run(t.Context(), specOf(collector, name, heap), nil)
}

func expect(t *testing.T, r trial.Record, status trial.Status, inError string) {
	t.Helper()
	if r.Status != status || !strings.Contains(r.Error, inError) {
		t.Fatalf("%s on %s: %s (%s), want %s (%s)", r.Workload, r.Collector, r.Status, r.Error, status, inError)
	}
}

func warning(r trial.Record, code string) string {
	for _, w := range r.Warnings {
		if w.Code == code {
			return w.Message
		}
	}
	return ""
}

func warned(r trial.Record, code string) bool { return warning(r, code) != "" }

func self(t *testing.T) string {
	t.Helper()
	path, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// output collects what programs print.
type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}
