package machine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/gcfarm/gcfarm/internal/cpulist"
)

// files is a folder that stands for the root of a machine.
type files struct {
	t    *testing.T
	root string
}

func (f files) put(name, text string) {
	f.t.Helper()
	path := filepath.Join(f.root, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text+"\n"), 0o600)); err != nil {
		f.t.Fatal(err)
	}
}

// twoSockets is /proc and /sys of a machine with two NUMA nodes of four cores.
// CPU n and CPU n+8 are the threads of one core.
func twoSockets(t *testing.T) files {
	t.Helper()
	f := files{t, t.TempDir()}
	f.put("proc/7/cgroup", "0::/")
	if err := os.Symlink("7", f.root+"/proc/self"); err != nil {
		t.Fatal(err)
	}
	f.put("proc/cpuinfo", "processor\t: 0\nmodel name\t: AMD EPYC 7763 64-Core Processor")
	f.put("proc/meminfo", "MemTotal:       65437120 kB")
	f.put(cpuDir+"/online", "0-15")
	for cpu := range 16 {
		f.put(fmt.Sprintf("%s/cpu%d/topology/thread_siblings_list", cpuDir, cpu), fmt.Sprintf("%d,%d", cpu%8, cpu%8+8))
	}
	f.put("sys/devices/system/node/node0/cpulist", "0-3,8-11")
	f.put("sys/devices/system/node/node1/cpulist", "4-7,12-15")
	return f
}

func (f files) host(t *testing.T, allowed string) *Host {
	t.Helper()
	cpus, err := cpulist.Parse(allowed)
	if err != nil {
		t.Fatal(err)
	}
	return readHost(f.root, cpus)
}

func TestCPULists(t *testing.T) {
	if cpus, err := cpulist.Parse("8, 0-3,2"); err != nil || cpulist.Format(cpus) != "0-3,8" {
		t.Errorf("got %v, %v", cpus, err)
	}
	for _, bad := range []string{"", "3-1", "-1", "1,", "a", "0-99999999999"} {
		if cpus, err := cpulist.Parse(bad); err == nil {
			t.Errorf("%q gives %v", bad, cpus)
		}
	}
}

func TestClassIsTheSameForEveryWorkerOfAHost(t *testing.T) {
	want := runtime.GOARCH + "-epyc-7763-8c-64g"
	rebooted := twoSockets(t)
	rebooted.put("proc/meminfo", "MemTotal:       65001234 kB")
	for _, h := range []*Host{twoSockets(t).host(t, "0-15"), twoSockets(t).host(t, "4-5"), rebooted.host(t, "0")} {
		if got := h.Class(); got != want {
			t.Errorf("class %s, want %s", got, want)
		}
	}
}

func TestModelNames(t *testing.T) {
	for cpuinfo, want := range map[string][]string{
		"model name : Intel(R) Xeon(R) Platinum 8375C CPU @ 2.90GHz": {"xeon", "platinum", "8375c"},
		"model name : AMD Ryzen 7 5800H with Radeon Graphics":        {"ryzen", "7", "5800h"},
		"CPU implementer : 0x41\nCPU part : 0xd40":                   {"neoverse", "v1"},
		"CPU implementer : 0xc0\nCPU part : 0xac3":                   {"0xc0", "0xac3"},
	} {
		if got := modelWords(cpuModel(cpuinfo)); !slices.Equal(got, want) {
			t.Errorf("%q gives %v", cpuinfo, got)
		}
	}
}

func TestRestrictKeepsToTheAllowedCPUs(t *testing.T) {
	h := twoSockets(t).host(t, "4-5,12")
	if err := h.Restrict("3-4"); err == nil {
		t.Error("a CPU outside the container was accepted")
	}
	if err := h.Restrict("5,12"); err != nil || !slices.Equal(h.CPUs(), []int{5, 12}) {
		t.Errorf("got %v, %v", h.CPUs(), err)
	}
}

func TestMemoryLimitIsTheTightest(t *testing.T) {
	for name, c := range map[string]struct {
		files map[string]string
		want  int64
	}{
		"no limit": {map[string]string{"proc/self/cgroup": "0::/a", "sys/fs/cgroup/a/memory.max": "max"}, 65437120 << 10},
		"an ancestor's": {map[string]string{
			"proc/self/cgroup": "0::/a/b", "sys/fs/cgroup/a/b/memory.max": "4096", "sys/fs/cgroup/a/memory.max": "2048",
		}, 2048},
		"version 1 in a container": {map[string]string{
			"proc/self/cgroup": "4:memory:/docker/1\n3:cpu,cpuacct:/docker/1", "sys/fs/cgroup/memory/memory.limit_in_bytes": "1024",
		}, 1024},
	} {
		f := twoSockets(t)
		for path, text := range c.files {
			f.put(path, text)
		}
		if got, _ := f.host(t, "0").MemoryLimit(); got != c.want {
			t.Errorf("%s: %d, want %d", name, got, c.want)
		}
	}
}
