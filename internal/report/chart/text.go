package chart

import (
	"image/color"
	"strings"
	"unicode"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
)

func textStyle(size vg.Length, c color.Color) text.Style {
	return text.Style{
		Color: c, Font: font.From(font.Font{Typeface: "Liberation", Variant: "Sans"}, size),
		YAlign: text.YCenter, Handler: plot.DefaultTextHandler,
	}
}

func words(s string) []string {
	return strings.FieldsFunc(s, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
}

// wrap breaks any text into lines of at most a width. It drops nothing, since
// related names may differ anywhere.
func wrap(s string, size, width vg.Length) (lines []string) {
	face := font.DefaultCache.Lookup(textStyle(size, ink).Font, size)
	var line string
	var used vg.Length
	add := func(gap, part string) {
		if line != "" && used+face.Width(gap+part) > width {
			lines, line, used = append(lines, line), "", 0
		}
		if line != "" {
			part = gap + part
		}
		line, used = line+part, used+face.Width(part)
	}
	for _, word := range words(s) {
		if face.Width(word) <= width {
			add(" ", word)
			continue
		}
		gap := " "
		for _, r := range word {
			add(gap, string(r))
			gap = ""
		}
	}
	if line != "" {
		lines = append(lines, line)
	}
	return lines
}

// shorten makes one line of at most a width, for a text that stands whole elsewhere.
func shorten(s string, size, width vg.Length) string {
	style := textStyle(size, ink)
	runes := []rune(strings.Join(words(s), " "))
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
