package policy

import "math"

// newestWeight is the share of the latest sample in a series' mean and variance.
const newestWeight = 0.3

// series predicts the next of a sequence of measurements. Until it has one, it
// predicts the guess that it was made with.
type series struct {
	mean, variance float64
	sampled        bool
}

func (s *series) add(x float64) {
	if !s.sampled {
		*s = series{mean: x, sampled: true}
		return
	}
	s.mean += newestWeight * (x - s.mean)
	s.variance += newestWeight * ((x-s.mean)*(x-s.mean) - s.variance)
}

// predict errs on the high side, by half a standard deviation.
func (s *series) predict() float64 { return s.mean + math.Sqrt(s.variance)/2 }
