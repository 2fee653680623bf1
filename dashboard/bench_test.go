package dashboard

import (
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/report/export"
	"github.com/gcfarm/gcfarm/internal/testing/farmtest"
	tt "github.com/gcfarm/gcfarm/internal/testing/trialtest"
	"github.com/gcfarm/gcfarm/store/trial"
)

var benchData = flag.String("stores", "", "a folder in which the benchmarks keep their stores between runs; they need 2 GiB")

var benchStore = flag.Int("store-trials", 1_000_000, "the trials in the larger store of BenchmarkOpenSweep")

const benchTrials = 10_000

// realRecords runs one trial on each of the engine's collectors, so that the
// benchmarks read records of the real size and shape.
func realRecords(b *testing.B) []trial.Record {
	b.Helper()
	s := newSite(b, Config{})
	s.addWorkers("bench")
	file := "workloads: [{name: splay, params: {size: 2000, steps: 20000}}]\nheaps: [64MiB]\nrepeats: 1\ncollectors:\n"
	for _, c := range s.Catalog().Collectors {
		if catalog.KindOf(c.Name) == catalog.Engine && c.Name != "nogc" {
			file += "  - " + c.Name + "\n"
		}
	}
	records := s.Finish(farmtest.Must(s.Submit(b.Context(), []byte(file), ""))(b).ID)
	farmtest.AllHave(b, records, len(records), trial.OK)
	return records
}

// spread makes a sweep of ten repeats from copies of some records, with noise.
func spread(templates []trial.Record, trials int) []trial.Record {
	random := rand.New(rand.NewPCG(1, 1))
	records := make([]trial.Record, trials)
	for i := range records {
		cell := i % (trials / 10)
		r, place := templates[cell%len(templates)], cell/len(templates)
		tt.Heap(2 + place%5)(&r)
		r.HeapBytes, r.CPUs, r.Hardware = int64(2+place%5)<<25, 1+place/5%2, "class-"+strconv.Itoa(place/10%2)
		r.Params = map[string]string{"seed": strconv.Itoa(place / 20)}
		r.WallNS = new(int64(float64(*r.WallNS) * (1 + 0.02*random.NormFloat64())))
		r.MaxRSSBytes = new(*r.MaxRSSBytes + random.Int64N(256)<<12)
		records[i] = r
	}
	return records
}

// benchFarm returns a farm whose latest sweep has so many real-sized trials,
// behind other sweeps of small ones.
func benchFarm(b *testing.B, trials, others int) *farmtest.Embedded {
	b.Helper()
	dir := filepath.Join(*benchData, fmt.Sprintf("%d+%d", trials, others))
	if *benchData == "" {
		dir = filepath.Join(b.TempDir(), "data")
	}
	f := farmtest.Embed(b, dir, coordinator.Config{})
	// A kept store has some or all of its sweeps already.
	stored, err := f.Sweeps("", maxPageSize)
	if err != nil {
		b.Fatal(err)
	}
	for i := len(stored.Sweeps); i <= others/benchTrials; i++ {
		records := spread(tt.Cell("g1", []float64{100}), benchTrials)
		if i == others/benchTrials {
			records = spread(realRecords(b), trials)
		}
		if _, err := f.Import(b.Context(), coordinator.Import{Records: records}, ""); err != nil {
			b.Fatal(err)
		}
	}
	return f
}

// BenchmarkOpenSweep serves the page of a sweep of 10,000 trials from a
// dashboard that has not seen it, in turn from a store that holds nothing else
// and from one that holds a million trials.
func BenchmarkOpenSweep(b *testing.B) {
	farms := []*farmtest.Embedded{benchFarm(b, benchTrials, 0), benchFarm(b, benchTrials, *benchStore-benchTrials)}
	open := func(h http.Handler) float64 {
		runtime.GC()
		response, start := httptest.NewRecorder(), time.Now()
		h.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "http://localhost/sweeps/latest", nil))
		if response.Code != http.StatusOK {
			b.Fatal(response.Body)
		}
		return time.Since(start).Seconds() * 1000
	}
	var first, again [2][]float64
	for b.Loop() {
		for i, f := range farms {
			h := New(f.Coordinator, Config{})
			first[i], again[i] = append(first[i], open(h)), append(again[i], open(h))
		}
	}
	median := func(ms []float64) float64 { return slices.Sorted(slices.Values(ms))[len(ms)/2] }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(first[0]), "ms/open")
	b.ReportMetric(median(again[0]), "ms/reopen")
	b.ReportMetric(median(first[1]), "ms/open-in-large-store")
	b.ReportMetric(median(first[1])/median(first[0]), "ratio")
}

// BenchmarkExport reports the most live heap, of server and client together,
// while sweeps of two sizes are exported over HTTP.
func BenchmarkExport(b *testing.B) {
	for _, trials := range []int{benchTrials / 10, benchTrials} {
		for _, format := range export.Formats() {
			b.Run(fmt.Sprintf("%s/%d", format.Name, trials), func(b *testing.B) {
				server := httptest.NewServer(New(benchFarm(b, trials, 0).Coordinator, Config{}))
				defer server.Close()
				runtime.GC()
				var watcher heapWatcher
				for b.Loop() {
					response, err := server.Client().Get(server.URL + "/api/v1/sweeps/latest/trials?format=" + format.Name)
					if err != nil {
						b.Fatal(err)
					}
					size, err := io.Copy(&watcher, response.Body)
					if response.Body.Close(); err != nil || response.StatusCode != http.StatusOK {
						b.Fatal(response.Status, err)
					}
					b.SetBytes(size)
				}
				b.ReportMetric(float64(watcher.peak)/(1<<20), "live-MiB")
			})
		}
	}
}

// heapWatcher discards what it is given, and notes the live heap each time.
type heapWatcher struct{ peak uint64 }

func (w *heapWatcher) Write(p []byte) (int, error) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	w.peak = max(w.peak, live[0].Value.Uint64())
	return len(p), nil
}
