package chart

import (
	"fmt"
	"hash/crc32"
	"image/color"
	"math"

	"gonum.org/v1/plot/vg"
)

// Style tells one series from another by colour, glyph and dashes, so that
// colour never has to do it alone.
type Style struct {
	Color color.NRGBA
	glyph glyph
	dash  int
}

// The colours of text and lines. A page replaces them with its own text colour,
// at the same opacity.
var (
	ink   = color.NRGBA{0x1b, 0x22, 0x2c, 0xff}
	muted = fade(ink, 0.72)
	rule  = fade(ink, 0.35)
	grid  = fade(ink, 0.1)
)

func fade(c color.NRGBA, opacity float64) color.NRGBA {
	c.A = uint8(math.Round(255 * opacity))
	return c
}

func rgb(hex uint32) color.NRGBA {
	return color.NRGBA{uint8(hex >> 16), uint8(hex >> 8), uint8(hex), 0xff}
}

func hex(c color.NRGBA) string { return fmt.Sprintf("#%02x%02x%02x", c.R, c.G, c.B) }

// palette returns the i-th of Okabe and Ito's colours, which readers with any
// common colour-vision deficiency can tell apart.
func palette(i int) Style {
	colors := [...]uint32{0x0072b2, 0xd55e00, 0x009e73, 0xe69f00, 0x56b4e9, 0xcc79a7, 0x8c8c8c}
	return Style{Color: rgb(colors[i%len(colors)]), glyph: glyph(i % int(glyphs)), dash: i / len(colors)}
}

type namedColor struct {
	name  string
	color uint32
}

// StyleOf returns the style that a collector has everywhere. The engine's
// collectors have Okabe and Ito's colours; those of other runtimes have hues
// after Paul Tol's muted scheme, and dashed lines.
func StyleOf(collector string) Style {
	for i, name := range [...]string{"g1", "zgc", "sgen", "marksweep", "semispace", "markcompact", "nogc"} {
		if name == collector {
			return palette(i)
		}
	}
	// That scheme has no more colours, so the later collectors have darker ones.
	for i, later := range [...]namedColor{{"immix", 0x6a3d9a}, {"sticky-immix", 0xb0267a}, {"genzgc", 0xa61c1c}} {
		if later.name == collector {
			return Style{Color: rgb(later.color), glyph: glyph((i + 2) % int(glyphs))}
		}
	}
	peers := [...]namedColor{
		{"jvm/serial", 0x999933}, {"jvm/parallel", 0x44aa99}, {"jvm/g1", 0x7566cc}, {"jvm/zgc", 0xcc6677},
		{"jvm/shenandoah", 0xaa4499}, {"mono/sgen", 0x9c6b3c}, {"go/gc", 0x607d9a},
	}
	for i, peer := range peers {
		if peer.name == collector {
			return Style{Color: rgb(peer.color), glyph: glyph((i + 3) % int(glyphs)), dash: 1}
		}
	}
	sum := int(crc32.ChecksumIEEE([]byte(collector)) >> 1)
	return Style{Color: rgb(peers[sum%len(peers)].color), glyph: glyph(sum / len(peers) % int(glyphs)), dash: 2}
}

// Hex returns the colour as #rrggbb.
func (s Style) Hex() string { return hex(s.Color) }

// variant returns the style of a collector's n-th set of options or build.
func (s Style) variant(n int) Style {
	s.glyph = (s.glyph + glyph(n)) % glyphs
	s.dash += n
	return s
}

func (s Style) dashes() []vg.Length {
	return [...][]vg.Length{nil, {6, 3}, {1.5, 3}, {8, 3, 1.5, 3}}[s.dash%4]
}

type glyph int

const (
	circle glyph = iota
	square
	triangle
	diamond
	wedge
	pentagon
	star
	glyphs
)

// path returns the glyph's outline. All are polygons, which every canvas draws
// alike.
func (g glyph) path(at vg.Point, radius vg.Length) vg.Path {
	shape := [glyphs]struct {
		corners           int
		turn, size, notch float64
	}{
		circle: {12, 0, 1, 1}, square: {4, 0.125, 1.25, 1}, triangle: {3, 0.25, 1.4, 1}, diamond: {4, 0, 1.3, 1},
		wedge: {3, 0.75, 1.4, 1}, pentagon: {5, 0.25, 1.15, 1}, star: {8, 0.125, 1.5, 0.45},
	}[g]
	corners := make([]vg.Point, shape.corners)
	for i := range corners {
		r := float64(radius) * shape.size
		if i%2 == 1 {
			r *= shape.notch
		}
		sin, cos := math.Sincos(2 * math.Pi * (shape.turn + float64(i)/float64(shape.corners)))
		corners[i] = at.Add(vg.Point{X: vg.Length(r * cos), Y: vg.Length(r * sin)})
	}
	return polygon(corners...)
}

func polyline(points ...vg.Point) vg.Path {
	var path vg.Path
	for i, p := range points {
		if i == 0 {
			path.Move(p)
		} else {
			path.Line(p)
		}
	}
	return path
}

func polygon(points ...vg.Point) vg.Path {
	path := polyline(points...)
	path.Close()
	return path
}

func box(x0, y0, x1, y1 vg.Length) vg.Path {
	return vg.Rectangle{Min: vg.Point{X: x0, Y: y0}, Max: vg.Point{X: x1, Y: y1}}.Path()
}
