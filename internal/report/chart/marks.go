package chart

import (
	"image/color"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const glyphRadius vg.Length = 3.4

// marks draws a figure's grid and data within a plot's axes.
type marks struct {
	*Figure
	out      canvas
	lanesTop vg.Length
}

// projection maps values to places on the canvas.
type projection struct{ x, y func(float64) vg.Length }

func (p projection) at(x, y float64) vg.Point { return vg.Point{X: p.x(x), Y: p.y(y)} }

// Plot implements plot.Plotter.
func (m *marks) Plot(area draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&area)
	// Clamping keeps a bound of 0 on a logarithmic axis.
	to := projection{
		x: func(v float64) vg.Length { return x(min(max(v, p.X.Min), p.X.Max)) },
		y: func(v float64) vg.Length { return y(min(max(v, p.Y.Min), p.Y.Max)) },
	}
	if m.bars {
		for _, t := range p.X.Tick.Marker.Ticks(p.X.Min, p.X.Max) {
			stroke(m.out, grid, 1, nil, polyline(to.at(t.Value, p.Y.Min), to.at(t.Value, p.Y.Max)))
		}
		for _, s := range m.Series {
			m.bar(s, to, area)
		}
		return
	}
	for _, t := range p.Y.Tick.Marker.Ticks(p.Y.Min, p.Y.Max) {
		stroke(m.out, grid, 1, nil, polyline(to.at(p.X.Min, t.Value), to.at(p.X.Max, t.Value)))
	}
	for i, lane := range m.Lanes {
		m.out.series("", func() { m.lane(lane, m.lanesTop-vg.Length(i)*lineHeight, to, area) })
	}
	drawn := slices.DeleteFunc(slices.Clone(m.Series), func(s Series) bool { return len(s.Points) == 0 })
	// Ribbons go first, so that none dulls another series' line.
	for _, s := range drawn {
		if s.Band {
			m.out.series(s.Name, func() { m.ribbon(s, to) })
		}
	}
	for i, turn := range m.Turns {
		m.turn(turn, i, to, area)
	}
	places := m.place(drawn, to)
	var pointed []vg.Point
	for i, s := range drawn {
		for _, p := range s.Points {
			if p.Tip != "" {
				pointed = append(pointed, places[i].at(p.X.At, p.Y.At))
			}
		}
	}
	areas := targets(pointed)
	for i, s := range drawn {
		m.out.series(s.Name, func() {
			m.curve(s, places[i], area)
			for _, p := range s.Points {
				if p.Tip == "" {
					m.point(s, p, places[i])
					continue
				}
				m.out.mark(p.Tip, p.Link, areas[0], func() { m.point(s, p, places[i]) })
				areas = areas[1:]
			}
		})
	}
}

// place returns the projection of each series. Those that dodge each other stay
// within half of the way to the next tick.
func (m *marks) place(drawn []Series, to projection) []projection {
	var room vg.Length
	if m.dodge {
		room = 36
		for i := 1; i < len(m.X.Ticks); i++ {
			room = min(room, (to.x(m.X.Ticks[i].At)-to.x(m.X.Ticks[i-1].At))/2)
		}
	}
	places, n := make([]projection, len(drawn)), vg.Length(len(drawn))
	for i := range places {
		shift := (vg.Length(i) - (n-1)/2) * min(4, room/n)
		places[i] = projection{func(v float64) vg.Length { return to.x(v) + shift }, to.y}
	}
	return places
}

// turn draws the n-th Turn. Neighbours have their labels at different heights.
func (m *marks) turn(t Turn, n int, to projection, area draw.Canvas) {
	x, colour, dashes := to.x(t.At), ink, []vg.Length(nil)
	if t.Doubtful {
		colour, dashes, t.Label = muted, []vg.Length{2, 3}, t.Label+"?"
	}
	top := m.lanesTop - vg.Length(n%m.rowsAbove())*lineHeight
	stroke(m.out, fade(colour, 0.5), 1, dashes, polyline(vg.Point{X: x, Y: area.Min.Y}, vg.Point{X: x, Y: top - 2}))
	style, label := textStyle(textSize, colour), shorten(t.Label, textSize, 180)
	if x -= 5; x-style.Width(label) > area.Min.X {
		style.XAlign = text.XRight
	} else {
		x += 10
	}
	area.FillText(style, vg.Point{X: x, Y: top - lineHeight/2}, label)
}

func (m *marks) ribbon(s Series, to projection) {
	var lows, highs []vg.Point
	for _, p := range s.Points {
		lows, highs = append(lows, to.at(p.X.At, p.Y.Low)), append(highs, to.at(p.X.At, p.Y.High))
	}
	slices.Reverse(highs)
	fill(m.out, fade(s.Style.Color, 0.12), polygon(slices.Concat(lows, highs)...))
}

func (m *marks) curve(s Series, to projection, area draw.Canvas) {
	var line []vg.Point
	for _, p := range s.Points {
		line = append(line, to.at(p.X.At, p.Y.At))
	}
	if s.Area {
		floor := []vg.Point{{X: line[len(line)-1].X, Y: area.Min.Y}, {X: line[0].X, Y: area.Min.Y}}
		fill(m.out, fade(s.Style.Color, 0.16), polygon(slices.Concat(line, floor)...))
	}
	for from, end := 0, 1; s.Line && end <= len(line); end++ {
		if end == len(line) || s.Points[end].Detached {
			if end-from > 1 {
				stroke(m.out, s.Style.Color, 1.6, s.Style.dashes(), polyline(line[from:end]...))
			}
			from = end
		}
	}
}

func (m *marks) point(s Series, p Point, to projection) {
	if s.Unmarked {
		return
	}
	radius := glyphRadius
	if s.Band {
		radius *= 0.75
	} else {
		whisker(m.out, s.Style.Color, to.at(p.X.At, p.Y.Low), to.at(p.X.At, p.Y.High), vg.Point{X: 3})
		whisker(m.out, s.Style.Color, to.at(p.X.Low, p.Y.At), to.at(p.X.High, p.Y.At), vg.Point{Y: 3})
	}
	paint(m.out, s.Style.Color, p.Hollow, s.Style.glyph.path(to.at(p.X.At, p.Y.At), radius))
}

func (m *marks) bar(s Series, to projection, area draw.Canvas) {
	for _, p := range s.Points {
		y, half := to.y(p.Y.At), barHeight/2-4
		m.out.mark(p.Tip, p.Link, box(area.Min.X, to.y(p.Y.At-0.5), area.Max.X, to.y(p.Y.At+0.5)), func() {
			// The length of a bar means nothing on a logarithmic axis.
			if m.X.Log {
				whisker(m.out, s.Style.Color, to.at(p.X.Low, p.Y.At), to.at(p.X.High, p.Y.At), vg.Point{Y: 3})
				paint(m.out, s.Style.Color, p.Hollow, s.Style.glyph.path(to.at(p.X.At, p.Y.At), glyphRadius+1))
				return
			}
			paint(m.out, s.Style.Color, p.Hollow, box(area.Min.X, y-half, max(to.x(p.X.At), area.Min.X+1), y+half))
			whisker(m.out, ink, to.at(p.X.Low, p.Y.At), to.at(p.X.High, p.Y.At), vg.Point{Y: 3})
		})
	}
}

func (m *marks) lane(lane Lane, top vg.Length, to projection, area draw.Canvas) {
	bottom := top - lineHeight + 5
	name := textStyle(textSize-1, muted)
	name.XAlign = text.XRight
	area.FillText(name, vg.Point{X: area.Min.X - 5, Y: (top + bottom) / 2}, lane.Name)
	fill(m.out, fade(ink, 0.05), box(area.Min.X, bottom, area.Max.X, top))
	for _, s := range lane.Spans {
		from := to.x(s.From)
		end := max(to.x(s.To), from+1)
		m.out.mark(s.Tip, "", box(from-1, bottom, end+1, top), func() { fill(m.out, lane.Style.Color, box(from, bottom, end, top)) })
	}
}

// drawSample draws a series' entry in the legend, from a point to the right.
func drawSample(c canvas, s *Series, at vg.Point) {
	length := sampleWidth - 5
	if s.Line {
		stroke(c, s.Style.Color, 1.6, s.Style.dashes(), polyline(at, at.Add(vg.Point{X: length})))
	}
	if !s.Unmarked {
		fill(c, s.Style.Color, s.Style.glyph.path(at.Add(vg.Point{X: length / 2}), glyphRadius))
	}
}

func whisker(c canvas, colour color.Color, from, to, tick vg.Point) {
	if from != to {
		stroke(c, colour, 1, nil, slices.Concat(polyline(from, to), polyline(from.Sub(tick), from.Add(tick)), polyline(to.Sub(tick), to.Add(tick))))
	}
}

func paint(c canvas, colour color.Color, hollow bool, path vg.Path) {
	if hollow {
		stroke(c, colour, 1.2, nil, path)
	} else {
		fill(c, colour, path)
	}
}

func stroke(c canvas, colour color.Color, width vg.Length, dashes []vg.Length, path vg.Path) {
	c.SetColor(colour)
	c.SetLineWidth(width)
	c.SetLineDash(dashes, 0)
	c.Stroke(path)
}

func fill(c canvas, colour color.Color, path vg.Path) {
	c.SetColor(colour)
	c.Fill(path)
}
