package chart

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/internal/gclog"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/internal/report/diagnosis"
	"github.com/gcfarm/gcfarm/store/trial"
)

// Timeline draws a trial's pauses, stalls and concurrent phases above its heap
// occupancy. It returns nil if the trial has no timeline.
func Timeline(r *trial.Record) *Figure {
	t := r.Timeline
	if t == nil || len(t.Pauses)+len(t.Stalls)+len(t.Concurrent)+len(t.Occupancy) == 0 {
		return nil
	}
	ns := diagnosis.Duration
	f := &Figure{
		Title: "Timeline", Subtitle: subtitle(r), wide: true,
		X: timeAxis(r),
		Y: Axis{Label: "Heap in use", Unit: analysis.Bytes, Include: []float64{0}},
	}
	var end int64
	if r.WallNS != nil {
		end = *r.WallNS
	}
	for _, kind := range []struct {
		lane, span string
		spans      []trial.Span
		style      Style
	}{
		{"pauses", "Pause", t.Pauses, Style{Color: ink}},
		{"stalls", "Stall", t.Stalls, palette(1)},
		{"concurrent", "Concurrent", t.Concurrent, Style{Color: rule}},
	} {
		lane := Lane{Name: kind.lane, Style: kind.style}
		for _, s := range kind.spans {
			end = max(end, s.StartNS+s.DurationNS)
			tip := fmt.Sprintf("%s\n%s long, at %s", strings.TrimSpace(kind.span+" "+s.Name), ns(s.DurationNS), ns(s.StartNS))
			lane.Spans = append(lane.Spans, Span{float64(s.StartNS), float64(s.StartNS + s.DurationNS), tip})
		}
		f.Lanes = append(f.Lanes, lane)
	}
	f.X.Include = append(f.X.Include, float64(end))
	used := Series{Name: "heap in use", Style: Style{Color: StyleOf(r.Collector).Color}, Line: true, Area: true, Unmarked: true}
	for _, o := range t.Occupancy {
		tip := fmt.Sprintf("Heap in use\n%s at %s", analysis.Bytes.Format(float64(o.Bytes)), ns(o.AtNS))
		used.Points = append(used.Points, Point{X: exactly(float64(o.AtNS)), Y: exactly(float64(o.Bytes)), Tip: tip})
	}
	f.Series = append(f.Series, used)
	f.addHeapLimit(r, end)
	if t.Thinned {
		f.Notes = append(f.Notes, "Thinned to the longest span and the extremes of occupancy in each stretch; the trial's figures count everything")
	}
	return f
}

// subtitle names a trial's cell, without the hardware that a log does not tell.
func subtitle(r *trial.Record) string {
	if r.Hardware == gclog.UnknownHardware {
		return r.Cell().Without(trial.HardwareAxis).String()
	}
	return r.Cell().String()
}

func timeAxis(r *trial.Record) Axis {
	label := "Time in the measured round"
	if analysis.Imported(r) {
		label = "Time in the log"
	}
	return Axis{Label: label, Unit: analysis.Nanoseconds, Include: []float64{0}, Tight: true}
}

func (f *Figure) addHeapLimit(r *trial.Record, end int64) {
	if limit := exactly(float64(r.HeapBytes)); r.HeapBytes > 0 {
		f.Series = append(f.Series, Series{
			Name: "heap limit", Style: Style{Color: muted, dash: 1}, Line: true, Unmarked: true,
			Points: []Point{{Y: limit}, {X: exactly(float64(end)), Y: limit}},
		})
	}
}

// AfterCollection draws what each collection left in the heap. It returns nil if
// the trial does not tell.
func AfterCollection(r *trial.Record) *Figure {
	if r.Timeline == nil || len(r.Timeline.AfterCollection) == 0 {
		return nil
	}
	f := &Figure{
		Title: "Heap after collection", Subtitle: subtitle(r),
		X: timeAxis(r), Y: Axis{Label: "Heap in use", Unit: analysis.Bytes, Include: []float64{0}},
	}
	var end int64
	if r.WallNS != nil {
		end = *r.WallNS
	}
	all := Series{Name: "any collection", Style: Style{Color: StyleOf(r.Collector).Color}, Line: true, Unmarked: len(r.Timeline.AfterCollection) > 1}
	whole := Series{Name: "a collection of the whole heap", Style: Style{Color: ink}}
	for _, s := range r.Timeline.AfterCollection {
		end = max(end, s.AtNS)
		reading := analysis.Bytes.Format(float64(s.Bytes)) + " at " + diagnosis.Duration(s.AtNS)
		point := Point{X: exactly(float64(s.AtNS)), Y: exactly(float64(s.Bytes)), Tip: "After a collection\n" + reading}
		if all.Points = append(all.Points, point); s.Whole {
			point.Tip = "After a collection of the whole heap\n" + reading
			whole.Points = append(whole.Points, point)
		}
	}
	f.X.Include, f.Series = append(f.X.Include, float64(end)), []Series{all}
	if whole.Points == nil {
		f.Notes = append(f.Notes, "The whole heap was never collected, so a rise may be old garbage or a leak")
	} else {
		f.Series = append(f.Series, whole)
	}
	f.addHeapLimit(r, end)
	return f
}

// PausesByCause draws the total of a trial's pauses for each cause. It returns nil
// if the trial has none.
func PausesByCause(r *trial.Record) *Figure {
	const shown = 12
	if len(r.PausesByCause) == 0 {
		return nil
	}
	f := &Figure{
		Title: "Pauses by cause", Subtitle: subtitle(r), bars: true,
		X: Axis{Label: "Time paused", Unit: analysis.Nanoseconds, Include: []float64{0}},
	}
	for i, c := range r.PausesByCause[:min(len(r.PausesByCause), shown)] {
		tip := fmt.Sprintf("%s\n%s in %s, the longest %s", c.Cause, diagnosis.Duration(c.TotalNS), analysis.Plural(int(c.Count), "pause"), diagnosis.Duration(c.MaxNS))
		f.Series = append(f.Series, Series{
			Name: c.Cause, Style: Style{Color: StyleOf(r.Collector).Color},
			Points: []Point{{X: exactly(float64(c.TotalNS)), Y: exactly(float64(-i)), Tip: tip}},
		})
	}
	if len(r.PausesByCause) > shown {
		f.Notes = append(f.Notes, "Not drawn: "+analysis.Plural(len(r.PausesByCause)-shown, "lesser cause"))
	}
	return f
}

// Retainers draws the largest retainer sets over time. It returns nil if the
// trial has no censuses.
func Retainers(r *trial.Record) *Figure {
	const shown = 7
	name := func(set trial.RetainerSet) string { return strings.Join(set.Retainers, " + ") }
	peaks := map[string]int64{}
	for _, census := range r.Retainers {
		for _, set := range census.Sets {
			peaks[name(set)] = max(peaks[name(set)], set.Bytes)
		}
	}
	if len(peaks) == 0 {
		return nil
	}
	names := slices.SortedFunc(maps.Keys(peaks), func(a, b string) int { return cmp.Or(cmp.Compare(peaks[b], peaks[a]), cmp.Compare(a, b)) })
	f := &Figure{
		Title: "Retainers over time", Subtitle: subtitle(r), wide: true,
		X: Axis{Label: "Time in the measured round", Unit: analysis.Nanoseconds, Include: []float64{0}},
		Y: Axis{Label: "Retained", Unit: analysis.Bytes, Include: []float64{0}},
	}
	for i, n := range names[:min(len(names), shown)] {
		s := Series{Name: n, Style: palette(i), Line: true}
		for _, census := range r.Retainers {
			if at := slices.IndexFunc(census.Sets, func(set trial.RetainerSet) bool { return name(set) == n }); at >= 0 {
				set := census.Sets[at]
				tip := fmt.Sprintf("%s\n%s in %s, at %s", n, analysis.Bytes.Format(float64(set.Bytes)),
					analysis.Plural(int(set.Objects), "object"), analysis.Nanoseconds.Format(float64(census.AtNS)))
				s.Points = append(s.Points, Point{X: exactly(float64(census.AtNS)), Y: exactly(float64(set.Bytes)), Tip: tip})
			}
		}
		f.Series = append(f.Series, s)
	}
	if len(names) > shown {
		f.Notes = append(f.Notes, "Not drawn: "+analysis.Plural(len(names)-shown, "smaller set"))
	}
	return f
}
