package runtimes

import "github.com/gcfarm/gcfarm/gcengine"

// Workload is a portable workload: one that does the same work, and gives the
// same checksum, on the engine and on every runtime.
type Workload struct {
	Name        string
	Params      []gcengine.Option
	DefaultHeap int64
}

// Workloads lists the portable workloads.
func Workloads() []Workload {
	threads := gcengine.Option{
		Name: "threads", Kind: "int", Default: "1", Min: 1, Max: 1024, Choices: []string{"cpus"},
		Help: "independent copies to run at once; cpus means one for each CPU",
	}
	param := func(name, value string, lo, hi float64, help string) gcengine.Option {
		return gcengine.Option{Name: name, Kind: "int", Default: value, Min: lo, Max: hi, Help: help}
	}
	return []Workload{
		{"binary-trees", []gcengine.Option{param("depth", "18", 0, 30, "depth of the tree that is kept"), threads}, 128 * mib},
		{"gcbench", []gcengine.Option{param("depth", "16", 0, 28, "depth of the tree that is kept"), threads}, 128 * mib},
		{"ring", []gcengine.Option{
			param("window", "200000", 1, 1<<30, "messages kept"),
			param("messages", "1000000", 1, 1e8, "messages sent"),
			{Name: "size", Kind: "size", Default: "1KiB", Min: 1, Max: gib, Help: "size of a message"},
			threads,
		}, 640 * mib},
		{"splay", []gcengine.Option{
			param("size", "8000", 0, 1<<30, "entries in the tree"),
			param("steps", "100000", 0, 1e8, "requests"),
			param("depth", "5", 0, 24, "depth of an entry's payload"),
			param("seed", "1", 0, 0, "first state of the key generator"),
			threads,
		}, 256 * mib},
	}
}

func lookupWorkload(name string) (Workload, bool) {
	for _, w := range Workloads() {
		if w.Name == name {
			return w, true
		}
	}
	return Workload{}, false
}
