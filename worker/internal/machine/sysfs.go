package machine

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/gcfarm/gcfarm/internal/cpulist"
	"github.com/gcfarm/gcfarm/store/trial"
)

const cpuDir = "sys/devices/system/cpu"

// readHost describes a Linux host from its /proc and /sys. A sandbox may hide
// any of their files; each CPU then counts as a core of its own on one node.
func readHost(root string, allowed []int) *Host {
	h := &Host{root: root}
	online := readCPUList(root, cpuDir+"/online")
	online = slices.Compact(slices.Sorted(slices.Values(append(online, allowed...))))
	nodes := readNodes(root)
	seen := map[int]bool{}
	for _, cpu := range online {
		threads := readCPUList(root, fmt.Sprintf("%s/cpu%d/topology/thread_siblings_list", cpuDir, cpu))
		if !slices.Contains(threads, cpu) {
			threads = []int{cpu}
		}
		if seen[threads[0]] {
			continue
		}
		seen[threads[0]] = true
		c := core{threads: threads, node: nodes[cpu]}
		for _, thread := range threads {
			if slices.Contains(allowed, thread) {
				c.allowed = append(c.allowed, thread)
			}
		}
		if len(c.allowed) > 0 {
			h.cores = append(h.cores, c)
		}
	}
	h.Machine = trial.Machine{
		OS:       "linux",
		Arch:     runtime.GOARCH,
		Kernel:   readText(root, "proc/sys/kernel/osrelease"),
		CPUModel: cpuModel(readText(root, "proc/cpuinfo")),
		Cores:    len(seen),
		Threads:  len(online),
	}
	if proc, err := procfs.NewFS(root + "/proc"); err == nil {
		h.groups = findCgroups(proc)
		if memory, err := proc.Meminfo(); err == nil && memory.MemTotalBytes != nil {
			h.Machine.MemoryBytes = int64(*memory.MemTotalBytes)
		}
	}
	return h
}

// readNodes maps each CPU to its NUMA node.
func readNodes(root string) map[int]int {
	nodes := map[int]int{}
	lists, _ := fs.Glob(os.DirFS(root+"/"), "sys/devices/system/node/node*/cpulist")
	for _, list := range lists {
		node, _ := strconv.Atoi(strings.TrimPrefix(path.Base(path.Dir(list)), "node"))
		for _, cpu := range readCPUList(root, list) {
			nodes[cpu] = node
		}
	}
	return nodes
}

// cpuModel reads /proc/cpuinfo itself, since procfs leaves out the part numbers of Arm.
func cpuModel(cpuinfo string) string {
	fields := map[string]string{}
	for line := range strings.Lines(cpuinfo) {
		key, value, _ := strings.Cut(line, ":")
		key = strings.TrimSpace(key)
		fields[key] = cmp.Or(fields[key], strings.TrimSpace(value))
	}
	if fields["CPU part"] == "" {
		return cmp.Or(fields["model name"], fields["cpu"], fields["uarch"])
	}
	// Arm CPUs give numbers in place of a name.
	id := fields["CPU implementer"] + " " + fields["CPU part"]
	return cmp.Or(map[string]string{
		"0x41 0xd08": "Cortex-A72",
		"0x41 0xd0b": "Cortex-A76",
		"0x41 0xd0c": "Neoverse-N1",
		"0x41 0xd40": "Neoverse-V1",
		"0x41 0xd49": "Neoverse-N2",
		"0x41 0xd4f": "Neoverse-V2",
	}[id], id)
}

// readText returns a file's text, or "" if it cannot be read.
func readText(root, name string) string {
	data, _ := os.ReadFile(root + "/" + name)
	return strings.TrimSpace(string(data))
}

func readCPUList(root, name string) []int {
	cpus, _ := cpulist.Parse(readText(root, name))
	return cpus
}

// counter returns the number after the word that starts a line, or 0.
func counter(text, word string) int64 {
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) >= 2 && fields[0] == word {
			n, _ := strconv.ParseInt(fields[1], 10, 64)
			return n
		}
	}
	return 0
}
