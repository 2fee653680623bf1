package machine

import (
	"slices"
	"testing"
	"time"
)

func TestNoiseWarnings(t *testing.T) {
	const idle = "cpu  9 9 9 9 9 9 9 9\ncpu3 0 0 0 0 0 0 0 0\n"
	// The trial runs on CPU 3 for a second, and uses 0.9 s of it.
	for name, c := range map[string]struct {
		file, text string
		want       []string
	}{
		"quiet":                {"proc/stat", "cpu3 80 0 11 9 0 0 0 1", nil},
		"load on another core": {"proc/stat", "cpu2 100 0 0 0 0 0 0 50\ncpu3 90 0 0 0 0 0 0 0", nil},
		"load on the sibling":  {"proc/stat", "cpu3 90 0 0 0 0 0 0 0\ncpu11 50 0 0 0 0 0 0 0", []string{"other-load"}},
		"steal":                {"proc/stat", "cpu3 90 0 0 0 0 0 0 10", []string{"steal-time"}},
		"quota":                {"sys/fs/cgroup/pod/cpu.stat", "nr_throttled 2\nthrottled_usec 80000", []string{"cpu-throttled"}},
		"varying clock":        {cpuDir + "/cpu3/cpufreq/scaling_governor", "schedutil", []string{"cpu-governor"}},
		"fixed clock":          {cpuDir + "/cpu3/cpufreq/scaling_governor", "performance", nil},
	} {
		f := twoSockets(t)
		f.put("proc/self/cgroup", "0::/pod/container")
		f.put("proc/stat", idle)
		h := f.host(t, "3")
		w := h.Watch(reserveNow(t, h, Request{CPUs: 1, LockDir: t.TempDir()}).Placement)
		f.put(c.file, c.text)
		end := w.sample()
		end.at = w.start.at.Add(time.Second)
		var got []string
		for _, warning := range w.warnings(end, 900*time.Millisecond) {
			got = append(got, warning.Code)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: %v, want %v", name, got, c.want)
		}
	}
}

func TestKilledForMemory(t *testing.T) {
	f := twoSockets(t)
	f.put("proc/self/cgroup", "0::/pod")
	f.put("sys/fs/cgroup/pod/memory.events", "oom 3\noom_kill 2")
	w := f.host(t, "0").Watch(Placement{})
	if f.put("proc/vmstat", "oom_kill 50"); w.KilledForMemory() {
		t.Error("a kill in another control group was counted")
	}
	if f.put("sys/fs/cgroup/pod/memory.events", "oom 4\noom_kill 3"); !w.KilledForMemory() {
		t.Error("the kill was missed")
	}
}
