package gclog

import (
	"cmp"
	"fmt"
	"path/filepath"
)

// What a log was of, and where it ran, unless its user says.
const (
	UnknownWorkload = "imported"
	UnknownHardware = "unknown"
)

// Label gives runs their workload and hardware class, either of which may be empty
// for unknown. Runs of unknown programs must not pass for repeats of one cell, so
// each of several is then named after its file.
func Label(runs []Run, workload, hardware string) {
	uses, counted := map[string]int{}, map[string]int{}
	name := func(r Run) string { return quote([]byte(filepath.Base(r.Files[0]))) }
	for _, r := range runs {
		uses[name(r)]++
	}
	for i, r := range runs {
		record, file := &runs[i].Record, name(r)
		record.Workload, record.Hardware = cmp.Or(workload, UnknownWorkload), cmp.Or(hardware, UnknownHardware)
		if workload != "" || len(runs) == 1 {
			continue
		}
		if record.Workload += ":" + file; uses[file] > 1 {
			counted[file]++
			record.Workload += fmt.Sprintf("#%d", counted[file])
		}
	}
}
