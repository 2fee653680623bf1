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
		m.lane(lane, m.lanesTop-vg.Length(i)*lineHeight, to, area)
	}
	drawn := slices.DeleteFunc(slices.Clone(m.Series), func(s Series) bool { return len(s.Points) == 0 })
	// Ribbons go first, so that none dulls another series' line.
	for _, s := range drawn {
		if s.Band {
			m.out.series(s.Name, func() { m.ribbon(s, to) })
		}
	}
	for i, s := range drawn {
		shifted := to
		if n := vg.Length(len(drawn)); m.dodge {
			shifted.x = func(v float64) vg.Length { return to.x(v) + (vg.Length(i)-(n-1)/2)*min(4, 20/n) }
		}
		m.out.series(s.Name, func() { m.curve(s, shifted, area) })
	}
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
	if s.Line && len(line) > 1 {
		stroke(m.out, s.Style.Color, 1.6, s.Style.dashes(), polyline(line...))
	}
	for i, p := range s.Points {
		if s.Unmarked && p.Tip == "" {
			continue
		}
		m.out.mark(p.Tip, p.Link, square.path(line[i], 8), func() {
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
			paint(m.out, s.Style.Color, p.Hollow, s.Style.glyph.path(line[i], radius))
		})
	}
}

func (m *marks) bar(s Series, to projection, area draw.Canvas) {
	for _, p := range s.Points {
		y, half := to.y(p.Y.At), barHeight/2-4
		m.out.mark(p.Tip, p.Link, box(area.Min.X, y-barHeight/2, area.Max.X, y+barHeight/2), func() {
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
