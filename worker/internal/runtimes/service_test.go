package runtimes

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/store/trial"
)

const (
	collectURL  = "http://127.0.0.1:{port}/collect"
	startMarker = `{"gcfarm":"start"}`
)

// serviceHost declares the test binary as a service, with a driver that takes steps.
func serviceHost(t *testing.T, steps ...string) *Host {
	return &Host{Programs: []Program{{
		Name: "service", Kind: catalog.Go, Dir: t.TempDir(), Args: []string{self(t), asProgram, "serve", "{port}"},
		Ready: "http://127.0.0.1:{port}/health", Driver: append([]string{self(t), asProgram, "drive"}, steps...),
	}}}
}

func serviceSpec() trial.Spec {
	spec := specOf("go/gc", "service", 256*mib)
	spec.Warmup = 2
	return spec
}

func TestServiceIsMeasuredOverTheDriversLastRun(t *testing.T) {
	t.Parallel()
	var out output
	host := serviceHost(t, "driving", collectURL, collectURL)
	host.Output = &out
	r := host.Run(t.Context(), serviceSpec(), nil)
	expect(t, r, trial.OK, "") // It exits with 143 when it is stopped.
	if *r.Collections != 2 || r.Pauses.Count != 4 || !warned(r, "shared-driver") || r.Runtime.Version == "" {
		t.Errorf("%d collections, %d pauses, warnings %v, runtime %v", *r.Collections, r.Pauses.Count, r.Warnings, r.Runtime)
	}
	if text := out.text.String(); text != strings.Repeat("driving\n", 3) {
		t.Errorf("two warm-up rounds and one measured round printed %q", text)
	}
}

func TestDriverMarksTheRound(t *testing.T) {
	t.Parallel()
	host := serviceHost(t, collectURL, startMarker, collectURL,
		`{"gcfarm": "end", "operations": 9, "errors": 2, "latency": {"p50_ns": 10, "p99_ns": 30}}`, collectURL)
	host.Programs[0].Ready = "tcp://127.0.0.1:{port}"
	spec := serviceSpec()
	spec.Warmup = 0
	r := host.Run(t.Context(), spec, nil)
	expect(t, r, trial.OK, "")
	if *r.Collections != 1 || *r.Operations != 9 || *r.Errors != 2 || r.Latency.Count != 9 || *r.Latency.P99NS != 30 {
		t.Errorf("%d collections, %d operations, %d errors, latency %+v", *r.Collections, *r.Operations, *r.Errors, r.Latency)
	}
}

func TestServiceFailures(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		change func(p *Program, spec *trial.Spec)
		status trial.Status
		want   string
	}{
		"dies under load": {func(p *Program, _ *trial.Spec) { p.Driver = append(p.Driver, "http://127.0.0.1:{port}/die") },
			trial.Crashed, "service ended under load: exit status 5; its output ends:\ngiving up"},
		"ends at once":  {func(p *Program, _ *trial.Spec) { p.Args[2] = "print" }, trial.Crashed, "before it was ready"},
		"is not there":  {func(p *Program, _ *trial.Spec) { p.Args[0] = "./missing" }, trial.Crashed, "service cannot start"},
		"has no driver": {func(p *Program, _ *trial.Spec) { p.Driver[0] = "./missing" }, trial.Crashed, "driver cannot start"},
		"driver fails": {func(p *Program, _ *trial.Spec) { p.Driver = append(p.Driver, "http:") },
			trial.Crashed, "the driver failed: exit status 1"},
		"bad marker": {func(p *Program, _ *trial.Spec) { p.Driver = append(p.Driver, `{"gcfarm":"end","errors":-1}`) },
			trial.Crashed, "-1 is negative"},
		"never ready": {func(p *Program, spec *trial.Spec) { p.Args[2], spec.Timeout = "hang", time.Second },
			trial.Timeout, "while waiting for http://127.0.0.1:"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			host, spec := serviceHost(t), serviceSpec()
			c.change(&host.Programs[0], &spec)
			expect(t, host.Run(t.Context(), spec, nil), c.status, c.want)
		})
	}
}

func TestBatchJobIsKilledAtTheTimeoutOrOnCancel(t *testing.T) {
	t.Parallel()
	host := &Host{}
	name, err := host.AddCommand(catalog.Go, []string{self(t), asProgram, "hang"})
	if err != nil {
		t.Fatal(err)
	}
	spec := specOf("go/gc", name, 64*mib)
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(100*time.Millisecond, cancel)
	expect(t, host.Run(ctx, spec, nil), trial.Cancelled, "cancelled")
	spec.Timeout = 100 * time.Millisecond
	expect(t, host.Run(t.Context(), spec, nil), trial.Timeout, "timed out")
}

func TestProgramThatIsNotGoHasNoPauses(t *testing.T) {
	r := runCommand(t, &Host{}, "go/gc", 64*mib, "/bin/sh", "-c", "exit 0")
	if expect(t, r, trial.OK, ""); r.Pauses != nil || r.Collections != nil || !warned(r, "no-pauses") {
		t.Errorf("pauses %+v, warnings %v", r.Pauses, r.Warnings)
	}
}
