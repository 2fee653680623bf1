// Package measure derives a record's figures from raw samples, in the same way for
// every runtime, and cuts records down to what a reader needs.
package measure

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/gcfarm/gcfarm/store/trial"
)

// histogramDigits keeps every recorded duration to within 0.1%.
const histogramDigits = 3

// longestDuration is the most that a histogram from newHistogram can hold.
const longestDuration = int64(30 * 24 * time.Hour)

// newHistogram returns an empty histogram for durations in nanoseconds.
func newHistogram() *hdrhistogram.Histogram {
	return hdrhistogram.New(1, longestDuration, histogramDigits)
}

// rank returns the place, from 1, of a percentile among n sorted values: the first
// that at least that share of them does not exceed.
func rank(percentile float64, n int64) int64 {
	// Whole numbers, since 99.9% of 1,000 in floating point is a little over 999.
	const parts = 1_000_000
	share := int64(math.Round(percentile * parts / 100))
	return max(n/parts*share+(n%parts*share+parts-1)/parts, 1)
}

// valuesAt reads percentiles by rank. The histogram would round to the nearest
// place, so it is asked for the percentile of exactly that one.
func valuesAt(h *hdrhistogram.Histogram, percentiles ...float64) []int64 {
	n := max(h.TotalCount(), 1)
	exact := make([]float64, len(percentiles))
	for i, percentile := range percentiles {
		exact[i] = 100 * float64(rank(percentile, n)) / float64(n)
	}
	return h.ValueAtPercentilesSlice(exact)
}

// NewDistribution summarises durations in nanoseconds, with exact percentiles.
// No samples give a count and a total of 0 and nothing else. A
// negative sample counts as 0. The slice is left as it was.
func NewDistribution[D ~int64](samples []D) *trial.Distribution {
	if len(samples) == 0 {
		return &trial.Distribution{TotalNS: new(int64)}
	}
	sorted := make([]int64, len(samples))
	for i, s := range samples {
		sorted[i] = max(int64(s), 0)
	}
	slices.Sort(sorted)
	n := int64(len(sorted))
	h := hdrhistogram.New(1, max(sorted[n-1], 2), histogramDigits)
	var total int64
	for _, s := range sorted {
		total += s
		_ = h.RecordValue(s) // in range by construction
	}
	at := func(percentile float64) *int64 { return new(sorted[rank(percentile, n)-1]) }
	return &trial.Distribution{
		Count: n, TotalNS: &total,
		P50NS: at(50), P90NS: at(90), P99NS: at(99), P999NS: at(99.9), MaxNS: at(100),
		Histogram: encode(h),
	}
}

// SpanDistribution summarises the lengths of spans.
func SpanDistribution(spans []trial.Span) *trial.Distribution {
	lengths := make([]int64, len(spans))
	for i, s := range spans {
		lengths[i] = s.DurationNS
	}
	return NewDistribution(lengths)
}

// histogramDistribution summarises a histogram of nanoseconds, to its
// precision. A histogram does not know its total, which is therefore absent
// unless the histogram is empty.
func histogramDistribution(h *hdrhistogram.Histogram) *trial.Distribution {
	if h.TotalCount() == 0 {
		return &trial.Distribution{TotalNS: new(int64)}
	}
	at := valuesAt(h, 50, 90, 99, 99.9)
	return &trial.Distribution{
		Count: h.TotalCount(),
		P50NS: &at[0], P90NS: &at[1], P99NS: &at[2], P999NS: &at[3], MaxNS: new(h.Max()),
		Histogram: encode(h),
	}
}

func encode(h *hdrhistogram.Histogram) string {
	text, err := h.Encode(hdrhistogram.V2CompressedEncodingCookieBase)
	if err != nil {
		// Encoding writes to memory, and fails only for an unknown version.
		panic(fmt.Sprintf("encoding a histogram: %v", err))
	}
	return string(text)
}

// Accumulator summarises any number of durations in constant memory. Count,
// total and maximum are exact; percentiles are within 0.1%. The zero value is
// empty and ready.
type Accumulator struct {
	histogram    *hdrhistogram.Histogram
	total, max   int64
	totalUnknown bool
}

// Add records one duration in nanoseconds.
func (a *Accumulator) Add(ns int64) {
	if a.histogram == nil {
		a.histogram = newHistogram()
	}
	ns = max(ns, 0)
	_ = a.histogram.RecordValue(min(ns, longestDuration)) // in range by construction
	a.total += ns
	a.max = max(a.max, ns)
}

// Merge adds every duration of d. It fails if d has durations but no readable
// histogram, since percentiles cannot be merged from percentiles.
func (a *Accumulator) Merge(d *trial.Distribution) error {
	_, err := a.MergeAndRead(d, nil)
	return err
}

// MergeAndRead is Merge, and also returns d's own durations at the percentiles,
// if it has any, from one decoding of its histogram.
func (a *Accumulator) MergeAndRead(d *trial.Distribution, percentiles []float64) ([]int64, error) {
	if d == nil || d.Count == 0 {
		return nil, nil
	}
	if d.Histogram == "" {
		return nil, fmt.Errorf("a distribution of %d durations has no histogram", d.Count)
	}
	h, err := hdrhistogram.Decode([]byte(d.Histogram))
	if err != nil {
		return nil, fmt.Errorf("reading a histogram: %w", err)
	}
	if a.histogram == nil {
		a.histogram = newHistogram()
	}
	if dropped := a.histogram.Merge(h); dropped > 0 {
		return nil, fmt.Errorf("%d durations are longer than %v", dropped, time.Duration(longestDuration))
	}
	if d.TotalNS != nil {
		a.total += *d.TotalNS
	} else {
		a.totalUnknown = true
	}
	longest := d.MaxNS
	if longest == nil {
		longest = new(h.Max())
	}
	a.max = max(a.max, *longest)
	own := valuesAt(h, percentiles...)
	for i := range own {
		own[i] = min(own[i], *longest)
	}
	return own, nil
}

// Count returns how many durations there are.
func (a *Accumulator) Count() int64 {
	if a.histogram == nil {
		return 0
	}
	return a.histogram.TotalCount()
}

// Percentile returns the duration at a percentile from 0 to 100, or 0 if there
// are none.
func (a *Accumulator) Percentile(p float64) int64 {
	if a.histogram == nil {
		return 0
	}
	return min(valuesAt(a.histogram, p)[0], a.max)
}

// Distribution returns the summary of what has been added.
func (a *Accumulator) Distribution() *trial.Distribution {
	if a.Count() == 0 {
		return &trial.Distribution{TotalNS: new(int64)}
	}
	d := histogramDistribution(a.histogram)
	// A bucket's upper edge can lie above the exact maximum.
	for _, p := range []*int64{d.P50NS, d.P90NS, d.P99NS, d.P999NS} {
		*p = min(*p, a.max)
	}
	d.MaxNS = new(a.max)
	if !a.totalUnknown {
		d.TotalNS = new(a.total)
	}
	return d
}

// MergeDistributions returns the distribution of all the parts' durations,
// from their histograms. Nil parts are skipped.
func MergeDistributions(parts ...*trial.Distribution) (*trial.Distribution, error) {
	var all Accumulator
	for _, part := range parts {
		if err := all.Merge(part); err != nil {
			return nil, err
		}
	}
	return all.Distribution(), nil
}
