package farmtest

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store/trial"
)

// eventSweep is one cell whose event log has seven bytes for each message. It lacks "repeats".
func eventSweep(messages int) string {
	return fmt.Sprintf("collectors: [{name: semispace, options: {event-level: object}}]\n"+
		"workloads: [{name: ring, params: {window: 10, messages: %d}}]\nheaps: 8MiB\nwarmup: 0\nartifacts: [events]\n", messages)
}

func (f *Farm) text(path string) string { return string(f.get(path)) }

// artifactOf downloads a trial's first artifact, and returns its size.
func (f *Farm) artifactOf(r trial.Record) int {
	f.t.Helper()
	if len(r.Artifacts) == 0 {
		f.t.Fatalf("trial %s has no artifact: %v", r.ID, r.Warnings)
	}
	size := len(f.text("/api/v1/trials/" + r.ID + "/artifacts/" + r.Artifacts[0].Name))
	if int64(size) != r.Artifacts[0].Bytes {
		f.t.Fatalf("%d bytes came of %+v", size, r.Artifacts[0])
	}
	return size
}

// awaitUnready waits until the probe names a cause, and checks all else that must.
func (f *Farm) awaitUnready(t *testing.T, sweep, cause string) {
	t.Helper()
	Eventually(t, "/readyz says "+cause, func() bool {
		_, err := f.Client.Get(t.Context(), "/readyz")
		return refusedWith(err, http.StatusServiceUnavailable) && strings.Contains(err.Error(), cause)
	})
	contains(t, f.text("/metrics"), "\ngcfarm_ready 0\n")
	contains(t, f.text("/"), "cannot store results", cause)
	contains(t, Command(t, 0, "status", sweep, "--server", f.URL), "cannot store results", cause)
	fails(t, Gcfarm(t, "status", "--server", f.URL), 0, "cannot store results", cause)
}

func refusedWith(err error, code int) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && refusal.Code == code
}

func TestFarmWorksWithinTheServersLimits(t *testing.T) {
	t.Parallel()
	for name, config := range map[string]string{
		"max_request_batch": "jetstream { limits { max_request_batch: 256, max_ack_pending: 500 } }",
		"max_payload":       "max_payload: 64KB",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := NewFarm(t, StartNATS(t, config).URL).Start()
			f.Worker("w")
			AllHave(t, f.Finish(f.Submit(QuickSweep+"repeats: 1")), 4, trial.OK)
			if size := f.artifactOf(f.Finish(f.Submit(eventSweep(40_000) + "repeats: 1"))[0]); size < 130<<10 {
				t.Errorf("an artifact of %d bytes proves nothing", size)
			}
		})
	}
}

// needs is a sweep with a need for each of so many builds, and a worker's flags for them.
func needs(t *testing.T, builds int) (sweep string, flags []string) {
	var names []string
	for i := range builds {
		names = append(names, fmt.Sprint("b", i))
		flags = append(flags, "--build", names[i]+"="+Must(executable())(t))
	}
	return "collectors: semispace\nworkloads: [{name: binary-trees, params: {depth: 4}}]\nheaps: 8MiB\nwarmup: 0\nbuilds: [" + strings.Join(names, ", ") + "]\n", flags
}

func TestNeedsTakeTurnsAtFewConsumers(t *testing.T) {
	t.Parallel()
	server := StartNATS(t, `accounts { A { jetstream { max_consumers: 1 }, users: [{user: a, password: a}] } }`+"\nno_auth_user: a")
	f := NewFarm(t, server.URL, "--lease", shortLease).Start()
	// A need whose workers have gone must not keep the one consumer.
	gone := f.Worker("gone", "--hardware", "other")
	deserted := f.Submit(programSweep(programWait, 2))
	f.AwaitWorker("gone", busy)
	gone.Stop()

	sweep, flags := needs(t, 3)
	f.Worker("w", flags...)
	AllHave(t, f.Finish(f.Submit(sweep+"repeats: 2")), 6, trial.OK)
	f.Release()
	gone.Start()
	AllHave(t, f.Finish(deserted), 2, trial.OK)
}

func TestResultsThatNATSRefusesMakeTheFarmUnready(t *testing.T) {
	t.Parallel()
	server := StartNATS(t, "")
	f := NewFarm(t, server.URL, "--lease", shortLease).Start()
	f.Worker("w")
	nc := Must(nats.Connect(server.URL))(t)
	defer nc.Close()
	js := Must(jetstream.New(nc))(t)
	config := Must(js.Stream(t.Context(), wire.ResultStream))(t).CachedInfo().Config
	config.MaxMsgSize = 10
	Must(js.UpdateStream(t.Context(), config))(t)
	id := f.Submit(QuickSweep + "repeats: 1")
	f.awaitUnready(t, id, "size exceeds maximum")
	config.MaxMsgSize = -1
	Must(js.UpdateStream(t.Context(), config))(t)
	AllHave(t, f.Finish(id), 4, trial.OK)
	Eventually(t, "the farm is ready", f.Ready)
}

func TestOldNATSIsRefused(t *testing.T) {
	t.Parallel()
	old := os.Getenv("GCFARM_TEST_OLD_NATS")
	if old == "" {
		giveUp(t)("GCFARM_TEST_OLD_NATS does not name a nats-server of version 2.9")
	}
	address := freeAddress(t)
	early := NewFarm(t, "nats://"+address)
	early.Serve.Start().AwaitLog("serving")
	host, port, _ := strings.Cut(address, ":")
	server := exec.CommandContext(t.Context(), old, "-js", "-sd", t.TempDir(), "-a", host, "-p", port)
	server.SysProcAttr = processAttributes(nil)
	Check(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	fails(t, early.Serve, 1, "version 2.9", "needs 2.10")
	fails(t, NewFarm(t, early.NATS).Serve, 1, "version 2.9", "needs 2.10")
	fails(t, early.NewWorker("w"), 1, "version 2.9", "needs 2.10")
}

// giveUp is for a test that needs what the machine lacks. In CI that is a failure.
func giveUp(t *testing.T) func(format string, args ...any) {
	if os.Getenv("CI") != "" {
		return t.Fatalf
	}
	return t.Skipf
}

func TestOneOfTwoCoordinatorsThatStartWithoutNATSExits(t *testing.T) {
	t.Parallel()
	server := StartNATS(t, "")
	server.Kill()
	lives, exits := NewFarm(t, server.URL), NewFarm(t, server.URL)
	lives.Serve.Start().AwaitLog("serving")
	exits.Serve.Start().AwaitLog("serving")
	server.Start()
	Eventually(t, "one has exited", func() bool { return !lives.Serve.Running() || !exits.Serve.Running() })
	if exits.Serve.Running() {
		lives, exits = exits, lives
	}
	if contains(t, exits.Serve.Log(), "another coordinator"); exits.Serve.Wait() != 1 {
		t.Error("its exit status is not 1")
	}
	lives.Start().Worker("w")
	AllHave(t, lives.Finish(lives.Submit(QuickSweep+"repeats: 1")), 4, trial.OK)
}

func TestKubernetesProbesPassWhileNATSIsDown(t *testing.T) {
	t.Parallel()
	f := NewFarm(t, "nats://"+freeAddress(t))
	f.Serve.Start().AwaitLog("serving")
	manifest := Must(os.ReadFile("../../../k8s/base/control/coordinator.yaml"))(t)
	probes := regexp.MustCompile(`Probe:\s+httpGet: {path: (\S+),`).FindAllSubmatch(manifest, -1)
	if len(probes) != 3 {
		t.Fatalf("the manifest has %d probes", len(probes))
	}
	for _, probe := range probes {
		f.text(string(probe[1]))
	}
	f.awaitUnready(t, f.Submit(QuickSweep), "not connected to NATS")
}
