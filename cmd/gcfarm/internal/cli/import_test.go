package cli

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/internal/report/export"
	"github.com/gcfarm/gcfarm/store/trial"
)

const gcLogs = "../../../../internal/gclog/testdata/"

func runImport(t *testing.T, stdin []byte, args ...string) (status int, stdout, stderr string) {
	t.Helper()
	var out, errs strings.Builder
	status = Main(t.Context(), append([]string{"import"}, args...), bytes.NewReader(stdin), &out, &errs)
	return status, out.String(), errs.String()
}

func recordsIn(t *testing.T, lines string) []trial.Record {
	t.Helper()
	var records []trial.Record
	for record, err := range export.ReadLines(strings.NewReader(lines)) {
		if err != nil {
			t.Fatal(err)
		}
		records = append(records, record)
	}
	return records
}

func TestImportPrintsOneRecord(t *testing.T) {
	log, err := os.ReadFile(gcLogs + "jdk25-z.log.gz")
	if err != nil {
		t.Fatal(err)
	}
	status, stdout, stderr := runImport(t, log, "-", "--json", "--workload", "shop")
	records := recordsIn(t, stdout)
	if status != 0 || len(records) != 1 {
		t.Fatalf("status %d, %d records: %s", status, len(records), stderr)
	}
	if r := records[0]; r.Collector != "jvm/zgc" || r.Workload != "shop" || r.Pauses.Count != 92 || r.CPUNS != nil {
		t.Errorf("record = %+v", r)
	}
	if _, stdout, _ = runImport(t, log, "-"); !strings.Contains(stdout, "92, in all 1.08 ms") {
		t.Errorf("the summary lacks the pauses:\n%s", stdout)
	}
}

func TestImportEachMakesRepeatsOnlyOfANamedProgram(t *testing.T) {
	args := []string{"--each", "--json", gcLogs + "jdk17-g1.log.gz", gcLogs + "jdk17-z.log.gz", gcLogs + "jdk21-g1.log.gz"}
	status, stdout, stderr := runImport(t, nil, append(args, "--workload", "shop")...)
	if records := recordsIn(t, stdout); status != 0 || len(records) != 3 || records[1].Repeat != 0 || records[2].Repeat != 1 {
		t.Errorf("status %d, %d records: %s", status, len(records), stderr)
	}
	_, stdout, _ = runImport(t, nil, args...)
	if records := recordsIn(t, stdout); records[2].Repeat != 0 || records[2].Workload != "imported:jdk21-g1.log.gz" {
		t.Errorf("a log of an unknown program is repeat %d of %s", records[2].Repeat, records[2].Workload)
	}
}

func TestImportPrintsFindingsFirst(t *testing.T) {
	status, stdout, _ := runImport(t, nil, gcLogs+"awkward/6-real-oom.log.gz")
	if status != 0 || !strings.HasPrefix(stdout, "out-of-memory, from ") || !strings.Contains(stdout, "Java heap space") || !strings.Contains(stdout, "Remedy: ") {
		t.Errorf("status %d:\n%s", status, stdout)
	}
}

func runCommandLine(t *testing.T, args ...string) (status int, output string) {
	t.Helper()
	var out strings.Builder
	status = Main(t.Context(), args, strings.NewReader(""), &out, &out)
	return status, out.String()
}

func TestLogsNeedNoServer(t *testing.T) {
	// The second has another collector and heap, and no count of CPUs.
	first, second := gcLogs+"jdk17-parallel.log.gz", gcLogs+"awkward/8-jdk8-g1-details.log.gz"
	if status, out := runCommandLine(t, "compare", first, second, "--json"); status != 0 || !strings.Contains(out, `"change":`) {
		t.Errorf("compare: status %d: %s", status, out)
	}
	if status, out := runCommandLine(t, "recommend", second, "--require", "pause_max<1s"); status != 0 || !strings.Contains(out, "jvm/g1") {
		t.Errorf("recommend: status %d: %s", status, out)
	}
	path := filepath.Join(t.TempDir(), "gc.svg")
	status, out := runCommandLine(t, "chart", second, "--kind", "timeline", "-o", path)
	if svg, _ := os.ReadFile(path); status != 0 || !bytes.Contains(svg, []byte("Heap after collection")) || !bytes.Contains(svg, []byte("Time in the log")) {
		t.Errorf("chart: status %d: %s", status, out)
	}
	if status, out := runCommandLine(t, "chart", gcLogs+"mono.log.gz", "--kind", "timeline", "-o", path); status == 0 || !strings.Contains(out, "no times") {
		t.Errorf("a chart of a log with no clock: status %d: %s", status, out)
	}
}

func TestALogIsTheSameSweepHoweverItArrives(t *testing.T) {
	// It is longer than any buffer, so that a second reading of a pipe would find its end.
	var log, shipped string
	for i := range 1500 {
		line := fmt.Sprintf("[%d.500s][info][gc] GC(%d) Pause Young (Normal) (G1 Evacuation Pause) 40M->10M(64M) 2.000ms", i+1, i)
		log, shipped = log+line+"\n", shipped+fmt.Sprintf(`{"status":"info","message":%q}`+"\n", line)
	}
	saved := func(text string) string {
		path := filepath.Join(t.TempDir(), "gc.log")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	pipe, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer pipe.Close()
	go func() { _, _ = writer.WriteString(log); writer.Close() }()
	for name, arg := range map[string]string{
		"a file": saved(log), "JSON with a status": saved(shipped), "standard input": "-", "a pipe": fmt.Sprint("/dev/fd/", pipe.Fd()),
	} {
		t.Run(name, func(t *testing.T) { invoke(t, log, "export "+arg).exits(0).prints(`"collections":1500,`) })
	}
	invoke(t, "", "compare "+saved("PK\x03\x04")).exits(exitUsage, "not a trial record", "unpack it first")
}

func TestImportRefusesBadInput(t *testing.T) {
	for want, args := range map[string][]string{
		"name a GC log":         {},
		"use --suggest -o":      {gcLogs + "go.log.gz", "--suggest", "sweep.yaml"},
		"cannot go with --each": {gcLogs + "go.log.gz", "--suggest", "--each"},
		"is empty":              {"-"},
		"is a folder":           {gcLogs},
		"no such file":          {gcLogs + "missing.log"},
		"add --each":            {gcLogs + "jdk17-g1.log.gz", gcLogs + "jdk21-g1.log.gz"},
	} {
		if status, stdout, stderr := runImport(t, nil, args...); status != exitUsage || stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("%v: status %d, error %q, want %q", args, status, stderr, want)
		}
	}
}
