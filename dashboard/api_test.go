package dashboard

import (
	"bufio"
	"bytes"
	"encoding/json"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/internal/testing/farmtest"
	tt "github.com/gcfarm/gcfarm/internal/testing/trialtest"
	"github.com/gcfarm/gcfarm/store"
	"github.com/gcfarm/gcfarm/store/trial"
)

func TestASweepThroughTheAPI(t *testing.T) {
	s := newSite(t, Config{})
	s.get("/api/v1/sweeps").is(200, `"sweeps":[]`)
	s.get("/api/v1/workers").is(200, "[]")
	created := s.do("POST", "/api/v1/sweeps", tinySweep, asYAML).is(201, `"state":"running"`)
	id, path := decode[coordinator.SweepStatus](created).ID, created.header.Get("Location")
	s.get("/api/v1/queues").is(200, id)
	s.do("DELETE", path, "").is(409, "cancel")

	s.addWorkers("small")
	s.get("/api/v1/workers").is(200, `"name":"on-small"`, `"hardware":"small"`)
	s.Finish(id)
	for _, ref := range []string{id, id[:5], "latest"} {
		s.get("/api/v1/sweeps/"+ref).is(200, `"name":"tiny"`, `"state":"done"`, `"total":2`, `"finished":2`)
	}
	s.get(path+"/file").is(200, tinySweep)
	s.get(path+"/trials?format=csv").is(200, "wall_ns", "semispace")
	lines := slices.Collect(strings.Lines(s.get(path + "/trials").is(200).body))
	var record trial.Record
	if err := json.Unmarshal([]byte(lines[1]), &record); err != nil || len(lines) != 2 || record.Status != trial.OK {
		t.Fatalf("trials: %v: %q", err, lines)
	}
	s.get("/api/v1/trials/"+record.ID).is(200, lines[1])
	s.get("/trials/"+record.ID).is(200, "gcfarm run --collector semispace --workload binary-trees --param depth=8 --heap 8MiB --cpus 1 --warmup 1")
	s.get("/metrics").is(200, "gcfarm_")
	s.get("/readyz").is(200)
	s.do("DELETE", path, "").is(204)
	s.get(path).is(404, `"error"`)
	s.get("/sweeps/"+id).is(404, "<html")
}

func TestARepeatedSubmissionIsOneSweep(t *testing.T) {
	t.Parallel()
	s := newSite(t, Config{})
	submit := func(key string) string {
		return decode[coordinator.SweepStatus](s.do("POST", "/api/v1/sweeps", tinySweep, asYAML, "Idempotency-Key: "+key).is(201)).ID
	}
	if first, again, other := submit("a"), submit("a"), submit("b"); first != again || first == other {
		t.Errorf("the sweeps are %s, %s and %s", first, again, other)
	}
	page := decode[coordinator.SweepPage](s.get("/api/v1/sweeps?limit=1").is(200))
	if last := decode[coordinator.SweepPage](s.get("/api/v1/sweeps?limit=1&cursor=" + page.Next).is(200)); len(last.Sweeps) != 1 || last.Next != "" || last.Sweeps[0].ID == page.Sweeps[0].ID {
		t.Errorf("the pages are %+v and %+v", page, last)
	}
	s.do("POST", "/api/v1/sweeps/latest/cancel", "").is(200, `"state":"cancelled"`)
}

func TestBadRequestsNameTheirCause(t *testing.T) {
	t.Parallel()
	s := newSite(t, Config{})
	id := s.store("stored", tt.Cell("g1", tt.From(100)))
	for _, c := range []struct {
		method, path, body, header string
		status                     int
		cause                      string
	}{
		{"POST", "/sweeps", "collectors: [semispase]\nworkloads: [splay]", asYAML, 400, `1:14: unknown collector "semispase"; did you mean`},
		{"POST", "/sweeps", "", asYAML, 400, "empty"},
		{"POST", "/sweeps", tinySweep, "Content-Type: application/x-www-form-urlencoded", 415, "application/yaml"},
		{"POST", "/sweeps", strings.Repeat("#", 1<<20+1), asYAML, 413, "1MiB"},
		{"POST", "/imports", "{}\n", "Content-Type: application/jsonl", 400, "line 1"},
		{"POST", "/imports", "", "Content-Type: application/jsonl", 400, "records"},
		{"PUT", "/sweeps", "", asYAML, 405, "PUT"},
		{"GET", "/sweeps?limit=0", "", asYAML, 400, "limit"},
		{"GET", "/sweeps?cursor=x", "", asYAML, 400, "cursor"},
		{"GET", "/sweeps/zzz/trials", "", asYAML, 404, "zzz"},
		{"GET", "/sweeps/" + id + "/trials?format=xml", "", asYAML, 400, "jsonl, csv, benchfmt"},
		{"GET", "/sweeps/" + id + "/file", "", asYAML, 404, "imported"},
		{"GET", "/sweeps/" + id + "/comparison?metric=wal", "", asYAML, 400, `did you mean "wall"`},
		{"GET", "/trials/" + id + "-0-0/artifacts/none", "", asYAML, 404, "none"},
		{"GET", "/nowhere", "", asYAML, 404, "/api/v1/nowhere"},
	} {
		a := s.do(c.method, "/api/v1"+c.path, c.body, c.header).is(c.status)
		if got := decode[map[string]string](a)["error"]; !strings.Contains(got, c.cause) {
			t.Errorf("%s: %q does not say %q", a.what, got, c.cause)
		}
	}
}

func TestImportAndAnalysis(t *testing.T) {
	t.Parallel()
	s := newSite(t, Config{})
	var lines bytes.Buffer
	for _, r := range slices.Concat(tt.Cell("g1", tt.From(100)), tt.Cell("zgc", tt.From(90))) {
		if err := json.NewEncoder(&lines).Encode(r); err != nil {
			t.Fatal(err)
		}
	}
	path := s.do("POST", "/api/v1/imports?name=logs&label=host=a", lines.String(), "Content-Type: application/x-ndjson").
		is(201, `"name":"logs"`, `"host":"a"`, `"state":"done"`, `"total":12`).header.Get("Location")
	table := decode[analysis.Table](s.get(path + "/comparison?baseline=collector=zgc").is(200))
	if row := table.Rows[1]; row.Collector != "g1" || row.Figures[0].Change.Verdict != analysis.Worse {
		t.Errorf("the second row is %+v", row)
	}
	s.get(path+"/comparison?against=latest&where=collector=g1").is(200, `"comparisons":1`, `"no-difference"`)
	s.get(path+"/recommendation?require=wall%3C=96ms").is(200, `"best":{"collector":"zgc"`, `"qualified":1`)
}

func TestARefusedImportTellsAClientThatFirstSendsAll(t *testing.T) {
	t.Parallel()
	s := newSite(t, Config{})
	request := farmtest.Must(http.NewRequestWithContext(t.Context(), http.MethodPost, s.url+"/api/v1/imports", strings.NewReader(strings.Repeat("{}\n", 10<<20))))(t)
	request.Header.Set("Content-Type", "application/jsonl")
	conn := farmtest.Must(new(net.Dialer).DialContext(t.Context(), "tcp", request.Host))(t)
	defer conn.Close()
	farmtest.Check(t, request.Write(conn))
	response, err := http.ReadResponse(bufio.NewReader(conn), request)
	farmtest.Check(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusBadRequest {
		t.Errorf("the status is %s", response.Status)
	}
}

func TestABackupOpensAsAStore(t *testing.T) {
	t.Parallel()
	s := newSite(t, Config{})
	id := s.store("kept", tt.Cell("g1", tt.From(100)))
	backup := s.get("/api/v1/backup").is(http.StatusOK)
	if backup.header.Get("Content-Length") != strconv.Itoa(len(backup.body)) {
		t.Errorf("%d bytes, with the headers %v", len(backup.body), backup.header)
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, store.FileName), []byte(backup.body), 0o600); err != nil {
		t.Fatal(err)
	}
	restored := farmtest.Embed(t, dir, coordinator.Config{})
	if records, err := restored.Summaries(id); err != nil || len(records) != 6 {
		t.Errorf("%d trials, %v", len(records), err)
	}
}
