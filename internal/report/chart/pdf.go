package chart

import (
	"image/color"
	"io"

	"golang.org/x/text/encoding/charmap"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgpdf"
)

// WritePDF writes the figures as one page, with its font embedded.
func WritePDF(w io.Writer, figures ...*Figure) error {
	s := newSheet(figures)
	c := pdf{vgpdf.New(s.width, s.height)}
	s.draw(c)
	_, err := c.WriteTo(w)
	return err
}

type pdf struct{ *vgpdf.Canvas }

func (pdf) series(_ string, draw func())             { draw() }
func (pdf) mark(_, _ string, _ vg.Path, draw func()) { draw() }

// SetColor hands over the channels as they are. vgpdf takes them for that, and
// with the usual product of channel and opacity a faint colour would turn grey.
func (c pdf) SetColor(colour color.Color) {
	c.Canvas.SetColor(color.RGBA(color.NRGBAModel.Convert(colour).(color.NRGBA)))
}

// FillString converts to the code page in which vgpdf embeds fonts. Without
// that, µ and × would each come out as two wrong letters.
func (c pdf) FillString(face font.Face, at vg.Point, s string) {
	var encoded []byte
	for _, r := range s {
		b, ok := charmap.Windows1252.EncodeRune(r)
		if !ok {
			b = '?'
		}
		encoded = append(encoded, b)
	}
	c.Canvas.FillString(face, at, string(encoded))
}
