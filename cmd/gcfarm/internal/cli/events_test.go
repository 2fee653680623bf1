package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/store/trial"
)

// loggedEvent is a line of events --format json.
type loggedEvent struct {
	Number        int64
	Kind, Address string
}

func decodeLines[T any](t *testing.T, text string) (values []T) {
	t.Helper()
	for line := range strings.Lines(text) {
		var value T
		if err := json.Unmarshal([]byte(line), &value); err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		values = append(values, value)
	}
	return values
}

// writeEventLog logs a round in which the first object survives three collections
// and the others none.
func writeEventLog(t *testing.T, path string, objects int, options map[string]string) {
	t.Helper()
	h, err := gcengine.New(gcengine.Config{Collector: "semispace", HeapSize: 1 << 20, EventLog: path, Options: options})
	if err != nil {
		t.Fatal(err)
	}
	err = h.Run(func(m *gcengine.Mutator) error {
		node := m.Define(gcengine.TypeSpec{Name: "node\x1b[31m", Refs: 2})
		m.Push(m.New(node))
		for range 3 {
			for range objects {
				m.New(node)
			}
			m.Collect()
		}
		return nil
	})
	if err := cmp.Or(err, h.Close()); err != nil {
		t.Fatal(err)
	}
}

func TestEventsAndRetainersOfATrial(t *testing.T) {
	if testing.Short() {
		t.Skip("its time goes to the engine, which has its own tests for races")
	}
	ownCores(t)
	pprof, pprofErr := exec.CommandContext(t.Context(), "go", "tool", "-n", "pprof").Output()
	for _, c := range gcengine.Collectors() {
		t.Run(c.Name, func(t *testing.T) {
			log, profile := filepath.Join(t.TempDir(), "log"), filepath.Join(t.TempDir(), "profile")
			run := invoke(t, "", fmt.Sprintf("run --json --collector %s --workload leak --heap 32MiB --param requests=30000 --param sessions=100"+
				" --option stress=4MiB --option retainer-interval=2MiB --events %s --retainers %s", c.Name, log, profile)).exits(0)
			record := decodeLines[trial.Record](t, run.stdout)[0]

			type totals struct {
				Pauses int64
				Total  int64 `json:"pause_total_ns"`
			}
			got := decodeLines[totals](t, invoke(t, "", "events --summary --format json "+log).exits(0).stdout)
			if want := (totals{record.Pauses.Count, *record.Pauses.TotalNS}); len(got) != 2 || got[1] != want || (want.Pauses == 0) != (c.Name == "nogc") {
				t.Errorf("the log's rounds have the pauses %v, and the record %v", got, want)
			}
			checkTrace(t, invoke(t, "", "events --format perfetto "+log).exits(0).stdout, int(got[0].Pauses+got[1].Pauses))

			var leaked int64
			for i, census := range record.Retainers {
				if top := census.Sets[0]; !slices.Equal(top.Retainers, []string{"leak.Listeners"}) || top.Bytes <= leaked {
					t.Errorf("census %d is led by %+v, after %d bytes", i, top, leaked)
				}
				leaked = census.Sets[0].Bytes
			}
			if len(record.Retainers) < 5 {
				t.Errorf("the record has %d censuses", len(record.Retainers))
			}
			if errors.Is(pprofErr, exec.ErrNotFound) && os.Getenv("CI") == "" {
				t.Skip("go is not on the PATH, so go tool pprof cannot be run")
			}
			top, err := exec.CommandContext(t.Context(), strings.TrimSpace(string(pprof)), "-top", profile).CombinedOutput()
			if err != nil || !regexp.MustCompile(`cum%\n[^\n]*%  leak\.Listeners\n`).Match(top) {
				t.Errorf("go tool pprof -top: %v\n%s", errors.Join(pprofErr, err), top)
			}
		})
	}
}

// checkTrace checks what Perfetto needs: that tracks are named, and that the
// slices of each nest.
func checkTrace(t *testing.T, text string, leastPauses int) {
	t.Helper()
	type slice struct {
		Name, Cat, Ph string
		TS, Dur       float64
		Tid           int
	}
	var trace struct{ TraceEvents []slice }
	if err := json.Unmarshal([]byte(text), &trace); err != nil {
		t.Fatal(err)
	}
	events, nanoseconds := trace.TraceEvents, func(us float64) int64 { return int64(math.Round(us * 1000)) }
	slices.SortStableFunc(events, func(a, b slice) int { return cmp.Or(cmp.Compare(a.TS, b.TS), cmp.Compare(b.Dur, a.Dur)) })
	open, pauses := map[int][]int64{}, 0
	for _, e := range events {
		if e.Name == "thread_name" {
			open[e.Tid] = []int64{math.MaxInt64}
		}
		if e.Ph != "X" {
			continue
		}
		start, end := nanoseconds(e.TS), nanoseconds(e.TS)+nanoseconds(e.Dur)
		ends := slices.DeleteFunc(open[e.Tid], func(end int64) bool { return end <= start })
		if len(ends) == 0 || end > ends[len(ends)-1] {
			t.Fatalf("%+v has no track, or does not nest within %v", e, ends)
		}
		if open[e.Tid] = append(ends, end); e.Cat == "pause" {
			pauses++
		}
	}
	if pauses < leastPauses {
		t.Errorf("the trace has %d of %d pauses", pauses, leastPauses)
	}
}

func TestEventsFilters(t *testing.T) {
	log := filepath.Join(t.TempDir(), "log")
	writeEventLog(t, log, 2, map[string]string{"event-level": "object"})
	show := func(flags string) (events []loggedEvent, kinds string) {
		events = decodeLines[loggedEvent](t, invoke(t, "", "events --format json "+log+" "+flags).exits(0).stdout)
		for _, e := range events {
			kinds += e.Kind + " "
		}
		return events, kinds
	}
	allocations, _ := show("--kind allocate")
	first := allocations[0].Address
	for flags, want := range map[string]string{
		"--collection 2":                      "stop-requested stopped collection-start copy phase collection-end pause ",
		"--kind round,pause":                  "round pause pause pause ",
		"--follow " + first:                   "allocate copy copy copy ",
		"--round 2":                           "",
		"--address " + allocations[1].Address: "allocate allocate ",
		fmt.Sprintf("--follow %s@%d", allocations[1].Address, allocations[1].Number): "allocate ",
	} {
		if _, got := show(flags); got != want {
			t.Errorf("%s: got %q, want %q", flags, got, want)
		}
	}
	invoke(t, "", "events "+log+" --follow "+first).exits(0, "moves: 3").prints(`RECORD +ROUND`, `allocate "node\\x1b\[31m" `+first+`: 24 bytes`, `copy `+first+` -> 0x`)
	invoke(t, "", "events "+log+" --collection 9").exits(0, "no event meets")
	invoke(t, "", "events "+log+" --summary").exits(0).prints(`\n1 +semispace +1MiB +\d+ +3 +3 `)
}

func TestEventsOfACutLog(t *testing.T) {
	log := filepath.Join(t.TempDir(), "log")
	writeEventLog(t, log, 0, nil)
	data, err := os.ReadFile(log)
	if err != nil {
		t.Fatal(err)
	}
	whole := invoke(t, string(data), "events -").exits(0)
	var shown string
	for size := range data {
		cut := invoke(t, string(data[:size]), "events -").exits(0, "cut off")
		if !strings.HasPrefix(whole.stdout, cut.stdout) || len(cut.stdout) < len(shown) {
			t.Fatalf("cut at byte %d:\n%s", size, cut.stdout)
		}
		shown = cut.stdout
	}
	if shown != whole.stdout || whole.stderr != "" {
		t.Errorf("without its last byte the log shows\n%s\nand whole it has the notes %q", shown, whole.stderr)
	}
	checkTrace(t, invoke(t, string(data[:len(data)-20]), "events - --format perfetto").exits(0, "cut off").stdout, 2)
	checkTrace(t, invoke(t, "", "events - --format perfetto").exits(0, "cut off").stdout, 0)
	invoke(t, string(data[:len(data)-4])+"\x00\x00", "events -").exits(2, "damaged at byte").prints("thread-end")
}

func TestEventsOfARotatedLog(t *testing.T) {
	log, options := filepath.Join(t.TempDir(), "log"), map[string]string{"event-level": "object", "event-limit": "4KiB"}
	writeEventLog(t, log, 5000, options)
	stale, _ := filepath.Glob(log + ".*")
	writeEventLog(t, log, 1000, options)
	parts, _ := filepath.Glob(log + ".*")
	parts = slices.DeleteFunc(parts, func(name string) bool { return slices.Contains(stale, name) })
	if len(stale) != 2 || len(parts) != 2 {
		t.Fatalf("two runs left %v and %v", stale, parts)
	}

	joined := invoke(t, "", "events --format json "+log).exits(0, "was rotated").stdout
	if named := invoke(t, "", "events --format json "+parts[1]+" "+parts[0]).exits(0).stdout; named != joined || strings.Count(joined, `"kind":"round"`) != 1 {
		t.Error("the parts do not read as one log")
	}
	events := decodeLines[loggedEvent](t, joined)
	events = slices.DeleteFunc(events, func(e loggedEvent) bool { return e.Number == 0 })
	if first, last := events[0], events[len(events)-1]; last.Number-first.Number != int64(len(events)-1) || last.Kind != "thread-end" {
		t.Errorf("%d events lead from %+v to %+v", len(events), first, last)
	}
	invoke(t, "", "events "+parts[0]).exits(0, "goes on").prints(`- +1 .* round semispace`, `allocate "node`)
	invoke(t, "", "events "+parts[0]+" "+parts[0]).exits(2, "same part")
	invoke(t, "", "events "+parts[0]+" "+stale[0]).exits(2, "different runs")
}

func TestEventsRefusesBadInput(t *testing.T) {
	dir := t.TempDir()
	log := filepath.Join(dir, "log")
	writeEventLog(t, log, 0, nil)
	for arguments, want := range map[string]string{
		"":                                   "name an event log",
		"-":                                  "not an event log",
		log + "x":                            "no such file",
		dir:                                  "is a directory",
		log + " --format xml":                "text, json, perfetto",
		log + " --kind paws":                 `unknown kind "paws"`,
		log + " --round 0":                   "from 1",
		log + " --collection -1":             "from 1",
		log + " --address here":              "not an address",
		log + " --follow 0x10@x":             "number of a record",
		log + " --follow 0x10":               "event-level=object",
		log + " --summary --format perfetto": "text or json",
		log + " --summary --kind pause":      "summary",
	} {
		if o := invoke(t, "[0.004s][info][gc] Using G1\n", "events "+arguments).exits(2, want); o.stdout != "" {
			t.Errorf("%s printed %q", arguments, o.stdout)
		}
	}
}
