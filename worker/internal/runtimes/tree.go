package runtimes

import (
	"maps"
	"os"
	"slices"
	"syscall"

	"github.com/gcfarm/gcfarm/worker/internal/machine"
)

// member is one process of a program, as it was last seen.
type member struct {
	pid int
	// parent is nil for the root, and depth counts the members above it.
	parent *member
	depth  int
	// handle is nil once the process has ended. Unlike the number, it cannot come
	// to stand for another process.
	handle *os.Process
	identity
	cpu, peakRSS int64
	// own is the memory that it shares with no other process, and beside the most
	// that the others had of that while it ran.
	own, beside int64
	// hugePages is the most that it was seen to have, or nil if it was never asked.
	hugePages *int64
	// heapFile is the descriptor of ZGC's heap, as a path, once that is found.
	heapFile string
	// abandoned says that it still ran when the program had ended by itself.
	abandoned bool
}

// identity is how a process was started. It changes when the process calls exec.
type identity struct {
	argv, environ   []string
	executable, dir string
}

// tree follows a program's process and all that descend from it. It knows them
// from samples, so it may miss one that is gone in a moment.
type tree struct {
	root    *member
	members map[int]*member
	// heapInFile says that the heap is a file in memory, as ZGC's is.
	heapInFile bool
	// peakOwn is the most memory of their own that the members had at once.
	peakOwn int64
}

func newTree(pid int, heapInFile bool) *tree {
	t := &tree{members: map[int]*member{}, heapInFile: heapInFile}
	t.root = t.adopt(pid, nil)
	return t
}

func (t *tree) adopt(pid int, parent *member) *member {
	m := &member{pid: pid, parent: parent}
	if parent != nil {
		m.depth = parent.depth + 1
	}
	m.handle, _ = os.FindProcess(pid) // It never fails on Unix.
	t.members[pid] = m
	return m
}

// living returns the members that had not ended at the last sample, parents first.
func (t *tree) living() []*member {
	living := slices.DeleteFunc(slices.Collect(maps.Values(t.members)), func(m *member) bool { return m.handle == nil })
	slices.SortFunc(living, func(a, b *member) int { return a.depth - b.depth })
	return living
}

// sample reads the usage of every process, and finds the new ones.
func (t *tree) sample(at int64) moment {
	now := moment{at: at, each: map[int]int64{}}
	for queue := t.living(); len(queue) > 0; queue = queue[1:] {
		m := queue[0]
		cpu, ok := processCPU(m.pid)
		if !ok || m.handle.Signal(syscall.Signal(0)) != nil {
			_ = m.handle.Release()
			m.handle = nil
			continue
		}
		// A process that has ended is counted by the one that waited for it.
		m.cpu, now.cpu = cpu, now.cpu+cpu+reapedCPU(m.pid)
		now.hasCPU = now.hasCPU || m == t.root
		m.readIdentity()
		peak, own := m.resident(t.heapInFile)
		m.peakRSS, m.own = max(m.peakRSS, peak), own
		for _, pid := range childrenOf(m.pid) {
			if known := t.members[pid]; known == nil || known.handle == nil {
				queue = append(queue, t.adopt(pid, m))
			}
		}
	}
	for pid, m := range t.members {
		now.each[pid] = m.cpu
	}
	t.addUpMemory()
	return now
}

func (t *tree) addUpMemory() {
	// Until a child calls exec, what it seems to have is its parent's.
	apart := slices.DeleteFunc(t.living(), func(m *member) bool {
		return m.parent != nil && (m.argv == nil || slices.Equal(m.argv, m.parent.argv) && slices.Equal(m.environ, m.parent.environ))
	})
	var total int64
	for _, m := range apart {
		total += m.own
	}
	for _, m := range apart {
		m.beside = max(m.beside, total-m.own)
	}
	t.peakOwn = max(t.peakOwn, total)
}

// countHugePages is apart from sample because it costs far more.
func (t *tree) countHugePages() {
	for _, m := range t.living() {
		own, shared, ok := machine.HugePagesOf(m.pid)
		if t.heapInFile {
			// Those of its stacks and tables would hide that the heap has none.
			own, shared = 0, min(shared, allocatedBytes(m.heapFile))
		}
		if ok && (m.hugePages == nil || own+shared > *m.hugePages) {
			m.hugePages = new(own + shared)
		}
	}
}

// signalDescendants signals all but the root, and reports whether any still ran.
// Signal 0 only asks.
func (t *tree) signalDescendants(signal syscall.Signal) (ran bool) {
	for _, m := range t.living() {
		if m != t.root && isRunning(m.pid) && m.handle.Signal(signal) == nil {
			ran = true
		}
	}
	return ran
}

// work is what a program's processes did within a round.
type work struct {
	tree *tree
	*round
}

func (w work) cpuOf(pid int) int64 { return w.end.each[pid] - w.start.each[pid] }

// busiest returns the process that used the most CPU time.
func (w work) busiest() *member {
	most := w.tree.root
	for _, m := range w.tree.members {
		if w.cpuOf(m.pid) > w.cpuOf(most.pid) {
			most = m
		}
	}
	return most
}

// leastTellingCPU is the CPU time below which the shares of processes say nothing.
const leastTellingCPU = 100e6

// share returns a process's part of the CPU time of all, or 1 if that is unknown.
func (w work) share(m *member) float64 {
	total := w.end.cpu - w.start.cpu
	if total < leastTellingCPU || m.cpu == 0 {
		return 1
	}
	return min(float64(w.cpuOf(m.pid))/float64(total), 1)
}

// variable returns the value that a variable had for a process.
func (id identity) variable(name string) string { return lookup(id.environ, name) }

// allocatedBytes returns the memory that a file in memory takes, or 0 if there is none.
func allocatedBytes(path string) int64 {
	var stat syscall.Stat_t
	if syscall.Stat(path, &stat) != nil {
		return 0
	}
	return stat.Blocks * 512
}
