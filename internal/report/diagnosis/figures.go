package diagnosis

import (
	"strings"

	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/store/trial"
)

// Figure is one of the figures that findings rest on, in words.
type Figure struct {
	Name, Value string
	// Rate is the value for each second, where that means something.
	Rate string
}

// String writes the value, and its rate if it has one.
func (f Figure) String() string { return strings.TrimSuffix(f.Value+", "+f.Rate, ", ") }

// Figures returns those that a record has, for commands and pages alike.
func Figures(r *trial.Record) []Figure {
	var figures []Figure
	if r.LiveBytes != nil && r.LiveIsUpperBound {
		figures = append(figures, Figure{Name: "live set", Value: "at most " + size(*r.LiveBytes)})
	} else if r.LiveBytes != nil {
		figures = append(figures, Figure{Name: "live set", Value: size(*r.LiveBytes)})
	}
	flow := func(name string, bytes *int64) {
		if bytes == nil {
			return
		}
		figure := Figure{Name: name, Value: size(*bytes)}
		if r.WallNS != nil && *r.WallNS > 0 && *bytes > 0 {
			figure.Rate = analysis.BytesPerSecond.Format(share(*bytes, *r.WallNS) * float64(second))
		}
		figures = append(figures, figure)
	}
	flow("allocated", r.AllocatedBytes)
	flow("promoted", r.PromotedBytes)
	if r.PauseShare != nil {
		figures = append(figures, Figure{Name: "time paused", Value: percent(*r.PauseShare)})
	}
	return figures
}
