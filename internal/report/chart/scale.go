package chart

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"

	"github.com/gcfarm/gcfarm/internal/report/analysis"
)

// fit sets up a plot's axis so that it holds the values.
func (a Axis) fit(out *plot.Axis, values []float64) {
	values = slices.Concat(values, a.Include)
	for _, t := range a.Ticks {
		values = append(values, t.At)
	}
	if a.Log {
		values = slices.DeleteFunc(values, func(v float64) bool { return v <= 0 })
		out.Scale = plot.LogScale{}
	}
	if len(values) == 0 {
		values = []float64{1}
	}
	low, high := slices.Min(values), slices.Max(values)
	out.Label.Text = a.Label
	var ticks []plot.Tick
	switch {
	case a.Ticks != nil:
		out.Min, out.Max = margins(low, high, a.Log)
		for _, t := range a.Ticks {
			ticks = append(ticks, plot.Tick{Value: t.At, Label: t.Label})
		}
	case a.Log:
		out.Min, out.Max, ticks = logTicks(low, high, a.Unit)
		out.Label.Text += " (log scale)"
	default:
		factor, name := a.Unit.Scale(max(high, -low))
		out.Min, out.Max, ticks = linearTicks(low, high, factor)
		if a.Tight && high > low {
			out.Max, ticks = high, slices.DeleteFunc(ticks, func(t plot.Tick) bool { return t.Value > high })
		}
		if name != "" {
			out.Label.Text += " (" + name + ")"
		}
	}
	out.Tick.Marker = plot.ConstantTicks(ticks)
}

// margins keeps the outermost points off the edges.
func margins(low, high float64, log bool) (from, to float64) {
	if log {
		from, to = margins(math.Log(low), math.Log(high), false)
		return math.Exp(from), math.Exp(to)
	}
	margin := 0.06 * (high - low)
	if margin == 0 {
		margin = max(1, math.Abs(low)/10)
	}
	return low - margin, high + margin
}

// linearTicks returns about five round multiples of factor that span the values.
func linearTicks(low, high, factor float64) (from, to float64, ticks []plot.Tick) {
	if low == high {
		high = low + max(1, math.Abs(low)/10)
	}
	rough := (high - low) / factor / 5
	power := math.Floor(math.Log10(rough))
	step := math.Pow(10, power)
	for _, m := range []float64{1, 2, 5, 10} {
		if m*step >= rough*0.85 {
			step *= m
			break
		}
	}
	decimals := max(0, -int(math.Floor(math.Log10(step)+1e-9)))
	first, last := math.Floor(low/factor/step+1e-9), math.Ceil(high/factor/step-1e-9)
	for i := range int(last-first) + 1 {
		at := (first + float64(i)) * step
		label := strconv.FormatFloat(at, 'f', decimals, 64)
		if decimals == 0 {
			label = analysis.GroupDigits(int64(math.Round(at)))
		}
		ticks = append(ticks, plot.Tick{Value: at * factor, Label: label})
	}
	return ticks[0].Value, ticks[len(ticks)-1].Value, ticks
}

// logTicks returns round values across the range, each with its own unit.
func logTicks(low, high float64, unit analysis.Unit) (from, to float64, ticks []plot.Tick) {
	base, multiples := 10.0, []float64{1, 2, 5}
	switch decades := math.Log10(high / low); {
	case unit == analysis.Bytes || unit == analysis.BytesPerSecond:
		base, multiples = math.Pow(2, math.Max(1, math.Ceil(decades/1.8))), []float64{1}
	case decades > 2.2:
		multiples = []float64{1}
	}
	from, to = low/1.25, high*1.25
	if to/from < 5 {
		from, to = from/1.5, to*1.5
	}
	for power := math.Floor(math.Log(from) / math.Log(base)); math.Pow(base, power) <= to; power++ {
		for _, m := range multiples {
			if at := m * math.Pow(base, power); at >= from && at <= to {
				factor, name := unit.Scale(at)
				label := strconv.FormatFloat(at/factor, 'g', 7, 64)
				ticks = append(ticks, plot.Tick{Value: at, Label: strings.TrimSpace(label + " " + name)})
			}
		}
	}
	return from, to, ticks
}

// spreadOut blanks the labels that would run into the one before them, on an
// axis of this length.
func spreadOut(axis *plot.Axis, length float64) {
	ticks := slices.Clone(axis.Tick.Marker.Ticks(axis.Min, axis.Max))
	edge := math.Inf(-1)
	for i, t := range ticks {
		at, half := axis.Norm(t.Value)*length, float64(axis.Tick.Label.Width(t.Label))/2
		if at-half < edge+8 {
			ticks[i].Label = ""
		} else {
			edge = at + half
		}
	}
	axis.Tick.Marker = plot.ConstantTicks(ticks)
}
