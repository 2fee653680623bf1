package tune

import (
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"github.com/gcfarm/gcfarm/internal/report/analysis"
)

// A term is something that trials can have in common, such as a collector, a value
// of an option or a round. size is how large its effect is expected to be, as a
// logarithm.
type term struct {
	name string
	size float64
}

// terms describes a configuration. Near values share a term, so that each trial
// also says something of its neighbours. The first term is the cell's alone.
func (c config) terms() []term {
	own := c.collector + " "
	terms := []term{{c.key(), 0.025}, {own, 0.25}, {"cpus " + strconv.Itoa(int(c.cpus)), 0.2}, {own + strconv.Itoa(int(c.cpus)), 0.08}}
	near := func(name string, at, size float64) {
		terms = append(terms, term{name + " from " + strconv.Itoa(int(at)), size}, term{name + " around " + strconv.Itoa(int(at+0.5)), size})
	}
	heap := math.Log2(float64(c.heap))
	near("heap", heap, 0.06)
	near("much heap", heap/2, 0.06)
	near(own+"heap", heap, 0.04)
	for _, name := range c.names() {
		value := c.options[name]
		terms = append(terms, term{name + "=" + value, 0.04}, term{own + name + "=" + value, 0.04})
		if n, ok := analysis.Quantity(value); ok && n >= 1 {
			near(own+name, math.Log2(n)/2, 0.025)
		}
	}
	return terms
}

// A sample is one trial's figure as a logarithm, of which less is better.
type sample struct {
	of    *candidate
	round int
	value float64
}

// model explains samples as sums of the effects of their terms, by ridge regression:
// an effect stays near 0 until trials outweigh its expected size. A term for each
// round takes up the machine's drift.
type model struct {
	index           map[string]int
	effects, trials []float64
	// noise is the deviation of one trial, and scale stretches every term's size.
	noise, scale float64
	// Values above floor are compressed, so that a hopeless cell distorts nothing.
	floor float64
}

const (
	usualNoise, leastNoise = 0.08, 0.01
	roundSize              = 0.12
	compression            = 0.7
)

func fit(samples []sample) *model {
	m := &model{index: map[string]int{}, noise: usualNoise, scale: 1}
	if len(samples) == 0 {
		return m
	}
	var sizes []float64
	place := func(t term) int {
		i, known := m.index[t.name]
		if !known {
			i, m.index[t.name] = len(sizes), len(sizes)
			sizes, m.trials = append(sizes, t.size), append(m.trials, 0)
		}
		m.trials[i]++
		return i
	}
	rows, values, weights := make([][]int, len(samples)), make([]float64, len(samples)), make([]float64, len(samples))
	repeats := map[*candidate]float64{}
	for i, s := range samples {
		rows[i] = append(make([]int, 0, len(s.of.terms)+2), place(term{"", 10}), place(term{"round " + strconv.Itoa(s.round), roundSize}))
		for _, t := range s.of.terms {
			rows[i] = append(rows[i], place(t))
		}
		values[i], weights[i] = s.value, 1
		repeats[s.of]++
	}
	m.floor = quantile(values, 0.1)
	for i, v := range values {
		if values[i] = v - m.floor; v > m.floor {
			values[i] = compression * math.Log1p(values[i]/compression)
		}
	}
	m.scale = max(1, (quantile(values, 0.75)-quantile(values, 0.25))/0.35)
	m.solve(rows, values, weights, sizes)

	// The cells that ran more than once show the noise. A disturbed trial is slow, and counts less.
	var errors []float64
	residuals := make([]float64, len(rows))
	for i, row := range rows {
		residuals[i] = values[i] - sum(m.effects, row)
		if n := repeats[samples[i].of]; n > 1 {
			errors = append(errors, math.Abs(residuals[i])*math.Sqrt(n/(n-1)))
		}
	}
	if len(errors) >= analysis.MinForInterval {
		const deviationsPerMedian = 1.48
		m.noise = max(deviationsPerMedian*quantile(errors, 0.5), leastNoise)
		m.scale = max(m.scale, m.noise/0.15)
	}
	for i, r := range residuals {
		weights[i] = 1.5 * m.noise / max(r, 1.5*m.noise)
	}
	// A few effects are far larger than most. Held down, they would spill onto whatever ran with them.
	for i, effect := range m.effects {
		sizes[i] = math.Hypot(0.65*sizes[i], 1.5*effect/m.scale)
	}
	m.solve(rows, values, weights, sizes)
	return m
}

// solve finds the effects by conjugate gradients, in time linear in the trials.
func (m *model) solve(rows [][]int, values, weights, sizes []float64) {
	const mostSteps, tolerance = 80, 1e-7
	n := len(sizes)
	residual, product := make([]float64, n), make([]float64, n)
	// Each effect is counted in its own expected size, which makes the ridge uniform.
	sizes = floats.ScaleTo(make([]float64, n), m.scale, sizes)
	spread := func(into []float64, i int, amount float64) {
		for _, j := range rows[i] {
			into[j] += weights[i] * amount * sizes[j]
		}
	}
	for i, v := range values {
		spread(residual, i, v)
	}
	m.effects = make([]float64, n)
	direction, scaled := slices.Clone(residual), make([]float64, n)
	for step, left := 0, floats.Dot(residual, residual); step < mostSteps && left > tolerance*math.Pow(m.noise, 4); step++ {
		floats.ScaleTo(product, m.noise*m.noise, direction)
		floats.MulTo(scaled, direction, sizes)
		for i, row := range rows {
			spread(product, i, sum(scaled, row))
		}
		stride := left / floats.Dot(direction, product)
		floats.AddScaled(m.effects, stride, direction)
		floats.AddScaled(residual, -stride, product)
		before := left
		left = floats.Dot(residual, residual)
		floats.AddScaledTo(direction, residual, left/before, direction)
	}
	floats.Mul(m.effects, sizes)
}

// estimate returns the value that a trial with the terms would have in a usual round.
func (m *model) estimate(terms []term) float64 {
	if len(m.effects) == 0 {
		return 0
	}
	value := m.effects[0]
	for _, t := range terms {
		if i, known := m.index[t.name]; known {
			value += m.effects[i]
		}
	}
	if value > 0 {
		value = compression * math.Expm1(value/compression)
	}
	return m.floor + value
}

// doubt returns about how far an estimate may be off, after some more trials of
// each term.
func (m *model) doubt(terms []term, planned map[string]float64) float64 {
	var variance float64
	for _, t := range terms {
		trials := planned[t.name]
		if i, known := m.index[t.name]; known {
			trials += m.trials[i]
		}
		size := t.size * m.scale
		variance += 1 / (1/(size*size) + trials/(m.noise*m.noise))
	}
	return math.Sqrt(variance)
}

func sum(values []float64, at []int) (total float64) {
	for _, i := range at {
		total += values[i]
	}
	return total
}

func quantile(values []float64, share float64) float64 {
	sorted := slices.Clone(values)
	slices.Sort(sorted)
	return sorted[int(share*float64(len(sorted)))]
}
