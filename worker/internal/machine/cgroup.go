package machine

import (
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

// cgroups holds the folders of this process's control group and of its
// ancestors, innermost first, for version 1 and version 2 alike.
type cgroups struct {
	memory, cpu []string
}

func findCgroups(proc procfs.FS) cgroups {
	var g cgroups
	self, err := proc.Self()
	if err != nil {
		return g
	}
	hierarchies, _ := self.Cgroups()
	for _, h := range hierarchies {
		// A container may have its own group mounted as the root, so that the
		// inner folders do not exist. Reading from those yields nothing.
		var folders []string
		for group := path.Clean("/" + h.Path); ; group = path.Dir(group) {
			folders = append(folders, path.Join("sys/fs/cgroup", strings.Join(h.Controllers, ","), group))
			if group == "/" {
				break
			}
		}
		if len(h.Controllers) == 0 || slices.Contains(h.Controllers, "memory") {
			g.memory = append(g.memory, folders...)
		}
		if len(h.Controllers) == 0 || slices.Contains(h.Controllers, "cpu") {
			g.cpu = append(g.cpu, folders...)
		}
	}
	return g
}

// MemoryLimit returns the most memory that a trial can have, and whose limit
// that is. It is 0 if unknown.
func (h *Host) MemoryLimit() (bytes int64, owner string) {
	bytes, owner = h.Machine.MemoryBytes, "the machine"
	for _, folder := range h.groups.memory {
		for _, file := range []string{"memory.max", "memory.limit_in_bytes"} {
			limit, err := strconv.ParseInt(readText(h.root, folder+"/"+file), 10, 64)
			if err == nil && (limit < bytes || bytes == 0) {
				bytes, owner = limit, "the control group"
			}
		}
	}
	return bytes, owner
}

// memoryKills counts the processes that the kernel has killed for memory, in
// the smallest scope for which it says so.
func (h *Host) memoryKills() int64 {
	for _, folder := range h.groups.memory {
		for _, file := range []string{"memory.events", "memory.oom_control"} {
			if text := readText(h.root, folder+"/"+file); strings.Contains(text, "oom_kill ") {
				return counter(text, "oom_kill")
			}
		}
	}
	return counter(readText(h.root, "proc/vmstat"), "oom_kill")
}

// throttled adds up the time for which CPU quotas have held this process back.
func (h *Host) throttled() time.Duration {
	var total time.Duration
	for _, folder := range h.groups.cpu {
		stat := readText(h.root, folder+"/cpu.stat")
		total += time.Duration(counter(stat, "throttled_usec")*1000 + counter(stat, "throttled_time"))
	}
	return total
}
