package dashboard

import (
	"html"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/coordinator"
	tt "github.com/gcfarm/gcfarm/internal/testing/trialtest"
	"github.com/gcfarm/gcfarm/store/trial"
)

// varied returns a sweep that gives every page something to show, with a name in
// every place that takes one. zgc leads on the class "small" and trails on the other.
func varied(name string) []trial.Record {
	named := func(r *trial.Record) {
		r.Worker, r.Machine = name, &trial.Machine{OS: "linux", Arch: "amd64", CPUModel: name}
		r.Warnings = []trial.Warning{{Code: name, Message: name}}
		r.Counters[name], r.PhaseNS[name] = 1, 1
	}
	var records []trial.Record
	for class, zgc := range map[string]float64{"small": 90, "x" + name: 150} {
		for _, workload := range []string{"splay", "x" + name} {
			for cpus := 1; cpus <= 2; cpus++ {
				for heap := 2; heap <= 3; heap++ {
					place := []tt.Change{tt.Hardware(class), tt.Workload(workload), tt.CPUs(cpus), tt.Heap(heap)}
					records = slices.Concat(records,
						tt.Cell("g1", tt.From(100), slices.Concat(place, []tt.Change{tt.Detailed, tt.Option("pause-goal", name), named})...),
						tt.Cell("zgc", tt.From(zgc), slices.Concat(place, []tt.Change{tt.Detailed})...),
						tt.Cell(name+"/", []float64{1}, slices.Concat(place, []tt.Change{tt.Failed(trial.Crashed), func(r *trial.Record) { r.Error = name }})...))
				}
			}
		}
	}
	return records
}

var hrefs = regexp.MustCompile(`href="(/[^"#]*)`)

// Every kind of link on every page is followed once.
func TestEveryLinkLeadsSomewhereAndNamesStayText(t *testing.T) {
	if testing.Short() {
		t.Skip("it draws many charts, one at a time")
	}
	t.Parallel()
	s := newSite(t, Config{})
	s.store("earlier", varied(tt.Hostile))
	s.store(tt.Hostile, varied(tt.Hostile))
	ids := regexp.MustCompile(`/[0-9a-f]{10}[0-9a-f-]*`)
	kind := func(link string) string {
		u, err := url.Parse(link)
		if err != nil {
			t.Fatal(err)
		}
		return ids.ReplaceAllString(u.Path, "/ID") + " " + u.Query().Get("chart") + u.Query().Get("format")
	}
	seen := map[string]bool{}
	for queue := []string{"/"}; len(queue) > 0; queue = queue[1:] {
		page := s.get(queue[0])
		if page.status == http.StatusFound {
			page = s.get(page.header.Get("Location"))
		}
		page.is(200)
		if contentType := page.header.Get("Content-Type"); !strings.Contains(contentType, "html") && !strings.Contains(contentType, "svg") {
			continue
		}
		if strings.Contains(page.body, "<script>") || strings.Contains(page.body, "ZgotmplZ") {
			t.Errorf("%s has markup from a name", page.what)
		}
		for _, match := range hrefs.FindAllStringSubmatch(page.body, -1) {
			if link := html.UnescapeString(match[1]); !seen[kind(link)] {
				seen[kind(link)], queue = true, append(queue, link)
			}
		}
	}
	for _, want := range []string{
		"/sweeps/ID mmu", "/sweeps/ID/charts/pareto.pdf ", "/sweeps/ID/hardware ", "/sweeps/ID/recommend ", "/sweeps/ID/cells/ID ",
		"/sweeps/ID/cells/ID/charts/history.svg ", "/trials/ID ", "/trials/ID/charts/timeline.pdf ", "/compare ", "/api/v1/sweeps/ID/trials csv",
	} {
		if !seen[want] {
			t.Errorf("no link leads to %q", want)
		}
	}
	s.get("/sweeps/latest").is(200, `<h1>=1+1 <script>alert("x")</script>`)
}

func TestSweepPage(t *testing.T) {
	t.Parallel()
	s := newSite(t, Config{})
	path := "/sweeps/" + s.store("a sweep", varied("5ms"))
	body := s.get(path).is(200, "On small", "Best for throughput", "Best for latency", "Best for memory", "crashed in 16 cells", "-9.76%", "Geometric mean").body
	if order := []int{strings.Index(body, "Best for"), strings.Index(body, "crashed in"), strings.Index(body, `id="comparison"`), strings.Index(body, `class="chart"`)}; !slices.IsSorted(order) {
		t.Errorf("findings, failures, table and charts are at %v", order)
	}
	one := path + "?hardware=small&workload=splay&cpus=1&heap=2x"
	collectors := func(query string) string {
		var names []string
		for _, match := range regexp.MustCompile(`ok trials? of splay, ([^ ,]+)`).FindAllStringSubmatch(s.get(one+query).is(200).body, -1) {
			names = append(names, match[1])
		}
		return strings.Join(names, " ")
	}
	for query, want := range map[string]string{
		"": "g1 zgc 5ms/", "&sort=wall": "zgc g1 5ms/", "&sort=-wall": "g1 zgc 5ms/", "&sort=change": "zgc g1 5ms/", "&sort=trials": "5ms/ g1 zgc",
		"&baseline=collector=zgc": "zgc g1 5ms/", "&collector=zgc": "zgc", "&collector=zgc&baseline=collector=g1": "g1 zgc",
	} {
		if got := collectors(query); got != want {
			t.Errorf("%s: the rows are %q, want %q", query, got, want)
		}
	}
	s.get(one+"&baseline=collector=zgc").is(200, "+10.8%", "worse")
	s.get(one+"&baseline=collector=gone").is(200, "The baseline in the address was not used")
	s.get(one+"&chart=speedup").is(200, "more than one CPU count")
	s.get(path+"?chart=metric&y=counters.young&x=cpus").is(200, "young against CPUs")
	s.get(path+"?workload=gone").is(200, "No cell matches", "Clear the filters")
	s.get(path+"?metric=wal").is(400, `did you mean "wall"`)
}

func TestOtherPagesOfASweep(t *testing.T) {
	if testing.Short() {
		t.Skip("it draws many charts, one at a time")
	}
	t.Parallel()
	s := newSite(t, Config{})
	slower := varied("5ms")
	for _, r := range slower {
		if r.Collector == "zgc" {
			*r.WallNS *= 2
		}
	}
	s.store("first run", varied("5ms"))
	id := s.store("second run", slower)
	first := decode[coordinator.SweepPage](s.get("/api/v1/sweeps")).Sweeps[1].ID
	s.get("/sweeps/"+first+"/hardware?cpu.small=2&cpu.x5ms=3&cpus=1").is(200, "leads on small, but", "significant", " a run, the least", "5ms · linux/amd64")
	s.get("/sweeps/"+first+"/hardware?cpu.small=much").is(200, `"cpu=much" is not`)
	s.get("/sweeps/"+first+"/recommend?require=wall%3C%3D96ms").is(200, "zgc, 2x, 1 CPU", "nothing meets wall<=96ms", "--require 'wall<=96ms'")
	s.get("/compare").is(200, "16 regressions in 48 cells", "+100.0%", "gcfarm gate "+first+" "+id)
	s.get("/compare?before="+id+"&after="+first+"&cpus=1").is(200, "No regression")
	cell := s.get("/trials/" + id + "-1-0/cell").is(302).header.Get("Location")
	s.get(cell).is(200, "first run", "second run", "Wall time over sweeps and builds", id+"-1-5")
	s.get("/trials/"+id+"-0-0").is(200, "Timeline", "Time by phase", "Metadata by kind", "cards", "Pins by type", "2 objects", "Retainers over time", "young")
}

// A sweep is read in brief, and whatever needs more has to ask for it.
func TestCountersAndCurvesReachEveryView(t *testing.T) {
	if testing.Short() {
		t.Skip("it draws many charts, one at a time")
	}
	t.Parallel()
	s := newSite(t, Config{})
	s.store("earlier", varied("5ms"))
	id := s.store("later", varied("5ms"))
	path := "/sweeps/" + id
	for page, want := range map[string]string{
		path:                                        `value="counters.young"`,
		path + "?metric=metadata":                   "3.00 MiB",
		path + "/hardware?metric=metadata":          "3.00 MiB",
		"/compare?metric=metadata":                  "3.00 MiB",
		path + "/recommend?require=metadata%3C1GiB": "3.00 MiB",
		path + "?chart=metric&y=metadata":           "Metadata: 3.00 MiB",
		path + "?chart=mmu":                         "MMU at 10.0 ms",
		path + "/charts/pauses.svg":                 "Pause p90 of all trials",
		s.get("/trials/" + id + "-0-0/cell").header.Get("Location"):  "3.00 MiB",
		"/api/v1" + path + "/comparison?metric=metadata":             `"median":3145728`,
		"/api/v1" + path + "/recommendation?require=metadata%3C1GiB": `"median":3145728`,
	} {
		s.get(page).is(200, want)
	}
}

func TestEmptyStatesSayWhatToDo(t *testing.T) {
	t.Parallel()
	s := newSite(t, Config{})
	s.get("/").is(200, "No sweeps yet", "gcfarm submit")
	s.get("/workers").is(200, "gcfarm worker", "Nothing is waiting")
	s.get("/compare").is(200, "This needs two sweeps")
	s.do("POST", "/api/v1/sweeps", tinySweep, asYAML).is(201)
	s.get("/sweeps/latest").is(200, "No trial has finished yet", "waiting for a worker", "data-live")
	s.get("/workers").is(200, "Waiting: no worker is connected")
	s.get("/sweeps/latest/hardware").is(200, "No trials here yet")
	s.get("/sweeps/latest/recommend").is(200, "No trials to choose from")
}

func TestTheFormPutsErrorsBesideTheirFields(t *testing.T) {
	t.Parallel()
	s := newSite(t, Config{})
	const chosen = "collectors=semispace&collectors=jvm/g1&workloads=splay&"
	for form, field := range map[string]string{
		chosen + "collectors=g1&collectors:g1:region-size=3MiB": "collectors:g1:region-size", chosen + "heaps=2x,512": "heaps", chosen + "cpus=none": "cpus", chosen + "timeout=10": "timeout",
		chosen + "repeats=8&precision=fine": "precision", chosen + "workloads:splay:size=-1": "workloads:splay:size",
		chosen + "collectors:jvm/g1:MaxGCPauseMillis=5,%22%5D%0Aname:+x": "collectors:jvm/g1:MaxGCPauseMillis", "file=collectors:+[nope]": "file",
	} {
		if p := decode[preview](s.do("POST", "/new/preview", form).is(200)); p.Field != field || p.Problem == "" {
			t.Errorf("%s: %+v, want a problem at %s", form, p, field)
		}
		if body := s.do("POST", "/new", form).is(422).body; !regexp.MustCompile(`id="problem-` + field + `" class="problem">[^<]`).MatchString(body) {
			t.Errorf("%s: no error beside %s", form, field)
		}
	}
	s.do("POST", "/new", "workloads=splay").is(422, `id="problem-collectors" class="problem">Choose`)
	s.do("POST", "/new", chosen+"count=1&heaps=2x,3x&workloads:splay:size=500,1000&repeats=3").is(200, "24 trials: 8 cells × 3 repeats", `value="500,1000"`)
	s.get("/api/v1/sweeps").is(200, `"sweeps":[]`)
}

func TestSubmitCancelRunAgainAndDelete(t *testing.T) {
	t.Parallel()
	s := newSite(t, Config{})
	submit := func(path string, form url.Values) string {
		return s.do("POST", path, form.Encode()).is(303).header.Get("Location")
	}
	confirmed := url.Values{"confirmed": {"1"}}
	name := `<b>"x": [#y]</b>`
	form := url.Values{"key": {"k"}, "name": {name}, "collectors": {"semispace"}, "workloads": {"splay"}}
	first := submit("/new", form)
	s.get(first).is(200, "<h1>"+html.EscapeString(name))
	pasted := submit("/new", url.Values{"key": {"k"}, "file": {tinySweep}})
	if submit("/new", form) != first || pasted == first {
		t.Error("one form must be one sweep, and a changed one another")
	}
	s.get(submit(pasted+"/cancel", confirmed)).is(200, "cancelled", "Run again")
	s.get("/").is(200, "0 of 2 trials")
	again := submit(pasted+"/again", url.Values{"key": {"other"}})
	s.get("/api/v1"+again+"/file").is(200, tinySweep)
	s.get("/new?from="+strings.TrimPrefix(pasted, "/sweeps/")).is(200, tinySweep, "2 trials")
	submit(pasted+"/delete", confirmed)
	s.get(pasted).is(404)
	s.get(again).is(200, "running")
}
