package child

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/workload"
	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/store/trial"
	"github.com/gcfarm/gcfarm/worker/internal/machine"
)

var errUnsteadyChecksum = errors.New("two rounds gave different checksums")

// round is the raw outcome of one run of a workload.
type round struct {
	result   workload.Result
	stats    gcengine.Stats
	censuses []gcengine.Census
	// begin is the offset in stats at which the clocks started.
	begin, wall, cpu time.Duration
	peakRSS          int64
	// hugePages is nil if the system does not tell.
	hugePages *int64
	// What Go's own heap did meanwhile.
	goAllocated, goCycles int64
}

// runOnEngine runs a trial in this process.
func (e Executable) runOnEngine(spec trial.Spec, artifactDir string) trial.Record {
	record := catalog.NewRecord(spec)
	record.Runtime.Version = catalog.Version()
	measured, err := e.runRounds(spec, artifactDir)
	// A trial that ran out of memory is the one whose profile is most wanted.
	if path := catalog.ArtifactPath(spec, artifactDir, trial.ArtifactRetainers); path != "" {
		measured.saveRetainers(&record, path)
	}
	if record.Status = statusOf(err); err != nil {
		record.Error = err.Error()
		return record
	}
	measured.fill(&record)
	// A small heap has no room for a huge page.
	asked := spec.Options["huge-pages"] != "false" && spec.HeapBytes >= 8<<20
	if record.HugePageBytes = measured.hugePages; asked && measured.hugePages != nil && *measured.hugePages == 0 {
		record.Warnings = append(record.Warnings, machine.NoHugePages("enabled"))
	}
	if spec.Verify {
		record.Warnings = append(record.Warnings, trial.Warning{
			Code: "verify", Message: "the figures include the verification of the heap, which is many times slower",
		})
	}
	return record
}

func statusOf(err error) trial.Status {
	switch {
	case err == nil:
		return trial.OK
	case errors.Is(err, gcengine.ErrCorrupt):
		return trial.Crashed
	case errors.Is(err, gcengine.ErrOutOfMemory):
		return trial.OutOfMemory
	case errors.Is(err, workload.ErrWrongContent), errors.Is(err, errUnsteadyChecksum):
		return trial.WrongChecksum
	case errors.Is(err, gcengine.ErrUnsupported), errors.As(err, new(setupError)):
		return trial.Unsupported
	}
	return trial.Crashed
}

// setupError says that this build cannot set the trial up: another build may
// know collectors, workloads or options that it does not.
type setupError struct{ error }

func (e setupError) Unwrap() error { return e.error }

// runRounds runs the warm-up rounds, each on an empty heap, and returns the
// round that follows them.
func (e Executable) runRounds(spec trial.Spec, artifactDir string) (last round, err error) {
	instance, err := e.prepare(spec.Workload, spec.Params)
	if err != nil {
		return last, setupError{err}
	}
	heap, err := gcengine.New(gcengine.Config{
		Collector: spec.Collector, HeapSize: spec.HeapBytes, Options: spec.Options, Verify: spec.Verify,
		History:          -1, // the figures need every pause, and a round ends
		EventLog:         catalog.ArtifactPath(spec, artifactDir, trial.ArtifactEvents),
		ProfileRetainers: catalog.ArtifactPath(spec, artifactDir, trial.ArtifactRetainers) != "",
	})
	if err != nil {
		return last, setupError{err}
	}
	defer func() { err = errors.Join(err, heap.Close()) }()

	for i := 0; i <= spec.Warmup; i++ {
		previous := last.result.Checksum
		if i > 0 {
			if err := heap.Reset(); err != nil {
				return last, err
			}
		}
		if last, err = runRound(heap, instance, spec.Verify); err != nil {
			return last, err
		}
		if i > 0 && last.result.Checksum != previous {
			return last, fmt.Errorf("%w: %d and %d", errUnsteadyChecksum, previous, last.result.Checksum)
		}
	}
	return last, nil
}

func (e Executable) prepare(name string, params map[string]string) (*workload.Instance, error) {
	if i := slices.IndexFunc(e.Own, func(w workload.Workload) bool { return w.Name == name }); i >= 0 {
		return e.Own[i].Prepare(params)
	}
	w, err := workload.Find(name)
	if err != nil {
		return nil, err
	}
	return w.Prepare(params)
}

// runRound reads the clocks innermost, so that they time the workload alone.
func runRound(heap *gcengine.Heap, instance *workload.Instance, thorough bool) (r round, err error) {
	var before, after runtime.MemStats
	runtime.GC() // or Go might collect this program's own garbage during the round
	runtime.ReadMemStats(&before)
	r.begin = heap.Stats().Elapsed
	cpu, start := machine.CPUTime(), time.Now()
	r.result, err = instance.Run(heap, thorough)
	r.wall, r.cpu = time.Since(start), machine.CPUTime()-cpu
	runtime.ReadMemStats(&after)
	r.stats, r.peakRSS = heap.Stats(), machine.PeakRSS()
	if own, _, ok := machine.HugePagesOf(os.Getpid()); ok {
		r.hugePages = &own
	}
	r.censuses = heap.Censuses()
	r.goAllocated, r.goCycles = int64(after.TotalAlloc-before.TotalAlloc), int64(after.NumGC-before.NumGC)
	return r, err
}

// checkKnownChecksum fails a trial that ended well with the wrong answer, on
// the engine or on a real runtime.
func (e Executable) checkKnownChecksum(record *trial.Record) {
	if record.Status != trial.OK {
		return
	}
	instance, err := e.prepare(record.Workload, record.Params)
	if err != nil {
		return // a user's program
	}
	sum, known := instance.Checksum()
	if want := strconv.FormatUint(sum, 10); known && record.Checksum != want {
		record.Status = trial.WrongChecksum
		record.Error = fmt.Sprintf("the checksum is %s, and is known to be %s", record.Checksum, want)
	}
}
