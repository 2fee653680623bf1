package farmtest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/store"
	"github.com/gcfarm/gcfarm/store/trial"
)

const (
	chaosLease   = time.Second
	chaosWorkers = 3
	quickCells   = 4
)

// Chaos runs sweeps of real trials while it kills, stops and freezes workers, the
// coordinator and NATS, several at a time. The seed decides the faults and their
// timing; what each one interrupts is up to the machine.
type Chaos struct {
	Seed uint64
	// Faults and Trials are the least to get through.
	Faults, Trials int
	// Embedded makes NATS part of the coordinator, so that they fail together.
	Embedded bool
}

// ChaosReport says what a run came to.
type ChaosReport struct {
	Faults, Sweeps, Trials int
	// Retried counts the trials that took more than one attempt, and GivenUp those
	// that lost their worker in every attempt.
	Retried, GivenUp int
}

type chaosRun struct {
	t      testing.TB
	random *rand.Rand
	farm   *Farm
	// repeats sizes each sweep, of which one keeps the farm busy.
	repeats int
	nats    *NATS
	workers []*Process
	// broken maps each process under a fault to the step at which that ends.
	broken map[*Process]int

	sweeps []string
	// ended counts the sweeps at the front that have no trial left to run.
	ended  int
	report ChaosReport
	// seen holds the results that were read while the faults went on.
	seen map[string]trial.Record
}

// Run fails the test unless every accepted sweep ends with exactly one result for
// each trial, no result that was once visible changes, and the store is consistent.
func (c Chaos) Run(t testing.TB) ChaosReport {
	t.Logf("chaos: %+v", c)
	r := &chaosRun{t: t, random: rand.New(rand.NewPCG(c.Seed, 0)), broken: map[*Process]int{}, seen: map[string]trial.Record{}}
	r.repeats = min(15, max(1, c.Trials/8))
	natsURL := ""
	if !c.Embedded {
		r.nats = StartNATS(t, "")
		natsURL = r.nats.URL
	}
	r.farm = NewFarm(t, natsURL, "--lease", chaosLease.String()).Start()
	for i := range chaosWorkers {
		r.workers = append(r.workers, r.farm.Worker(fmt.Sprint("w", i)))
	}
	for step := 0; r.report.Faults < c.Faults || r.report.Trials < c.Trials; step++ {
		r.heal(step)
		r.feed(r.report.Faults*c.Trials/c.Faults - r.report.Trials)
		time.Sleep(time.Duration(r.random.Int64N(int64(chaosLease))))
		r.inject(step)
	}
	r.heal(1 << 30)
	r.farm.Start()
	r.verify()
	return r.report
}

// inject starts one fault, which lasts for up to three steps.
func (r *chaosRun) inject(step int) {
	victim, kind, steps := r.workers[r.random.IntN(len(r.workers))], r.random.IntN(4), r.random.IntN(4)
	switch target := r.random.IntN(8); {
	case target == 0 && r.nats != nil:
		victim = r.nats.Process
	case target <= 1:
		victim = r.farm.Serve
	}
	if _, broken := r.broken[victim]; broken {
		return
	}
	switch {
	case kind == 0:
		victim.Signal(syscall.SIGSTOP)
	case kind == 1 && r.nats != nil && victim == r.nats.Process:
		r.nats.Wipe()
	case kind == 1:
		victim.Signal(syscall.SIGTERM)
		victim.Wait()
	default:
		victim.Kill()
	}
	r.broken[victim] = step + 1 + steps
	r.report.Faults++
}

func (r *chaosRun) heal(step int) {
	for p, until := range r.broken {
		if until <= step {
			p.Signal(syscall.SIGCONT)
			p.Start()
			delete(r.broken, p)
		}
	}
}

// feed submits a sweep if the farm runs short of work or of the trials that are
// due by now, and notes the results that it can see. Any request may fail.
func (r *chaosRun) feed(due int) {
	if _, down := r.broken[r.farm.Serve]; down {
		return
	}
	ctx, cancel := context.WithTimeout(r.t.Context(), 3*chaosLease)
	defer cancel()
	backlog := 0
	for i := r.ended; i < len(r.sweeps); i++ {
		status, err := r.farm.Client.Sweep(ctx, r.sweeps[i])
		if err != nil {
			return
		}
		if backlog += status.Total - status.Finished; backlog == 0 {
			r.ended = i + 1
		}
	}
	if r.ended < len(r.sweeps) {
		for record, err := range r.farm.Client.Trials(ctx, r.sweeps[r.ended]) {
			if _, ok := r.seen[record.ID]; err == nil && !ok {
				record.Unfinished = false // which describes the export, and is not stored
				r.seen[record.ID] = record
			}
		}
	}
	if backlog >= quickCells*r.repeats && due <= 0 {
		return
	}
	file := QuickSweep + fmt.Sprintf("hardware: test\nrepeats: %d\n", r.repeats)
	switch len(r.sweeps) % 4 {
	case 1:
		file += "artifacts: [events]\n"
	case 2:
		file = strings.Replace(file, "[8MiB, 16MiB]", "[8x, 16MiB]", 1)
	}
	if status, err := r.farm.Client.Submit(ctx, []byte(file)); err == nil {
		r.sweeps = append(r.sweeps, status.ID)
		r.report.Trials += status.Total
	}
}

func (r *chaosRun) verify() {
	// A submission whose answer was lost may have been accepted all the same.
	all, err := r.farm.Client.Sweeps(r.t.Context())
	Check(r.t, err)
	for _, s := range all {
		if !slices.Contains(r.sweeps, s.ID) {
			r.sweeps = append(r.sweeps, s.ID)
		}
	}
	r.report.Sweeps, r.report.Trials = len(r.sweeps), 0
	for _, id := range r.sweeps {
		for _, record := range r.farm.Finish(id) {
			r.report.Trials++
			switch {
			case record.Status == trial.Crashed && strings.Contains(record.Error, "lost in each of 3 attempts"):
				r.report.GivenUp++
			case record.Status != trial.OK || record.Checksum != QuickChecksum:
				r.t.Errorf("trial %s is %s with checksum %q: %s", record.ID, record.Status, record.Checksum, record.Error)
			case record.Attempt > 1:
				r.report.Retried++
			}
			if earlier, ok := r.seen[record.ID]; ok && !reflect.DeepEqual(earlier, record) {
				r.t.Errorf("the result of trial %s changed from\n%+v to\n%+v", record.ID, earlier, record)
			}
			delete(r.seen, record.ID)
		}
	}
	if len(r.seen) > 0 || r.report.GivenUp > r.report.Faults {
		r.t.Errorf("%d results were lost, and %d trials given up", len(r.seen), r.report.GivenUp)
	}
	r.farm.Serve.Stop()
	Check(r.t, store.Verify(filepath.Join(r.farm.Data, store.FileName)))
	r.t.Logf("chaos: %+v", r.report)
}
