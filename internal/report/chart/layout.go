package chart

import (
	"image/color"
	"math"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// The measures of a panel, in points.
const (
	panelWidth  vg.Length = 440
	wideWidth   vg.Length = 1000
	plotHeight  vg.Length = 240
	padding     vg.Length = 10
	lineHeight  vg.Length = 17
	tickHeight  vg.Length = 14
	barHeight   vg.Length = 23
	sampleWidth vg.Length = 24
	textSize    vg.Length = 12
	titleSize   vg.Length = 14
	// More series than a crowd get a taller plot.
	crowd = 12
)

// canvas is a vg.Canvas that can also say what its marks mean.
type canvas interface {
	vg.Canvas
	// series groups what draw draws under a name, if any, that the legend shares.
	series(name string, draw func())
	// mark gives what draw draws, and the area around it, a tip and a link.
	mark(tip, link string, area vg.Path, draw func())
}

// layout is a figure with its parts placed. It grows to hold all of its text.
type layout struct {
	*Figure
	width, height, plotHeight vg.Length
	title, subtitle, notes    []string
	legend                    []legendEntry
	legendRows                int
	// barNames label the bars.
	barNames []plot.Tick
}

type legendEntry struct {
	series *Series
	lines  []string
	x      vg.Length
	row    int
}

func newLayout(f *Figure) *layout {
	l := &layout{Figure: f, width: panelWidth, plotHeight: plotHeight}
	if f.wide {
		l.width = wideWidth
	}
	switch {
	case f.Empty():
		l.plotHeight = 0
	case f.bars:
		l.placeBars()
	default:
		l.placeLegend()
		var breaks int
		for _, t := range f.X.Ticks {
			breaks = max(breaks, strings.Count(t.Label, "\n"))
		}
		l.plotHeight += vg.Length(breaks) * tickHeight
		if len(l.legend) > crowd {
			l.plotHeight += plotHeight / 2
		}
	}
	room := l.width - 2*padding
	l.title, l.subtitle = wrap(f.Title, titleSize, room), wrap(f.Subtitle, textSize, room)
	for _, note := range f.Notes {
		l.notes = append(l.notes, wrap(note, textSize-1, room)...)
	}
	lines := len(l.title) + len(l.subtitle) + l.legendRows + f.rowsAbove() + len(l.notes)
	l.height = 2*padding + 14 + vg.Length(lines)*lineHeight + l.plotHeight
	return l
}

// rowsAbove counts the rows of lanes, or of the turns' labels, above the plot.
func (f *Figure) rowsAbove() int { return max(len(f.Lanes), min(len(f.Turns), 3)) }

func (l *layout) placeBars() {
	row := barHeight
	for i, s := range l.Series {
		lines := wrap(s.label(), textSize, 0.45*l.width)
		l.barNames = append(l.barNames, plot.Tick{Value: float64(-i), Label: strings.Join(lines, "\n")})
		row = max(row, barHeight+vg.Length(len(lines)-1)*tickHeight)
	}
	l.plotHeight = vg.Length(len(l.Series))*row + 42
}

func (l *layout) placeLegend() {
	room := l.width - 2*padding
	x := room
	for i, s := range l.Series {
		lines := wrap(s.label(), textSize, room-sampleWidth)
		if len(lines) == 0 || len(s.Points) == 0 {
			continue
		}
		width := room
		if len(lines) == 1 {
			width = sampleWidth + textStyle(textSize, ink).Width(lines[0])
		}
		if x+width > room {
			x, l.legendRows = 0, l.legendRows+len(lines)
		}
		l.legend = append(l.legend, legendEntry{&l.Series[i], lines, x, l.legendRows - len(lines)})
		x += width + 12
	}
}

// draw draws the panel with its top left corner at a point.
func (l *layout) draw(c canvas, corner vg.Point) {
	left, right := corner.X+padding, corner.X+l.width-padding
	y := corner.Y - padding
	page := draw.Canvas{Canvas: c}
	// write returns the height of the lines.
	write := func(lines []string, top vg.Point, size vg.Length, colour color.Color) vg.Length {
		for i, line := range lines {
			page.FillText(textStyle(size, colour), top.Sub(vg.Point{Y: (vg.Length(i) + 0.5) * lineHeight}), line)
		}
		return vg.Length(len(lines)) * lineHeight
	}
	y -= write(l.title, vg.Point{X: left, Y: y}, titleSize, ink)
	y -= write(l.subtitle, vg.Point{X: left, Y: y}, textSize, muted) + 3
	for _, entry := range l.legend {
		top := vg.Point{X: left + entry.x, Y: y - vg.Length(entry.row)*lineHeight}
		c.series(entry.series.Name, func() {
			drawSample(c, entry.series, top.Sub(vg.Point{Y: lineHeight/2 + 1}))
			write(entry.lines, top.Add(vg.Point{X: sampleWidth}), textSize, ink)
		})
	}
	y -= vg.Length(l.legendRows)*lineHeight + 7
	lanesTop := y
	y -= vg.Length(l.rowsAbove()) * lineHeight
	if l.plotHeight > 0 {
		area := draw.Canvas{Canvas: c, Rectangle: vg.Rectangle{Min: vg.Point{X: left, Y: y - l.plotHeight}, Max: vg.Point{X: right, Y: y}}}
		if len(l.Lanes) > 0 {
			area.Min.X += 16 // room for the lanes' names
		}
		p := l.newPlot(&marks{l.Figure, c, lanesTop})
		// Given the label of a logarithmic Y axis, gonum shrinks the plot to make
		// room for it in the wrong place.
		if label := p.Y.Label.Text; label != "" {
			style := textStyle(textSize, muted)
			style.Rotation, style.XAlign = math.Pi/2, text.XCenter
			page.FillText(style, vg.Point{X: area.Min.X + textSize/2, Y: area.Center().Y + lineHeight}, shorten(label, textSize, l.plotHeight-2*lineHeight))
			p.Y.Label.Text, area.Min.X = "", area.Min.X+lineHeight+2
		}
		data := p.DataCanvas(area)
		spreadOut(&p.X, float64(data.Size().X))
		p.Draw(area)
	}
	write(l.notes, vg.Point{X: left, Y: y - l.plotHeight - 4}, textSize-1, muted)
}

func (l *layout) newPlot(data plot.Plotter) *plot.Plot {
	p := plot.New()
	p.BackgroundColor = nil
	var xs, ys []float64
	for _, s := range l.Series {
		for _, point := range s.Points {
			xs = append(xs, point.X.Low, point.X.High)
			ys = append(ys, point.Y.Low, point.Y.High)
		}
	}
	l.X.fit(&p.X, xs)
	l.Y.fit(&p.Y, ys)
	if l.bars {
		p.Y.Min, p.Y.Max, p.Y.Tick.Marker = 0.4-float64(len(l.Series)), 0.5, plot.ConstantTicks(l.barNames)
	}
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		for _, style := range []*text.Style{&axis.Label.TextStyle, &axis.Tick.Label} {
			style.Font, style.Color = textStyle(textSize, muted).Font, muted
		}
		axis.Label.Padding, axis.Padding = 4, 0
		axis.Color, axis.Tick.Color, axis.Tick.Length = rule, rule, 4
	}
	p.X.Label.Text = shorten(p.X.Label.Text, textSize, 0.8*l.width)
	p.Y.Color, p.Y.Tick.Color = color.Transparent, color.Transparent
	if l.bars {
		p.Y.Tick.Label.Color = ink
	}
	p.Add(data)
	return p
}

// sheet is panels in rows.
type sheet struct {
	panels        []*layout
	corners       []vg.Point // measured from the top left
	width, height vg.Length
}

func newSheet(figures []*Figure) *sheet {
	columns := 3
	if len(figures) == 4 {
		columns = 2
	}
	s := &sheet{}
	var at vg.Point
	for i, f := range figures {
		if i%columns == 0 {
			at = vg.Point{Y: s.height}
		}
		l := newLayout(f)
		s.panels, s.corners = append(s.panels, l), append(s.corners, at)
		at.X += l.width
		s.width, s.height = max(s.width, at.X), max(s.height, at.Y+l.height)
	}
	return s
}

func (s *sheet) draw(c canvas) {
	for i, l := range s.panels {
		l.draw(c, vg.Point{X: s.corners[i].X, Y: s.height - s.corners[i].Y})
	}
}
