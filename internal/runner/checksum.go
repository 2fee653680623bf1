package runner

import (
	"fmt"
	"maps"
	"strconv"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/trial"
)

// knownChecksum returns the checksum of one thread, for the cases on which
// HotSpot, Mono and Go agree. changed holds the parameters off their defaults.
func knownChecksum(workload string, changed map[string]string) (uint64, bool) {
	for _, known := range []struct {
		workload string
		changed  map[string]string
		checksum uint64
	}{
		{"binary-trees", nil, 68332206},
		{"binary-trees", map[string]string{"depth": "12"}, 674478},
		{"gcbench", nil, 15714932},
		{"gcbench", map[string]string{"depth": "12"}, 954160},
		{"ring", nil, 254987712},
		{"ring", map[string]string{"window": "2000", "messages": "100000"}, 25484640},
		{"splay", nil, 13840195273770712346},
		{"splay", map[string]string{"size": "500", "steps": "5000"}, 14748108565146460737},
	} {
		if known.workload == workload && maps.Equal(known.changed, changed) {
			return known.checksum, true
		}
	}
	return 0, false
}

// checkKnownChecksum fails a trial that ended well with the wrong answer. It
// runs outside the trial process, so a broken build cannot vouch for itself.
func checkKnownChecksum(record *trial.Record) {
	workload, err := catalog.Builtin().Workload(record.Workload)
	if err != nil || record.Status != trial.OK {
		return
	}
	threads, changed := 1, map[string]string{}
	for name, value := range record.Params {
		param, err := workload.Param(name)
		switch {
		case name == "threads" && value == "cpus":
			threads = record.CPUs
		case name == "threads":
			threads, _ = strconv.Atoi(value)
		case err != nil || value != param.Default:
			changed[name] = value
		}
	}
	one, known := knownChecksum(record.Workload, changed)
	if want := strconv.FormatUint(one*uint64(threads), 10); known && record.Checksum != want {
		record.Status = trial.WrongChecksum
		record.Error = fmt.Sprintf("the checksum is %s, and is known to be %s", record.Checksum, want)
	}
}
