package coordinator_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/testing/farmtest"
	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store/trial"
	"github.com/gcfarm/gcfarm/worker/agent"
)

func TestRepeatsAreInterleavedAcrossBuildsAndCPUs(t *testing.T) {
	r := newRig(t, coordinator.Config{})
	w := r.workerOf("w", wire.Offer{Hardware: "small", CPUs: 2, Builds: []string{"base", "patched"}}, succeed)
	const cells, repeats = 12, 6
	records := r.run(grid(3, repeats) + "cpus: [1, 2]\nbuilds: [base, patched]")
	farmtest.AllHave(t, records, cells*repeats, trial.OK)

	// The two trials in the queues can swap, so a cell may run two rounds ahead of
	// the slowest at a round's edge, but never three.
	runs, order := map[string]int{}, []string{}
	for i, a := range w.started() {
		cell := fmt.Sprint(a.Spec.Heap, a.Spec.CPUs, a.Spec.Build)
		if round := runs[cell]; i < round*cells-4 || i >= (round+1)*cells+4 {
			t.Errorf("repeat %d of %s ran as trial %d", round, cell, i)
		}
		runs[cell]++
		order = append(order, cell)
	}
	if len(runs) != cells || slices.Equal(order[:cells], order[cells:2*cells]) {
		t.Errorf("%d cells ran, in the order %q", len(runs), order)
	}
	builds := map[string]int{}
	for _, record := range records {
		builds[record.Build]++
	}
	if builds["base"] != 36 || builds["patched"] != 36 {
		t.Errorf("records by build: %v", builds)
	}
}

func TestSmallSweepDoesNotWaitBehindALargeOne(t *testing.T) {
	r := newRig(t, coordinator.Config{})
	step := make(chan struct{})
	r.worker("w", until(step))
	large := r.submit(grid(100, 100))
	small := r.submit(grid(1, 3))
	for done := 1; r.status(small).State == coordinator.Running; done++ {
		if done > 10 {
			t.Fatalf("after 10 trials the small sweep is at %+v", r.status(small))
		}
		step <- struct{}{}
		farmtest.Eventually(t, "the trial is stored", func() bool { return r.status(small).Finished+r.status(large).Finished == done })
	}
	if n := r.queued(wire.WorkStream); n > 3 {
		t.Errorf("%d jobs are queued for one worker", n)
	}
}

func TestTenWorkersTakeOneTrialEach(t *testing.T) {
	r := newRig(t, coordinator.Config{})
	release := make(chan struct{})
	var workers []*scriptedWorker
	for i := range 10 {
		workers = append(workers, r.worker(fmt.Sprint("w", i), until(release)))
	}
	id := r.submit(grid(10, 1))
	farmtest.Eventually(t, "all ten run", func() bool { return r.status(id).Running == 10 })
	if q := r.Queues(); len(q) != 1 || q[0].Running != 10 || q[0].Pending != 0 || q[0].Workers != 10 {
		t.Errorf("queues: %+v", q)
	}
	close(release)
	farmtest.AllHave(t, r.Finish(id), 10, trial.OK)
	for _, w := range workers {
		if n := len(w.started()); n != 1 {
			t.Errorf("a worker ran %d trials", n)
		}
	}
}

func TestSweepWaitsForAWorkerAndSaysSo(t *testing.T) {
	r := newRig(t, coordinator.Config{})
	anywhere, named := r.submit(grid(2, 1)), r.submit(grid(2, 1)+"hardware: large")
	if s := r.status(anywhere); s.Total != 2 || len(s.Waiting) != 1 || !strings.Contains(s.Waiting[0].Reason, "no worker is connected") {
		t.Errorf("with no worker: %+v", s)
	}
	r.restart()
	r.worker("w", succeed)
	farmtest.AllHave(t, r.Finish(anywhere), 2, trial.OK)
	if s := r.status(named); len(s.Waiting) != 1 || s.Waiting[0].Trials != 2 || !strings.Contains(s.Waiting[0].Reason, `hardware "large"`) {
		t.Errorf("with a worker of another class: %+v", s)
	}
	if depth, workers := r.metric(`gcfarm_queue_depth{hardware="large"}`), r.metric(`gcfarm_workers{hardware="small"}`); depth != 2 || workers != 1 {
		t.Errorf("metrics: depth %v, workers %v", depth, workers)
	}
	r.workerOf("big", wire.Offer{Hardware: "large", CPUs: 8}, succeed)
	for _, record := range r.Finish(named) {
		if record.Worker != "big" || record.Hardware != "large" {
			t.Errorf("ran on %s of %s", record.Worker, record.Hardware)
		}
	}
}

func TestSweepWaitsForALargerWorkerOfItsClass(t *testing.T) {
	r := newRig(t, coordinator.Config{})
	early := r.submit(grid(1, 2) + "cpus: [1, 4]")
	r.worker("w", succeed)
	farmtest.Eventually(t, "the small trials are done", func() bool { return r.status(early).Finished >= 2 })
	ids := []string{early, r.submit(grid(1, 2) + "cpus: 4"), r.submit(grid(1, 2) + "cpus: 4\nhardware: small")}
	for _, id := range ids {
		const want = `a worker of hardware "small" with 4 CPUs (the largest live worker of that class has 2 CPUs)`
		if s := r.status(id); len(s.Waiting) != 1 || s.Waiting[0].Reason != want || s.Waiting[0].Trials != 2 {
			t.Errorf("with a small worker: %+v", s)
		}
	}
	r.workerOf("big", wire.Offer{Hardware: "small", CPUs: 4}, succeed)
	for i, trials := range []int{4, 2, 2} {
		farmtest.AllHave(t, r.Finish(ids[i]), trials, trial.OK)
	}
}

func TestSweepTakesTheSpellingOfWorkersThatJoinLater(t *testing.T) {
	r := newRig(t, coordinator.Config{})
	r.workerOf("first", wire.Offer{Hardware: "m7g", CPUs: 2, Builds: []string{"base"}}, succeed)
	id := r.submit("collectors: [marksweep, {name: jvm/g1, runtime: JDK25}]\nworkloads: [splay, cache]\nheaps: [64MiB, 2x]\nrepeats: 2\n" +
		"hardware: [EPYC, Epyc, m7g]\nbuilds: [base, PATCHED]\nbaseline: build=PATCHED\n" +
		"exclude: [{hardware: m7g, build: patched}, {hardware: m7g, collector: jvm/g1}]")
	farmtest.Eventually(t, "the first class is done", func() bool { return r.status(id).Statuses[trial.OK] == 8 })
	offer := javaOffer("epyc", "jdk25")
	offer.Builds = []string{"base", "patched"}
	r.workerOf("second", offer, succeed)
	records, places := r.Finish(id), map[string]int{}
	for _, record := range records {
		places[fmt.Sprint(record.Hardware, " ", record.Build, " ", record.Runtime.Label, " ", record.Status, " ", record.Baseline)]++
	}
	want := map[string]int{"m7g base  ok build=patched": 8}
	for _, build := range offer.Builds {
		for place, n := range map[string]int{" ok": 8, "jdk25 ok": 4, "jdk25 unsupported": 4} {
			want["epyc "+build+" "+place+" build=patched"] = n
		}
	}
	if got := r.status(id).Hardware; !maps.Equal(places, want) || !slices.Equal(got, []string{"epyc", "m7g"}) {
		t.Errorf("on %q, the trials are %v", got, places)
	}
	later := r.run("collectors: marksweep\nworkloads: splay\nheaps: 64MiB\nhardware: epyc\nrepeats: 1")
	if history := farmtest.Must(r.History(later[0].ID, 10))(t); len(history) != 2 {
		t.Errorf("the cell's history has %d sweeps", len(history))
	}
}

func TestPreviewCountsAndWarnsAsSubmitWouldPlan(t *testing.T) {
	r := newRig(t, coordinator.Config{})
	r.worker("w", succeed)
	r.workerOf("big", wire.Offer{Hardware: "large", CPUs: 8, Builds: []string{"mine"}}, succeed)
	for more, want := range map[string]string{
		"":                     "",
		"builds: mine":         `some cells are left out on hardware "small": no build is named "mine"`,
		"builds: other":        `2 cells will wait for a worker of hardware "large": no build is named "other"`,
		"hardware: [small, x]": `2 cells will wait for a worker of hardware "x": the live workers are of hardware large, small`,
		"cpus: 4":              `2 cells cannot run: the trial needs 4 CPUs, and the workers of hardware "small" have at most 2`,
		"cpus: 16":             "that class has 8 CPUs",
	} {
		forecast := farmtest.Must(r.Preview([]byte(grid(2, 1) + more)))(t)
		got, cells := strings.Join(forecast.Warnings, "\n"), r.status(r.submit(grid(2, 1)+more)).Cells
		if forecast.Cells != cells || !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s: %d cells for %d, and the warnings %q", more, forecast.Cells, cells, got)
		}
	}
}

func TestNoSweepWaitsForAClassThatItDidNotNameToGrow(t *testing.T) {
	r := newRig(t, coordinator.Config{})
	r.worker("w", succeed)
	r.workerOf("big", wire.Offer{Hardware: "large", CPUs: 8}, succeed)
	records := r.run(grid(1, 2) + "cpus: [2, 4]")
	for _, record := range records {
		tooMany := record.CPUs == 4 && record.Hardware == "small"
		if tooMany != (record.Status == trial.Unsupported) || tooMany && !strings.Contains(record.Error, "at most 2") {
			t.Errorf("%d CPUs on %s: %s %s", record.CPUs, record.Hardware, record.Status, record.Error)
		}
	}
	if len(records) != 8 {
		t.Errorf("got %d records", len(records))
	}
}

func javaOffer(hardware, runtime string) wire.Offer {
	return wire.Offer{Hardware: hardware, CPUs: 2, Offer: catalog.Offer{
		Runtimes: []catalog.RuntimeOffer{{Name: runtime, Kind: catalog.JVM, Collectors: []string{"jvm/serial", "jvm/g1"}, Compiler: true}},
		Programs: []catalog.ProgramOffer{{Name: "shop-" + runtime, Kind: catalog.JVM, DefaultHeap: 64 << 20}},
	}}
}

func TestWorkersGetOnlyTrialsThatTheyCanRun(t *testing.T) {
	r := newRig(t, coordinator.Config{})
	r.worker("plain", succeed)
	r.workerOf("jdk17", javaOffer("small", "jdk17"), succeed)
	r.workerOf("jdk25", javaOffer("small", "jdk25"), succeed)
	r.workerOf("other", wire.Offer{Hardware: "bare", CPUs: 2}, succeed)

	id := r.submit("collectors: [{name: jvm/g1, runtime: [jdk17, jdk25]}, semispace]\nworkloads: splay\nrepeats: 5")
	records := r.Finish(id)
	farmtest.AllHave(t, records, 20, trial.OK) // the engine on both classes, the JVMs on one
	for _, record := range records {
		if record.Collector == "jvm/g1" && record.Worker != record.Runtime.Label {
			t.Errorf("a trial for %q ran on %s", record.Runtime.Label, record.Worker)
		}
	}
	if w := r.status(id).Warnings; len(w) == 0 || !strings.Contains(w[0].Message, `left out on hardware "bare"`) {
		t.Errorf("warnings: %v", w)
	}

	for _, record := range r.run("collectors: [jvm/g1, semispace]\nworkloads: shop-jdk25\nhardware: small\nrepeats: 3") {
		if onJVM := record.Collector == "jvm/g1"; onJVM && record.Worker != "jdk25" || !onJVM && record.Status != trial.Unsupported {
			t.Errorf("the program on %s: %s on %q", record.Collector, record.Status, record.Worker)
		}
	}

	waiting := r.status(r.submit("collectors: jvm/zgc\nworkloads: splay\nhardware: small")).Waiting
	if len(waiting) != 1 || !strings.Contains(waiting[0].Reason, "jvm/zgc") {
		t.Errorf("waiting: %+v", waiting)
	}
}

func TestAdaptiveRepeatsStopEachCellOnItsOwn(t *testing.T) {
	r := newRig(t, coordinator.Config{})
	runs := map[string]int64{}
	play := func(_ context.Context, a agent.Assignment, record *trial.Record) {
		runs[a.Spec.Heap]++
		switch n := runs[a.Spec.Heap]; {
		case a.Spec.Heap == "17MiB": // never precise
			*record.WallNS += 100 * n
		case a.Spec.Heap == "18MiB" && n == 1: // of 8 trials, the first to the seventh cover the median with 96%
			*record.WallNS *= 2
		case a.Spec.Heap == "19MiB":
			record.Status, record.WallNS = trial.OutOfMemory, nil
		}
	}
	r.worker("w", play)
	counts := map[string]int{}
	for _, record := range r.run(strings.Replace(grid(4, 1), "repeats: 1", "repeats: {min: 6, max: 15, precision: 2%}", 1)) {
		counts[record.Heap]++
	}
	if got, want := fmt.Sprint(counts), "map[16MiB:6 17MiB:15 18MiB:8 19MiB:6]"; got != want {
		t.Errorf("repeats: %s, want %s", got, want)
	}
}

func TestMinorityChecksumsAreWrong(t *testing.T) {
	r := newRig(t, coordinator.Config{})
	r.worker("w", func(_ context.Context, a agent.Assignment, record *trial.Record) {
		if a.Spec.Collector == "nogc" {
			record.Checksum = "43"
		}
		record.Checksum += a.Spec.Params["size"]
	})
	id := r.submit("collectors: [nogc, semispace, marksweep]\nworkloads: [{name: splay, params: {size: [100, 200]}}]\nrepeats: 2")
	for _, record := range r.Finish(id) {
		if wrong := record.Status == trial.WrongChecksum; wrong != (record.Collector == "nogc") || wrong && !strings.Contains(record.Error, "differs from 42") {
			t.Errorf("%s: %s %s", record.Collector, record.Status, record.Error)
		}
	}
	if w := r.status(id).Warnings; len(w) == 0 || w[0].Code != "wrong-checksum" {
		t.Errorf("warnings: %v", w)
	}
	farmtest.AllHave(t, r.run("collectors: [nogc, semispace]\nworkloads: splay\nrepeats: 2"), 4, trial.WrongChecksum)
}

func TestCancelStopsTrialsAndGivesEachAResult(t *testing.T) {
	r := newRig(t, coordinator.Config{})
	step := make(chan struct{})
	w := r.worker("w", until(step))
	id := r.submit(grid(50, 100))
	step <- struct{}{}
	farmtest.Eventually(t, "the second trial runs", func() bool { s := r.status(id); return s.Finished == 1 && len(w.started()) == 2 })

	status := farmtest.Must(r.Cancel(t.Context(), id[:6]))(t)
	if status.State != coordinator.Cancelled || status.Statuses[trial.OK] != 1 || status.Statuses[trial.Cancelled] != 4999 {
		t.Errorf("after the cancel: %+v", status)
	}
	r.Finish(id)
	farmtest.Eventually(t, "the worker is idle", func() bool { return r.Workers()[0].Trial == nil && r.queued(wire.WorkStream) == 0 })
	if again := farmtest.Must(r.Cancel(t.Context(), id))(t); !again.EndedAt.Equal(status.EndedAt) {
		t.Errorf("a second cancel changed the sweep: %+v", again)
	}
	close(step)
	farmtest.AllHave(t, r.run(grid(1, 1)), 1, trial.OK)
}

func TestCancelBeforeAnyWorker(t *testing.T) {
	r := newRig(t, coordinator.Config{})
	id := r.submit("collectors: semispace\nworkloads: splay\nheaps: [2x, 64MiB]\nrepeats: 2")
	farmtest.Must(r.Cancel(t.Context(), id))(t)
	farmtest.AllHave(t, r.Finish(id), 4, trial.Cancelled)
}
