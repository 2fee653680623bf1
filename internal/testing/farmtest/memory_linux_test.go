package farmtest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/procfs"

	"github.com/gcfarm/gcfarm/store/trial"
)

// peakMiB is the most memory that the process has had resident.
func (p *Process) peakMiB() int {
	return int(Must(Must(procfs.NewProc(p.cmd.Process.Pid))(p.t).NewStatus())(p.t).VmHWM >> 20)
}

// staysUnder checks the peak of a process that has no race detector.
func (p *Process) staysUnder(mib int) {
	p.t.Helper()
	peak := p.peakMiB()
	if p.t.Logf("%s peaked at %d MiB", p.name, peak); peak > mib && !testing.Short() {
		p.t.Errorf("that is over %d MiB", mib)
	}
}

// tunings is one trial each of many settings of one collector, on some classes.
func tunings(cells, classes int) []trial.Record {
	random := rand.New(rand.NewPCG(1, 2))
	records := make([]trial.Record, cells)
	for i := range records {
		records[i] = trial.Record{
			Collector: "g1", Options: map[string]string{"n": strconv.Itoa(i / 2)}, Workload: "splay", Hardware: fmt.Sprint("class", i%classes),
			Status: trial.OK, WallNS: new(1e9 + random.Int64N(1e9)),
		}
	}
	return records
}

func loadHardwarePage(t *testing.T, cells, classes, mib int) {
	f := startFarm(t)
	id := Must(f.Client.Import(t.Context(), "many", tunings(cells, classes)))(t).ID
	abridged := "Rows 1–150 of"
	if classes == cells {
		abridged = "filter</a> to see them"
	}
	for range 5 {
		contains(t, string(Must(f.Client.Get(t.Context(), "/sweeps/"+id+"/hardware"))(t)), "Side by side", abridged)
	}
	f.Serve.staysUnder(mib)
}

func TestHardwarePageOfManyCollectorsStaysSmall(t *testing.T) { loadHardwarePage(t, 2000, 2, 150) }
func TestHardwarePageOfManyClassesStaysSmall(t *testing.T)    { loadHardwarePage(t, 2000, 2000, 150) }

func TestBadImportsAreRefusedCheaply(t *testing.T) {
	f := startFarm(t)
	record := func(more string) string { return `{"collector":"g1","status":"ok"` + more + `}` }
	one, long := `{"records":[`+record("")+`]`, strings.Repeat("n", 4<<20)
	for want, body := range map[string]string{
		"record 1: it names no collector": `{"records":[` + strings.Repeat("{},", 1<<20/3) + `{}]}`,
		"record 2: its wall_ns is neg":    `{"records":[` + record("") + "," + record(`,"wall_ns":-5`) + `]}`,
		"its pauses.max_ns is negative":   `{"records":[` + record(`,"pauses":{"count":1,"max_ns":-1}`) + `]}`,
		"its phase_ns is negative":        `{"records":[` + record(`,"phase_ns":{"mark":-1}`) + `]}`,
		"the name has 4194304 bytes":      one + `,"name":"` + long + `"}`,
		"a label has":                     one + `,"labels":{"a":"` + long[:2000] + `"}}`,
		"its workload has":                `{"records":[` + record(`,"workload":"`+long[:2000]+`"`) + `]}`,
		"over the limit of 4MiB":          `{"records":[` + record(`,"error":"`+long+long[:200_000]+`"`) + `]}`,
		"more follows it":                 one + `}{}`,
		"in place of [":                   `{"records":{}}`,
	} {
		_, err := f.Client.Do(t.Context(), http.MethodPost, "/api/v1/imports", "application/json", []byte(body))
		if refusal, ok := errors.AsType[*Refusal](err); !ok || refusal.Code/100 != 4 || !strings.Contains(refusal.Body, want) {
			t.Errorf("want %q, got %.200v", want, err)
		}
	}
	f.Serve.staysUnder(150)
}
