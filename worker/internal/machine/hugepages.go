package machine

import "github.com/gcfarm/gcfarm/store/trial"

// NoHugePages is the warning of a trial that asked for huge pages and got none.
// setting is the file of the kernel's that governs its kind of heap.
func NoHugePages(setting string) trial.Warning {
	return trial.Warning{Code: "no-huge-pages", Message: "the trial asked for huge pages and got none, so it may be slower than one that did; " +
		"see /sys/kernel/mm/transparent_hugepage/" + setting}
}
