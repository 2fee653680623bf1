package export

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"golang.org/x/perf/benchfmt"

	tt "github.com/gcfarm/gcfarm/internal/testing/trialtest"
	"github.com/gcfarm/gcfarm/store/trial"
)

func from(records []trial.Record) Source {
	return func(yield func(trial.Record, error) bool) {
		for _, r := range records {
			if !yield(r, nil) {
				return
			}
		}
	}
}

func write(t *testing.T, name string, source Source) *bytes.Buffer {
	t.Helper()
	format, err := Lookup(name)
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	if err := format.Write(&out, source); err != nil {
		t.Fatal(err)
	}
	return &out
}

func readCSV(t *testing.T, in io.Reader) []map[string]string {
	t.Helper()
	lines, err := csv.NewReader(in).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	var rows []map[string]string
	for _, line := range lines[1:] {
		row := map[string]string{}
		for i, name := range lines[0] {
			row[name] = line[i]
		}
		rows = append(rows, row)
	}
	return rows
}

func TestCSVHasTheNamesOfJSON(t *testing.T) {
	rows := readCSV(t, write(t, "csv", from(slices.Concat(
		tt.Cell("nogc", []float64{1}, tt.Failed(trial.OutOfMemory)),
		tt.Cell("g1", []float64{210}, tt.Detailed, tt.Option("pause-goal", "5ms"), func(r *trial.Record) { r.CPUList, r.Errors = []int{2, 3}, new(int64(0)) }),
	))))
	for name, want := range map[string][2]string{
		"status": {"out-of-memory", "ok"}, "repeat": {"0", "0"}, "wall_ns": {"", "210000000"}, "errors": {"", "0"},
		"pauses.count": {"", "20"}, "pauses.max_ns": {"", "2000000"}, "options.pause-goal": {"", "5ms"}, "counters.young": {"", "20"},
		"runtime.name": {"gcengine", "gcengine"}, "cpu_list": {"", "[2,3]"}, "started_at": {"", ""}, "machine.cores": {"", ""},
	} {
		if got, ok := rows[0][name]; !ok || got != want[0] || rows[1][name] != want[1] {
			t.Errorf("%s: got %q and %q, want %q", name, got, rows[1][name], want)
		}
	}
}

func TestCSVRunsNoFormula(t *testing.T) {
	for name, want := range map[string]string{
		tt.Hostile: "'" + tt.Hostile, "+A1": "'+A1", "-A1": "'-A1", "@SUM(A1)": "'@SUM(A1)", "\t=A1": "'\t=A1", " =A1": "' =A1", "-5": "-5", "a=b,\"c\"": "a=b,\"c\"", //nolint:gocritic // the space is the case
	} {
		row := readCSV(t, write(t, "csv", from(tt.Cell("g1", []float64{1}, tt.Hardware(name), tt.Option("x", name)))))[0]
		if row["hardware"] != want || row["options.x"] != want {
			t.Errorf("%q became %q and %q", name, row["hardware"], row["options.x"])
		}
	}
}

func TestCSVOfARunningSweepDropsNoColumn(t *testing.T) {
	records := tt.Cell("g1", []float64{1})
	rows := readCSV(t, write(t, "csv", func(yield func(trial.Record, error) bool) {
		defer func() { records = append(records, tt.Cell("zgc", []float64{2}, tt.Option("late", "1"))...) }()
		from(records)(yield)
	}))
	if len(rows) != 1 || rows[0]["collector"] != "g1" {
		t.Errorf("rows: %v", rows)
	}
}

func TestBenchstatReadsBenchfmt(t *testing.T) {
	reader := benchfmt.NewReader(write(t, "benchfmt", from(slices.Concat(
		tt.Cell("jvm/g1", []float64{250}, tt.Workload("binary-trees"), tt.Option("GOGC", "a b")),
		tt.Cell("nogc", []float64{1}, tt.Failed(trial.OutOfMemory)),
		tt.Cell("g1", []float64{500}, tt.Hardware("big\nBenchmarkFake 1 1 ns/op"), tt.Build("new")),
	))), "export")
	var got []string
	for reader.Scan() {
		result, ok := reader.Result().(*benchfmt.Result)
		if !ok {
			t.Fatalf("read %v", reader.Result())
		}
		seconds, _ := result.Value("sec/op")
		got = append(got, strings.Join([]string{result.GetConfig("hardware"), result.Name.String(), map[float64]string{0.25: "¼", 0.5: "½"}[seconds]}, " "))
	}
	want := []string{
		"small GC/workload=binary-trees/collector=jvm_g1/GOGC=a_b/heap=2x/cpus=1 ¼",
		"big_BenchmarkFake_1_1_ns_op GC/workload=splay/collector=g1/build=new/heap=2x/cpus=1 ½",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestAFailedSourceIsAnError(t *testing.T) {
	broken := errors.New("the connection broke")
	for _, format := range Formats() {
		if err := format.Write(io.Discard, func(yield func(trial.Record, error) bool) { yield(trial.Record{}, broken) }); !errors.Is(err, broken) {
			t.Errorf("%s: %v", format.Name, err)
		}
	}
}
