package analysis

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/combin"
	"gonum.org/v1/gonum/stat/distuv"
)

const (
	// trimmedShare of the values is set aside at each end of a sample, so that a
	// disturbed trial moves neither the estimate nor its interval.
	trimmedShare = 0.2
	// winsorizedNormal is what winsorizing that share leaves of a normal variance.
	winsorizedNormal = 0.4121
	// driftShare of each side's variance is added between trials that did not take
	// turns on one machine.
	driftShare = 0.4
)

// trimmed summarises a sample by its middle.
type trimmed struct {
	mean float64
	// noise is the variance of the mean, and spread that of one value.
	noise, spread float64
	// freedom is 0 for a lone value, which has no variance.
	freedom float64
}

// trim returns the trimmed mean, with a variance from the winsorized sample.
func trim(values []float64) trimmed {
	sorted := slices.Sorted(slices.Values(values))
	n := len(sorted)
	cut := int(trimmedShare * float64(n))
	middle := sorted[cut : n-cut]
	least, most := middle[0], middle[len(middle)-1]
	t := trimmed{mean: least, freedom: float64(len(middle) - 1)}
	if most-least <= 1e-12*math.Abs(most) {
		return t
	}
	t.mean = stat.Mean(middle, nil)
	for i, v := range sorted {
		sorted[i] = min(max(v, least), most)
	}
	t.spread = stat.Variance(sorted, nil)
	if t.noise = t.spread / float64(n); cut > 0 {
		// Yuen divides by freedom × (freedom + 1), which at ten values gives a 95%
		// interval that holds only 93 times in 100.
		t.noise, t.spread = t.spread*float64(n-1)/(t.freedom*t.freedom), t.spread/winsorizedNormal
	}
	return t
}

// A shift is how far one sample lies above another: in logarithms, or, if some
// value is 0 and so has none, in the metric's own unit.
type shift struct {
	centre, low, high float64
	// p is the two-sided chance of such a shift between like samples.
	p float64
	// n is the number of pairs, or the size of the smaller sample.
	n int
	// bounded says that the samples are large enough for low and high.
	bounded bool

	// noise is the variance that more repeats shrink, and drift the one that stays.
	noise, drift float64
	// tail is the chance that the interval leaves on each side.
	tail float64
	// level is the baseline's trimmed mean, unless the shift is in logarithms.
	level       float64
	logarithmic bool
}

// newShift compares two samples, neither of them empty. Paired samples have one
// value for each repeat. The error rate is shared evenly among the looks that a
// sweep may take at its trials, so that it holds whenever the sweep stops.
func newShift(base, sample []float64, paired bool, looks int) shift {
	s := shift{n: min(len(base), len(sample)), p: 1, tail: (1 - Confidence) / 2 / float64(looks)}
	if s.logarithmic = min(slices.Min(base), slices.Min(sample)) > 0; s.logarithmic {
		base, sample = logarithms(base), logarithms(sample)
	} else {
		s.level = math.Abs(trim(base).mean)
	}
	var freedom float64
	var differences []float64
	if paired {
		for i := range base {
			differences = append(differences, sample[i]-base[i])
		}
		d := trim(differences)
		s.centre, s.noise, freedom = d.mean, d.noise, d.freedom
	} else {
		// Yuen's test, with Satterthwaite's degrees of freedom.
		a, b := trim(base), trim(sample)
		s.centre, s.noise, s.drift = b.mean-a.mean, a.noise+b.noise, driftShare*(a.spread+b.spread)
		u, v := a.noise+driftShare*a.spread, b.noise+driftShare*b.spread
		freedom = (u + v) * (u + v) / (u*u/a.freedom + v*v/b.freedom)
	}
	switch deviation := math.Sqrt(s.noise + s.drift); {
	case s.n < 2:
	case deviation > 0:
		t := distuv.StudentsT{Sigma: 1, Nu: freedom}
		reach := -t.Quantile(s.tail) * deviation
		s.low, s.high, s.bounded, s.p = s.centre-reach, s.centre+reach, true, 2*t.CDF(-math.Abs(s.centre)/deviation)
	default:
		s.countTies(base, sample, differences)
	}
	s.p = min(s.p*float64(looks), 1)
	return s
}

// countTies serves samples whose middle has no spread, as with counts. A t test
// would be certain after two trials, so this goes by order alone.
func (s *shift) countTies(base, sample, differences []float64) {
	var up, down float64
	if differences == nil {
		a, b := Median(base), Median(sample)
		s.low, s.high = b.Low-a.High, b.High-a.Low
		// Each side's share of a sign test against the middle of the gap.
		between := trim(base).mean + s.centre/2
		for _, v := range base {
			differences = append(differences, between-v)
		}
		for _, v := range sample {
			differences = append(differences, v-between)
		}
	} else {
		e := Median(differences)
		s.low, s.high = e.Low, e.High
	}
	s.bounded = s.n >= MinForInterval
	for _, d := range differences {
		if d > 0 {
			up++
		} else if d < 0 {
			down++
		}
	}
	switch {
	case s.centre == 0:
	case slices.Max(base) < slices.Min(sample) || slices.Max(sample) < slices.Min(base):
		s.p = 2 / combin.GeneralizedBinomial(float64(len(base)+len(sample)), float64(len(base)))
	default:
		s.p = 2 * distuv.Binomial{N: up + down, P: 0.5}.CDF(min(up, down))
	}
}

func logarithms(values []float64) []float64 {
	logs := make([]float64, len(values))
	for i, v := range values {
		logs[i] = math.Log(v)
	}
	return logs
}

// relative turns a place on the shift's scale into a relative change. A change
// from 0 is infinite.
func (s shift) relative(at float64) float64 {
	switch {
	case s.logarithmic:
		return math.Expm1(at)
	case at == 0:
		return 0
	case s.level == 0:
		return math.Inf(int(math.Copysign(1, at)))
	}
	return max(at/s.level, -1)
}

// absolute is the inverse of relative.
func (s shift) absolute(change float64) float64 {
	if s.logarithmic {
		return math.Log1p(max(change, -0.999))
	}
	return change * s.level
}

// repeatsFor estimates the repeats with which the interval reaches no further
// than room from its centre. It returns 0 if no sweep could have enough.
func (s shift) repeatsFor(room float64) int {
	const most = 100_000
	for n := max(s.n+1, MinForInterval); n <= most; n += 1 + n/10 {
		t := distuv.StudentsT{Sigma: 1, Nu: (1 - 2*trimmedShare) * float64(n)}
		if -t.Quantile(s.tail)*math.Sqrt(s.noise*float64(s.n)/float64(n)+s.drift) <= room {
			return n
		}
	}
	return 0
}
