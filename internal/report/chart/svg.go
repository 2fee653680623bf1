package chart

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"image"
	"image/color"
	"io"
	"math"
	"strconv"
	"strings"

	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
)

// WriteSVG writes the figures as one SVG file, dark on white.
func WriteSVG(w io.Writer, figures ...*Figure) error {
	s := newSheet(figures)
	c := newSVG(s, false)
	c.printf(`<svg xmlns="http://www.w3.org/2000/svg" width="%.0fpt" height="%.0fpt" color="%s" %s>`+"\n", s.width, s.height, hex(ink), rootAttributes(s))
	c.printf(`<rect width="100%%" height="100%%" fill="#fff"/>` + "\n")
	s.draw(c)
	c.printf("</svg>\n")
	_, err := c.out.WriteTo(w)
	return err
}

// Inline returns a figure as an svg element for a page, in which all text is
// escaped. It takes the page's text colour, and its marks are links.
func Inline(f *Figure) string {
	s := newSheet([]*Figure{f})
	c := newSVG(s, true)
	c.printf(`<svg class="chart" role="group" aria-label="%s" %s>`, escape(f.Title+". "+f.Subtitle), rootAttributes(s))
	s.draw(c)
	c.printf("</svg>")
	return c.out.String()
}

// rootAttributes names fonts with the measures of the one that laid out the text.
// Only text and the marks' areas take the pointer, so that no line or glyph hides a point.
func rootAttributes(s *sheet) string {
	return fmt.Sprintf(`viewBox="0 0 %.0f %.0f" font-family="Liberation Sans, Arial, Helvetica, sans-serif" stroke-linejoin="round" pointer-events="none"`, s.width, s.height)
}

// svg is a canvas of its own, since gonum's has no links, tips or themes. It
// applies transforms itself, and so writes a flat list of elements.
type svg struct {
	out      bytes.Buffer
	inPage   bool
	lastLink *string
	svgState
	saved []svgState
}

type svgState struct {
	colour color.NRGBA
	width  vg.Length
	dashes []vg.Length
	// A point (x, y) lands on origin + x·across + y·up.
	origin, across, up vg.Point
}

func newSVG(s *sheet, inPage bool) *svg {
	return &svg{inPage: inPage, svgState: svgState{
		colour: ink, width: 1, origin: vg.Point{Y: s.height}, across: vg.Point{X: 1}, up: vg.Point{Y: -1},
	}}
}

func (c *svg) printf(format string, args ...any) { fmt.Fprintf(&c.out, format, args...) }

func escape(s string) string {
	var b strings.Builder
	_ = xml.EscapeText(&b, []byte(s)) // a Builder does not fail
	return b.String()
}

func (c *svg) series(name string, draw func()) {
	if c.lastLink = nil; name == "" {
		c.printf("<g>")
	} else {
		c.printf(`<g data-series="%s">`, escape(name))
	}
	draw()
	c.printf("</g>\n")
}

func (c *svg) mark(tip, link string, area vg.Path, draw func()) {
	// One stop for Tab is enough for a row of marks that lead to one page, or to none.
	element, tabindex := "g", 0
	if c.lastLink != nil && *c.lastLink == link {
		tabindex = -1
	}
	switch c.lastLink = &link; {
	case !c.inPage:
		c.printf("<g><title>%s</title>", escape(tip))
	case link == "":
		c.printf(`<g class="mark" role="img" aria-label="%s" tabindex="%d">`, escape(tip), tabindex)
	default:
		element = "a"
		c.printf(`<a class="mark" href="%s" aria-label="%s" tabindex="%d">`, escape(link), escape(tip), tabindex)
	}
	draw()
	c.printf(`<path class="area" d="%s" fill-opacity="0" pointer-events="all"/></%s>`, c.outline(area), element)
}

func (c *svg) SetLineWidth(width vg.Length)                { c.width = width }
func (c *svg) SetLineDash(dashes []vg.Length, _ vg.Length) { c.dashes = dashes }
func (c *svg) Translate(p vg.Point)                        { c.origin = c.place(p) }
func (c *svg) Push()                                       { c.saved = append(c.saved, c.svgState) }

func (c *svg) Pop() {
	last := len(c.saved) - 1
	c.svgState, c.saved = c.saved[last], c.saved[:last]
}

func (c *svg) SetColor(colour color.Color) {
	if c.colour = ink; colour != nil {
		c.colour = color.NRGBAModel.Convert(colour).(color.NRGBA)
	}
}

func (c *svg) Scale(x, y float64) {
	c.across, c.up = c.across.Scale(vg.Length(x)), c.up.Scale(vg.Length(y))
}

func (c *svg) Rotate(radians float64) {
	sin, cos := vg.Length(math.Sin(radians)), vg.Length(math.Cos(radians))
	c.across, c.up = c.across.Scale(cos).Add(c.up.Scale(sin)), c.up.Scale(cos).Sub(c.across.Scale(sin))
}

func (c *svg) place(p vg.Point) vg.Point {
	return c.origin.Add(c.across.Scale(p.X)).Add(c.up.Scale(p.Y))
}

func (c *svg) Stroke(path vg.Path) {
	if c.colour.A == 0 || c.width <= 0 {
		return
	}
	c.printf(`<path d="%s" fill="none" %s stroke-width="%s"`, c.outline(path), c.paint("stroke"), number(c.width))
	if len(c.dashes) > 0 {
		lengths := make([]string, len(c.dashes))
		for i, d := range c.dashes {
			lengths[i] = number(d)
		}
		c.printf(` stroke-dasharray="%s"`, strings.Join(lengths, " "))
	}
	c.printf("/>")
}

func (c *svg) Fill(path vg.Path) { c.printf(`<path d="%s" %s/>`, c.outline(path), c.paint("fill")) }

func (c *svg) FillString(face font.Face, at vg.Point, s string) {
	at = c.place(at)
	// The length keeps the text in its place where the reader has only a wider font.
	c.printf(`<text x="%s" y="%s" font-size="%s" textLength="%s" lengthAdjust="spacingAndGlyphs" pointer-events="auto" %s`,
		number(at.X), number(at.Y), number(face.Font.Size), number(face.Width(s)), c.paint("fill"))
	if angle := math.Atan2(float64(c.across.Y), float64(c.across.X)); angle != 0 {
		c.printf(` transform="rotate(%.0f %s %s)"`, angle*180/math.Pi, number(at.X), number(at.Y))
	}
	c.printf(">%s</text>", escape(s))
}

func (c *svg) DrawImage(vg.Rectangle, image.Image) { panic("chart: figures have no images") }

func (c *svg) paint(property string) string {
	value := hex(c.colour)
	if c.inPage && value == hex(ink) {
		value = "currentColor"
	}
	if c.colour.A == 0xff {
		return fmt.Sprintf(`%s="%s"`, property, value)
	}
	return fmt.Sprintf(`%s="%s" %[1]s-opacity="%.2[3]f"`, property, value, float64(c.colour.A)/0xff)
}

func (c *svg) outline(path vg.Path) string {
	var d strings.Builder
	for _, part := range path {
		switch part.Type {
		case vg.CloseComp:
			d.WriteByte('Z')
			continue
		case vg.MoveComp:
			d.WriteByte('M')
		case vg.LineComp:
			d.WriteByte('L')
		default:
			panic("chart: figures have only straight lines")
		}
		at := c.place(part.Pos)
		d.WriteString(number(at.X) + " " + number(at.Y))
	}
	return d.String()
}

func number(l vg.Length) string {
	return strconv.FormatFloat(math.Round(float64(l)*10)/10, 'f', -1, 64)
}
