package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"html"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/dashboard"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/internal/testing/farmtest"
	tt "github.com/gcfarm/gcfarm/internal/testing/trialtest"
	"github.com/gcfarm/gcfarm/store/trial"
	"github.com/gcfarm/gcfarm/worker"
)

// asker puts one query about one sweep to the commands, the API and the pages.
type asker struct {
	*testing.T
	api *farmtest.API
	// earlier is the sweep that id is compared with, if any.
	id, earlier string
	// query has the flags' names and values.
	query url.Values
}

func TestEveryWayOfAskingGetsTheSameAnswer(t *testing.T) {
	t.Setenv("GCFARM_LOCK_DIR", t.TempDir())
	farm := farmtest.Embed(t, t.TempDir(), coordinator.Config{})
	server := httptest.NewServer(dashboard.New(farm.Coordinator, dashboard.Config{}))
	defer server.Close()
	api := &farmtest.API{URL: server.URL}

	store := func(zgc float64, more ...[]trial.Record) string {
		for class, factor := range map[string]float64{"small": 1, "big": 0.5} {
			on := tt.Hardware(class)
			more = append(more, tt.Cell("g1", tt.From(100*factor), on, tt.Detailed), tt.Cell("sgen", tt.From(130*factor), on),
				tt.Cell("zgc", tt.From(zgc*factor), on, tt.Option("goal", "5ms")), tt.Cell("zgc", tt.From(70*factor), on, tt.Option("goal", "9ms")))
		}
		return farmtest.Must(farm.Import(t.Context(), coordinator.Import{Records: slices.Concat(more...)}, ""))(t).ID
	}
	whole, slower := store(80), store(160)
	failed := store(80, tt.Cell("sgen", []float64{1}, tt.Failed(trial.Crashed)), tt.Cell("nogc", []float64{1}, tt.Failed(trial.OutOfMemory)))
	cut := store(80, tt.Cell("nogc", []float64{1}, tt.Failed(trial.Cancelled)))

	// Real trials finish on one class, and wait for ever on the other.
	farm.AddWorker(worker.Config{Name: "w", Hardware: "small"})
	const file = "{collectors: [semispace, marksweep], workloads: [{name: binary-trees, params: {depth: 8}}], heaps: 8MiB, hardware: [small, big], baseline: collector=semispace, warmup: 0, repeats: 6}"
	start := func() string {
		id := farmtest.Must(farm.Submit(t.Context(), []byte(file), ""))(t).ID
		farmtest.Eventually(t, "one class has finished", func() bool { return farmtest.Must(farm.Sweep(id))(t).Finished == 12 })
		return id
	}
	running, cancelled := start(), start()
	farmtest.Must(farm.Cancel(t.Context(), cancelled))(t)

	for _, c := range []struct {
		name, id, earlier, query string
		// rows is the size of the comparison, baselines included.
		rows int
		gate analysis.GateResult
	}{
		{"whole", whole, "", "baseline=collector=sgen", 8, analysis.Pass},
		{"another metric", whole, "", "baseline=collector=g1&metric=pause_total", 8, analysis.Regressed},
		{"a metric that briefs lack", whole, whole, "metric=metadata", 8, analysis.Pass},
		{"the filter hides the baseline", whole, "", "baseline=collector=g1&where=collector=sgen", 4, analysis.Regressed},
		{"an option hides the baseline", whole, "", "baseline=collector=g1&where=options.goal=5ms&where=hardware=SMALL", 2, analysis.Pass},
		{"the filter hides the earlier baseline", slower, whole, "baseline=collector=g1&where=options.goal=5ms", 2, analysis.Regressed},
		{"two sweeps", slower, whole, "", 8, analysis.Regressed},
		{"two sweeps, filtered", slower, whole, "where=collector=g1&where=hardware=small", 1, analysis.Pass},
		{"partly failed", failed, whole, "", 9, analysis.Regressed},
		{"partly failed, alone", failed, "", "baseline=collector=g1&where=hardware=small", 5, analysis.Regressed},
		{"the filter hides a cancelled trial", cut, whole, "where=collector=g1", 2, analysis.Undecided},
		{"the earlier sweep has a cancelled trial", whole, cut, "", 8, analysis.Undecided},
		{"running", running, "", "baseline=collector=semispace", 2, analysis.Undecided},
		{"running, with its own baseline", running, "", "", 2, analysis.Undecided},
		{"running, as the later sweep", running, running, "", 2, analysis.Undecided},
		{"cancelled", cancelled, cancelled, "where=hardware=small", 2, analysis.Undecided},
	} {
		t.Run(c.name, func(t *testing.T) {
			a := asker{t, api, c.id, c.earlier, farmtest.Must(url.ParseQuery(c.query))(t)}
			table := a.compare()
			if len(table.Rows) != c.rows {
				t.Errorf("%d rows, want %d", len(table.Rows), c.rows)
			}
			if warned := slices.ContainsFunc(table.Warnings, func(w analysis.Warning) bool { return w.Code == "unfinished" }); warned != (c.gate == analysis.Undecided) {
				t.Errorf("the warnings are %v", table.Warnings)
			}
			if d := a.gate(); d.Result != c.gate || !reflect.DeepEqual(d.Table, &table) {
				t.Errorf("the gate says %s, want %s on the table of compare: %s", d.Result, c.gate, d.Reason)
			}
			a.earlier, a.query = "", url.Values{"where": a.query["where"]}
			a.recommend()
			a.hardware()
			a.findings()
			a.history()
		})
	}

	t.Run("an export keeps the baseline, and that its sweep still ran", func(t *testing.T) {
		for _, lines := range []string{analyse(t, []string{"export", running, "--server", server.URL}, 0), asker{T: t, api: api}.get("/api/v1/sweeps/"+running+"/trials", nil)} {
			path := filepath.Join(t.TempDir(), "export.jsonl")
			farmtest.Check(t, os.WriteFile(path, []byte(lines), 0o600))
			analyse(t, []string{"gate", path, "--rule-out", "10000%", "--threshold", "10000%"}, exitUndecided, "is unfinished")
			analyse(t, []string{"status", path, "--json"}, 0, `"state":"running"`)
			analyse(t, []string{"compare", path}, 0, "against collector=semispace")
		}
	})

	t.Run("the gate's limits", func(t *testing.T) {
		query := url.Values{"threshold": {"200%"}, "rule-out": {"50%"}, "require": {"error_rate<1%"}}
		if d, status := fromBoth[analysis.Decision](asker{t, api, slower, whole, query}, "gate", "gate"); status != exitUndecided || d.RuleOut != 0.5 {
			t.Errorf("exit status %d: %s", status, d.Reason)
		}
	})

	t.Run("repeats needed", func(t *testing.T) {
		const sweep = "{collectors: [semispace, marksweep], workloads: splay, heaps: [2x, 3x, 4x, 5x, 6x], cpus: [1, 2, 3, 4], hardware: absent, repeats: %d}"
		for repeats, want := range map[int]string{5: "use at least 6", 6: ""} {
			file, path := fmt.Sprintf(sweep, repeats), filepath.Join(t.TempDir(), "sweep.yaml")
			farmtest.Check(t, os.WriteFile(path, []byte(file), 0o600))
			var log strings.Builder
			Main(t.Context(), []string{"submit", path, "--server", server.URL}, strings.NewReader(""), &log, &log)
			form := farmtest.Must(api.Do(t.Context(), "POST", "/new/preview", "application/x-www-form-urlencoded", []byte("file="+url.QueryEscape(file))))(t)
			for _, text := range []string{log.String(), string(form)} {
				if got := regexp.MustCompile(`use at least \d+`).FindString(text); got != want || !strings.Contains(text, "40 cells") {
					t.Errorf("with %d repeats, want %q in: %s", repeats, want, text)
				}
			}
		}
	})
}

// get returns what the server has at a path.
func (a asker) get(path string, query url.Values) string {
	a.Helper()
	return string(farmtest.Must(a.api.Get(a.Context(), path+"?"+query.Encode()))(a))
}

// fromAPI returns the answer of a route of the sweep.
func fromAPI[T any](a asker, route string) (answer T) {
	a.Helper()
	query := url.Values{"against": {a.earlier}}
	for name, values := range a.query {
		query[name] = values
	}
	farmtest.Check(a, json.Unmarshal([]byte(a.get("/api/v1/sweeps/"+a.id+"/"+route, query)), &answer))
	return answer
}

// fromBoth returns the answer of a command, which must be that of a route, and the command's exit status.
func fromBoth[T any](a asker, command, route string) (answer T, status int) {
	a.Helper()
	args := strings.Fields(command + " " + a.earlier + " " + a.id + " --json --server " + a.api.URL)
	for name, values := range a.query {
		for _, value := range values {
			args = append(args, "--"+name, value)
		}
	}
	var stdout, stderr strings.Builder
	status = Main(a.Context(), args, strings.NewReader(""), &stdout, &stderr)
	if err := json.Unmarshal([]byte(stdout.String()), &answer); err != nil {
		a.Fatalf("%v: %v: %s", args, err, &stderr)
	}
	if served := fromAPI[T](a, route); !reflect.DeepEqual(answer, served) {
		a.Errorf("%v prints\n%s\nbut the API has\n%s", args, &stdout, farmtest.Must(json.Marshal(served))(a))
	}
	return answer, status
}

// page returns a page for the query, whose filters go by the names of their axes.
func (a asker) page(path string, more url.Values) string {
	a.Helper()
	query := url.Values{"baseline": a.query["baseline"], "metric": a.query["metric"]}
	for name, values := range more {
		query[name] = values
	}
	for _, filter := range a.query["where"] {
		axis, value, _ := strings.Cut(filter, "=")
		query.Add(axis, value)
	}
	return a.get(path, query)
}

var (
	markup    = regexp.MustCompile(`<[^>]*>`)
	tableRows = regexp.MustCompile(`(?s)<tr.*?</tr>`)
)

// shows checks that the table rows in an element of a page are so many, and that each has its texts in order.
func (a asker) shows(page, id, end string, want [][]string) {
	a.Helper()
	_, part, _ := strings.Cut(page, `id="`+id+`"`)
	part, _, _ = strings.Cut(part, end)
	rows := tableRows.FindAllString(part, -1)
	if len(rows) != len(want) {
		a.Fatalf("#%s has %d rows, want %q", id, len(rows), want)
	}
	for i, row := range rows {
		text := strings.Join(strings.Fields(html.UnescapeString(markup.ReplaceAllString(row, " "))), " ")
		rest := text
		for _, part := range want[i] {
			var found bool
			if _, rest, found = strings.Cut(rest, part); !found {
				a.Errorf("row %d of #%s is %q, want %q", i, id, text, want[i])
				break
			}
		}
	}
}

func (a asker) comparisonPage() string {
	if a.earlier == "" {
		return a.page("/sweeps/"+a.id, nil)
	}
	return a.page("/compare", url.Values{"before": {a.earlier}, "after": {a.id}, "sort": {"trials"}})
}

func (a asker) compare() analysis.Table {
	table, _ := fromBoth[analysis.Table](a, "compare", "comparison")
	want := [][]string{nil}
	for _, m := range table.Metrics {
		want[0] = append(want[0], m.Title)
	}
	rows := slices.Clone(table.Rows)
	if a.earlier != "" { // unless it is sorted, that page has its regressions first
		slices.SortStableFunc(rows, func(x, y analysis.Row) int { return x.OK - y.OK })
	}
	for _, row := range rows {
		texts := []string{table.Metrics[0].Unit.FormatEstimate(row.Figures[0].Estimate), row.Verdict(0)}
		if change := row.Figures[0].Change; change != nil {
			texts = slices.Insert(texts, 1, change.String())
		}
		for i, f := range row.Figures[1:] {
			texts = append(texts, table.Metrics[i+1].Unit.FormatMedian(f.Estimate))
		}
		want = append(want, texts)
	}
	page := a.comparisonPage()
	a.shows(page, "comparison", "</table>", want)
	if explained := strings.Count(page, "<dt>"); explained != len(table.Metrics) || explained < 4 {
		a.Errorf("the page has %d metrics, and the command %v", explained, want[0])
	}
	if warned := strings.Contains(page, "<strong>unfinished"); warned != slices.ContainsFunc(table.Warnings, func(w analysis.Warning) bool { return w.Code == "unfinished" }) {
		a.Errorf("the page warns of an unfinished sweep: %t; the command has %v", warned, table.Warnings)
	}
	return table
}

func (a asker) gate() analysis.Decision {
	d, status := fromBoth[analysis.Decision](a, "gate", "gate")
	if want := map[analysis.GateResult]int{analysis.Regressed: exitFailed, analysis.Undecided: exitUndecided}[d.Result]; status != want {
		a.Errorf("%s exits %d", d.Result, status)
	}
	if a.earlier != "" {
		title := map[analysis.GateResult]string{analysis.Pass: "No regression", analysis.Regressed: "Regression", analysis.Undecided: "Undecided"}[d.Result]
		a.pageSays(a.comparisonPage(), status, "<strong>"+title+"</strong> "+d.Reason)
	}
	return d
}

// pageSays checks a page's text, and the exit status of the command that it prints.
func (a asker) pageSays(page string, status int, text string) {
	a.Helper()
	if page = html.UnescapeString(page); !strings.Contains(page, text) {
		a.Errorf("the page lacks %q", text)
	}
	line := regexp.MustCompile(`data-copy="gcfarm ([^"]*)`).FindStringSubmatch(page)[1]
	analyse(a.T, append(strings.Fields(strings.ReplaceAll(line, "'", "")), "--server", a.api.URL), status)
}

func (a asker) recommend() {
	a.query = url.Values{"where": a.query["where"], "require": {"rss<1GiB"}, "minimize": {"wall"}, "price": {"small:cpu=2,gib=0"}}
	r, status := fromBoth[analysis.Recommendation](a, "recommend", "recommendation")
	page := a.page("/sweeps/"+a.id+"/recommend", url.Values{"require": a.query["require"], "minimize": a.query["minimize"], "cpu.small": {"2"}, "gib.small": {"0"}})
	var want [][]string
	for _, pick := range slices.Concat(r.Overall, r.Picks) {
		if pick.Best != nil {
			want = append(want, []string{"Rank"})
			for _, choice := range append([]analysis.Choice{*pick.Best}, pick.RunnersUp...) {
				want = append(want, []string{choice.Label(trial.CollectorAxis), analysis.Nanoseconds.FormatEstimate(choice.Figures["wall"])})
			}
		}
	}
	a.shows(page, "picks", "</section>", want)
	a.pageSays(page, status, ">best<")
}

func (a asker) hardware() {
	a.query = url.Values{"where": a.query["where"], "baseline": {"hardware=small"}, "price": {"small:cpu=2,gib=0"}}
	table := fromAPI[analysis.HardwareTable](a, "hardware")
	want := [][]string{table.Classes}
	for _, row := range table.Rows {
		texts := []string{row.Config.Label(trial.CollectorAxis)}
		for _, e := range row.Entries {
			if texts = append(texts, table.Metric.Unit.FormatEstimate(e.Estimate)); e.Change != nil {
				texts = append(texts, e.Change.String(), e.Change.Words())
			}
		}
		want = append(want, texts)
	}
	a.query.Del("baseline")
	a.shows(a.page("/sweeps/"+a.id+"/hardware", url.Values{"class": {"small"}, "cpu.small": {"2"}}), "hardware", "</table>", want)
}

// findings are those of the whole sweep on a page, whatever its filters.
func (a asker) findings() {
	page := a.page("/sweeps/"+a.id, nil)
	a.query = nil
	var want, got []string
	for _, class := range fromAPI[[]analysis.Findings](a, "findings") {
		for _, w := range class.Workloads[0].Winners {
			if w.Best != nil {
				want = append(want, analysis.ID(w.Best.Cell))
			}
		}
	}
	for _, match := range regexp.MustCompile(`class="winner"><a href="[^"]*/cells/(\w+)`).FindAllStringSubmatch(page, -1) {
		got = append(got, match[1])
	}
	if len(want) == 0 || !slices.Equal(got, want) {
		a.Errorf("the page's winners are %v, and the API's %v", got, want)
	}
}

func (a asker) history() {
	records := farmtest.Collect(a, a.api.Trials(a.Context(), a.id))
	id := slices.MinFunc(records, func(x, y trial.Record) int { return cmp.Compare(len(x.Error), len(y.Error)) }).ID
	var history struct {
		Runs []struct {
			Sweep    string
			Estimate analysis.Estimate
		}
	}
	farmtest.Check(a, json.Unmarshal([]byte(a.get("/api/v1/trials/"+id+"/history", nil)), &history))
	want := [][]string{{"Median"}}
	for _, run := range slices.Backward(history.Runs) {
		want = append(want, []string{run.Sweep, analysis.Nanoseconds.FormatEstimate(run.Estimate)})
	}
	if len(history.Runs) < 2 {
		a.Errorf("the history is %+v", history)
	}
	a.shows(a.get("/trials/"+id+"/cell", nil), "history-scroll", "</table>", want)
}
