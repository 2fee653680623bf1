package machine

import (
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/procfs"

	"github.com/gcfarm/gcfarm/store/trial"
)

// tick is the unit of /proc/stat, which is the same on every Linux.
const tick = 10 * time.Millisecond

// Watch follows what else happens on a trial's cores.
type Watch struct {
	host  *Host
	place Placement
	start sample
}

type sample struct {
	at                     time.Time
	busy, steal, throttled time.Duration
	memoryKills            int64
}

// Watch starts to follow a trial that is about to start.
func (h *Host) Watch(place Placement) *Watch {
	w := &Watch{host: h, place: place}
	w.start = w.sample()
	return w
}

func (w *Watch) sample() sample {
	s := sample{at: time.Now(), throttled: w.host.throttled(), memoryKills: w.host.memoryKills()}
	proc, err := procfs.NewFS(w.host.root + "/proc")
	if err != nil {
		return s
	}
	stat, _ := proc.Stat()
	ticks := func(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)).Round(tick) }
	for _, cpu := range w.place.threads {
		used := stat.CPU[int64(cpu)]
		s.busy += ticks(used.User + used.Nice + used.System + used.IRQ + used.SoftIRQ)
		if slices.Contains(w.place.CPUs, cpu) {
			s.steal += ticks(used.Steal)
		}
	}
	return s
}

// KilledForMemory reports whether the kernel has killed a process for lack of
// memory since the watch began.
func (w *Watch) KilledForMemory() bool { return w.host.memoryKills() > w.start.memoryKills }

// Warnings lists the reasons to doubt a trial that has just ended. own is the
// CPU time of all its processes.
func (w *Watch) Warnings(own time.Duration) []trial.Warning {
	return w.warnings(w.sample(), own)
}

func (w *Watch) warnings(end sample, own time.Duration) []trial.Warning {
	var warnings []trial.Warning
	warn := func(code, format string, args ...any) {
		warnings = append(warnings, trial.Warning{Code: code, Message: fmt.Sprintf(format, args...)})
	}
	capacity := end.at.Sub(w.start.at) * time.Duration(len(w.place.CPUs))
	percent := func(d time.Duration) float64 { return 100 * float64(d) / float64(capacity) }

	if lost := end.throttled - w.start.throttled; percent(lost) >= 1 {
		warn("cpu-throttled", "a CPU quota held the trial back for %s; raise the quota to whole CPUs, or remove it",
			lost.Round(time.Millisecond))
	}
	// The kernel counts in ticks, so a few of them on each CPU prove nothing.
	slack := tick * time.Duration(2+len(w.place.threads))
	if lost := end.steal - w.start.steal; lost >= slack && percent(lost) >= 2 {
		warn("steal-time", "the hypervisor took %.0f%% of the trial's CPUs", percent(lost))
	}
	if others := end.busy - w.start.busy - own; others >= 2*slack && percent(others) >= 10 {
		warn("other-load", "other processes ran for %s on the trial's cores, %.0f%% of its CPUs' time",
			others.Round(tick), percent(others))
	}
	for _, cpu := range w.place.CPUs {
		governor := readText(w.host.root, fmt.Sprintf("%s/cpu%d/cpufreq/scaling_governor", cpuDir, cpu))
		if governor != "" && governor != "performance" && governor != "userspace" {
			warn("cpu-governor", "the %s governor varies the CPU's clock; set it to performance", governor)
			break
		}
	}
	if w.place.sharesCores {
		warn("smt", "there are fewer than %d physical cores, so some of the trial's CPUs are threads of one core", len(w.place.CPUs))
	}
	return warnings
}
