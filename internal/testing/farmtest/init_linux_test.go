package farmtest

import (
	"testing"

	"github.com/prometheus/procfs"

	"github.com/gcfarm/gcfarm/store/trial"
)

func TestWorkerThatIsProcessOneReapsOrphans(t *testing.T) {
	t.Parallel()
	f := NewFarm(t, "")
	needSmallDisk(t, f.Data) // which takes a namespace too
	w := f.Start().NewWorker("w").Setenv(firstProcessVariable, "1").Start()
	w.AwaitLog("joined")
	id := f.Submit(programSweep(programHang, 1))
	f.awaitStarts(2)
	Command(t, 0, "cancel", id, "--server", f.URL)
	AllHave(t, f.Finish(f.Submit(QuickSweep+"repeats: 1")), 4, trial.OK)
	Eventually(t, "process 1 has no zombie", func() bool {
		for _, p := range Must(procfs.AllProcs())(t) {
			if stat, err := p.Stat(); err == nil && stat.PPID == w.cmd.Process.Pid && stat.State == "Z" {
				return false
			}
		}
		return true
	})
	w.Stop()
}
