// Package chart draws the figures of a sweep or a trial. One drawing serves the
// pages, as SVG that follows their theme, and papers, as SVG or PDF.
package chart

import "github.com/gcfarm/gcfarm/internal/report/analysis"

// Figure is one panel.
type Figure struct {
	Title, Subtitle string
	X, Y            Axis
	Series          []Series
	// Lanes are rows of spans along X, above the plot.
	Lanes []Lane
	// Turns are labelled places along X.
	Turns []Turn
	// Notes say what the plot cannot show, such as cells that failed.
	Notes []string
	// Failures says that some of the notes are of that kind.
	Failures bool

	// bars says that each series is one horizontal bar, named on the Y axis.
	bars bool
	// dodge sets the series a little apart, so that whiskers at one X do not hide
	// each other.
	dodge bool
	// wide asks for the width of a page.
	wide bool
}

// Axis is a labelled scale.
type Axis struct {
	Label string
	// Unit scales the ticks, and its name follows the label.
	Unit analysis.Unit
	Log  bool
	// Ticks, if given, replace round numbers.
	Ticks []Tick
	// Include holds values that the axis must reach, such as 0.
	Include []float64
	// Tight ends a linear axis at its last value, not at the next round one.
	Tight bool
}

// Tick is a labelled place on an axis.
type Tick struct {
	At    float64
	Label string
}

// Series is a set of points in one style.
type Series struct {
	Name string
	// Caveat follows the name, so that no series looks better than it is.
	Caveat string
	Style  Style
	Points []Point
	// Line joins the points, and Area fills the space beneath them.
	Line, Area bool
	// Unmarked leaves out the points' glyphs, and Band draws their intervals as
	// a ribbon in place of whiskers.
	Unmarked, Band bool
}

func (s Series) label() string {
	if s.Caveat == "" {
		return s.Name
	}
	return s.Name + " (" + s.Caveat + ")"
}

// Point is a value with its interval in each direction.
type Point struct {
	X, Y Value
	// Tip is shown on hover, and Link is where a click leads.
	Tip, Link string
	// Hollow marks a point that is not to be relied on.
	Hollow bool
	// Detached leaves out the line from the point before.
	Detached bool
}

// Turn is a place at which a series changed.
type Turn struct {
	At       float64
	Label    string
	Doubtful bool
}

// Value is a coordinate between two bounds.
type Value struct{ At, Low, High float64 }

func exactly(v float64) Value { return Value{v, v, v} }

func estimated(e analysis.Estimate) Value {
	return Value{e.Median, min(e.Low, e.Median), max(e.High, e.Median)}
}

// Lane is a named row of spans.
type Lane struct {
	Name  string
	Style Style
	Spans []Span
}

// Span is a stretch of the X axis.
type Span struct {
	From, To float64
	Tip      string
}

// Empty reports whether the figure has nothing to draw but its notes.
func (f *Figure) Empty() bool {
	for _, s := range f.Series {
		if len(s.Points) > 0 {
			return false
		}
	}
	return len(f.Lanes) == 0
}
