package chart

import (
	"fmt"
	"image/color"
	"math"
	"strings"
	"unicode"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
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
	barHeight   vg.Length = 23
	sampleWidth vg.Length = 24
	textSize    vg.Length = 12
	titleSize   vg.Length = 14
	// A legend or notes beyond these many would push the plot out of sight.
	maxLegend = 24
	maxNotes  = 6
)

// canvas is a vg.Canvas that can also say what its marks mean.
type canvas interface {
	vg.Canvas
	// series groups what draw draws under a name that the legend shares.
	series(name string, draw func())
	// mark gives what draw draws, and the area around it, a tip and a link.
	mark(tip, link string, area vg.Path, draw func())
}

func textStyle(size vg.Length, c color.Color) text.Style {
	return text.Style{
		Color: c, Font: font.From(font.Font{Typeface: "Liberation", Variant: "Sans"}, size),
		YAlign: text.YCenter, Handler: plot.DefaultTextHandler,
	}
}

// shorten makes one line of at most a width from any text.
func shorten(s string, size, width vg.Length) string {
	style := textStyle(size, ink)
	runes := []rune(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, s))
	if len(runes) <= 200 && style.Width(string(runes)) <= width {
		return string(runes)
	}
	// The end is kept too, since that is where related names differ.
	cut := func(keep int) string { return string(runes[:keep-keep/2]) + "…" + string(runes[len(runes)-keep/2:]) }
	keep := min(len(runes), 200)
	for keep > 0 && style.Width(cut(keep)) > width {
		keep--
	}
	return cut(keep)
}

// layout is a figure with its parts placed.
type layout struct {
	*Figure
	width, height, plotHeight vg.Length
	legend                    []legendEntry
	legendRows                int
	notes                     []string
}

type legendEntry struct {
	series *Series
	label  string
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
		l.plotHeight = vg.Length(len(f.Series))*barHeight + 42
	default:
		l.placeLegend()
	}
	notes := f.Notes
	if len(notes) > maxNotes {
		notes = append(notes[:maxNotes-1:maxNotes-1], fmt.Sprintf("and %d more notes", len(notes)-maxNotes+1))
	}
	for _, note := range notes {
		l.notes = append(l.notes, shorten(note, textSize-1, l.width-2*padding))
	}
	lines := 1 + l.legendRows + len(f.Lanes) + len(l.notes)
	if f.Subtitle != "" {
		lines++
	}
	l.height = 2*padding + 14 + vg.Length(lines)*lineHeight + l.plotHeight
	return l
}

func (l *layout) placeLegend() {
	room := l.width - 2*padding
	var x vg.Length
	add := func(s *Series, name string) {
		label := shorten(name, textSize, room-sampleWidth)
		width := sampleWidth + textStyle(textSize, ink).Width(label)
		if l.legendRows == 0 || x+width > room {
			x = 0
			l.legendRows++
		}
		l.legend = append(l.legend, legendEntry{s, label, x, l.legendRows - 1})
		x += width + 12
	}
	for i := range l.Series {
		if len(l.legend) == maxLegend {
			add(nil, fmt.Sprintf("and %d more", len(l.Series)-i))
			return
		}
		if s := &l.Series[i]; s.Name != "" && len(s.Points) > 0 {
			add(s, s.Name)
		}
	}
}

// draw draws the panel with its top left corner at a point.
func (l *layout) draw(c canvas, corner vg.Point) {
	left, right := corner.X+padding, corner.X+l.width-padding
	y := corner.Y - padding
	page := draw.Canvas{Canvas: c}
	line := func(s string, size vg.Length, colour color.Color) {
		page.FillText(textStyle(size, colour), vg.Point{X: left, Y: y - lineHeight/2}, shorten(s, size, right-left))
		y -= lineHeight
	}
	line(l.Title, titleSize, ink)
	if l.Subtitle != "" {
		line(l.Subtitle, textSize, muted)
	}
	y -= 3
	for _, entry := range l.legend {
		at := vg.Point{X: left + entry.x, Y: y - (vg.Length(entry.row)+0.5)*lineHeight}
		label := func() { page.FillText(textStyle(textSize, ink), at.Add(vg.Point{X: sampleWidth}), entry.label) }
		if entry.series == nil {
			label()
			continue
		}
		c.series(entry.series.Name, func() {
			drawSample(c, entry.series, at.Sub(vg.Point{Y: 1}))
			label()
		})
	}
	y -= vg.Length(l.legendRows)*lineHeight + 7
	lanesTop := y
	y -= vg.Length(len(l.Lanes)) * lineHeight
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
		p.Draw(area)
	}
	y -= l.plotHeight + 4
	for _, note := range l.notes {
		line(note, textSize-1, muted)
	}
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
		var names []plot.Tick
		for i, s := range l.Series {
			names = append(names, plot.Tick{Value: float64(-i), Label: shorten(s.Name, textSize, 0.42*l.width)})
		}
		p.Y.Min, p.Y.Max, p.Y.Tick.Marker = 0.4-float64(len(l.Series)), 0.5, plot.ConstantTicks(names)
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
	room := 0.8 * l.width
	if l.bars {
		p.Y.Tick.Label.Color, room = ink, 0.55*l.width
	}
	spreadOut(&p.X, float64(room))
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
