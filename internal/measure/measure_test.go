package measure

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gcfarm/gcfarm/store/trial"
)

func TestEveryPercentileHasOneRank(t *testing.T) {
	for _, n := range []int{1, 2, 7, 60, 101, 149, 1000, 1400} {
		var all Accumulator
		values := make([]int64, n)
		for i := range values {
			values[i] = int64(i + 1) // small enough for a histogram to be exact
			all.Add(values[i])
		}
		exact, counted := NewDistribution(values), all.Distribution()
		want := []int64{int64(n+1) / 2, int64(9*n+9) / 10, int64(99*n+99) / 100, int64(999*n+999) / 1000}
		own, err := new(Accumulator).MergeAndRead(exact, []float64{50, 90, 99, 99.9})
		for _, got := range [][]int64{
			{*exact.P50NS, *exact.P90NS, *exact.P99NS, *exact.P999NS}, {*counted.P50NS, *counted.P90NS, *counted.P99NS, *counted.P999NS},
			{all.Percentile(50), all.Percentile(90), all.Percentile(99), all.Percentile(99.9)}, own,
		} {
			if err != nil || !slices.Equal(got, want) {
				t.Errorf("of 1 to %d: got %v, %v; want %v", n, got, err, want)
			}
		}
	}
}

func TestMMUKnownValues(t *testing.T) {
	pauses := []trial.Span{{StartNS: 16e6, DurationNS: 4e6}, {StartNS: 10e6, DurationNS: 4e6}}
	for ms, want := range map[int64]float64{4: 0, 5: 0.2, 6: 0.333, 8: 0.25, 10: 0.2, 20: 0.6, 100: 0.92} {
		if got := mmuAt(pauses, 100e6, ms*1e6); math.Abs(got-want) > 0.0005 {
			t.Errorf("window %d ms: got %.4f, want %v", ms, got, want)
		}
	}
	curve := MMU(pauses, 100e6)
	if !slices.Contains(curve, trial.MMUPoint{WindowNS: 20e6, Utilization: 0.6}) || curve[len(curve)-1] != (trial.MMUPoint{WindowNS: 100e6, Utilization: 0.92}) {
		t.Errorf("curve = %v", curve)
	}
}

func TestMMUEqualsBruteForce(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		wall := 1 + r.Int64N(60)
		window := 1 + r.Int64N(wall)
		paused := make([]bool, wall)
		var pauses []trial.Span
		for range r.IntN(7) {
			p := trial.Span{StartNS: r.Int64N(wall+6) - 3, DurationNS: r.Int64N(9)}
			pauses = append(pauses, p)
			for at := max(p.StartNS, 0); at < min(p.StartNS+p.DurationNS, wall); at++ {
				paused[at] = true
			}
		}
		least := window
		for from := range wall - window + 1 {
			free := window
			for _, p := range paused[from : from+window] {
				if p {
					free--
				}
			}
			least = min(least, free)
		}
		if got, want := mmuAt(pauses, wall, window), float64(least)/float64(window); got != want {
			t.Fatalf("%v in %d, window %d: got %v, want %v", pauses, wall, window, got, want)
		}
	}
}

func TestMeteredLatencies(t *testing.T) {
	want := []int64{10, 50, 30, 20, 10}
	if got := MeteredLatencies([]int64{0, 10, 60, 70, 80}, []int64{10, 50, 10, 10, 10}); !slices.Equal(got, want) {
		t.Errorf("in order: got %v, want %v", got, want)
	}
	if got := MeteredLatencies([]int64{70, 10, 80, 0, 60}, []int64{10, 50, 10, 10, 10}); !slices.Equal(got, want) {
		t.Errorf("out of order: got %v, want %v", got, want)
	}
	if got := MeteredLatencies([]int64{5}, []int64{7}); !slices.Equal(got, []int64{7}) {
		t.Errorf("one request: got %v", got)
	}
}

func TestDistribution(t *testing.T) {
	samples := make([]int64, 1000)
	for i := range samples {
		samples[i] = int64(1000-i) * 1e4
	}
	d := NewDistribution(samples)
	got := []int64{d.Count, *d.TotalNS, *d.P50NS, *d.P90NS, *d.P99NS, *d.P999NS, *d.MaxNS}
	if want := []int64{1000, 500500e4, 500e4, 900e4, 990e4, 999e4, 1000e4}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if empty := NewDistribution([]int64{}); *empty.TotalNS != 0 || empty.MaxNS != nil {
		t.Errorf("no samples gave %+v", empty)
	}
}

func TestMergeUsesHistogramsNotPercentiles(t *testing.T) {
	d, err := MergeDistributions(NewDistribution(slices.Repeat([]int64{1000}, 999)), nil, NewDistribution([]int64{7_777_777}))
	if err != nil {
		t.Fatal(err)
	}
	if d.Count != 1000 || *d.P99NS != 1000 || *d.MaxNS != 7_777_777 || *d.TotalNS != 999_000+7_777_777 {
		t.Errorf("count %d, p99 %d, max %d, total %d", d.Count, *d.P99NS, *d.MaxNS, *d.TotalNS)
	}
	for _, histogram := range []string{"", "nonsense"} {
		if _, err := MergeDistributions(&trial.Distribution{Count: 3, Histogram: histogram}); err == nil {
			t.Errorf("histogram %q was merged", histogram)
		}
	}
}

func TestThinKeepsTheExtremes(t *testing.T) {
	var line trial.Timeline
	for i := range int64(10_000) {
		line.Pauses = append(line.Pauses, trial.Span{StartNS: i * 100, DurationNS: 1})
		line.Occupancy = append(line.Occupancy, trial.Occupancy{AtNS: i * 100, Bytes: 50 + i%7})
	}
	line.Pauses[4321].DurationNS = 99
	line.Occupancy[1234].Bytes, line.Occupancy[1235].Bytes = 1000, 1
	Thin(&line, 100)
	if !line.Thinned || len(line.Pauses) != 100 || len(line.Occupancy) > 100 {
		t.Fatalf("thinned %v to %d pauses and %d samples", line.Thinned, len(line.Pauses), len(line.Occupancy))
	}
	if !slices.Contains(line.Pauses, trial.Span{StartNS: 432100, DurationNS: 99}) ||
		!slices.Contains(line.Occupancy, trial.Occupancy{AtNS: 123400, Bytes: 1000}) || !slices.Contains(line.Occupancy, trial.Occupancy{AtNS: 123500, Bytes: 1}) {
		t.Error("an extreme was dropped")
	}
}

// mmuAt is MMU for any one window.
func mmuAt(pauses []trial.Span, wallNS, windowNS int64) float64 {
	return utilization(disjoint(pauses, wallNS), wallNS, min(windowNS, wallNS))
}
