package analysis

import (
	"fmt"
	"strings"
)

// Requirement is a bound on a metric.
type Requirement struct {
	Metric Metric
	// Operator is <, <=, > or >=.
	Operator string
	Limit    float64

	text string
}

// ParseRequirement reads a bound such as latency_p99<=20ms. Prices define the
// metric cost.
func ParseRequirement(text string, prices Prices) (Requirement, error) {
	at := strings.IndexAny(text, "<>")
	if at < 0 {
		return Requirement{}, fmt.Errorf("requirement %q needs one of <=, <, >= or >, as in 'latency_p99<=20ms' (quote it in a shell)", text)
	}
	limit := strings.TrimPrefix(text[at+1:], "=")
	r := Requirement{Operator: text[at : len(text)-len(limit)]}
	var err error
	if r.Metric, err = prices.LookupMetric(text[:at]); err == nil {
		r.Limit, err = r.Metric.Unit.Parse(limit)
	}
	if err != nil {
		return Requirement{}, fmt.Errorf("requirement %q: %w", text, err)
	}
	r.text = r.Metric.Name + r.Operator + strings.TrimSpace(limit)
	return r, nil
}

func (r Requirement) String() string { return r.text }

// ToleratesErrors reports whether the requirement is an upper bound on error_rate.
func (r Requirement) ToleratesErrors() bool {
	return r.Metric.Name == errorRateName && r.Operator[0] == '<'
}

// bounded returns the metrics that must keep the bound. A collector can trade
// pauses for stalls, so a limit on pauses is one on the stalls that were measured.
func (r Requirement) bounded(c *Cell) []Metric {
	if r.Metric.AboutPauses() && r.Operator[0] == '<' {
		if stalls := r.Metric.stalls(); c.has(stalls) {
			return []Metric{r.Metric, stalls}
		}
	}
	return []Metric{r.Metric}
}

// worst returns the end of the cell's intervals that is nearest to breaking the
// bound, and its metric. It reports false unless every ok trial has the figure.
func (r Requirement) worst(c *Cell) (value float64, of Metric, ok bool) {
	for i, m := range r.bounded(c) {
		e := c.Estimate(m)
		end := e.High
		if r.Operator[0] == '>' {
			end = e.Low
		}
		if i == 0 {
			value, of, ok = end, m, e.N > 0 && e.N == c.OK
		} else if end > value {
			value, of = end, m
		}
	}
	if r.ToleratesErrors() {
		value = max(value, c.errorShare()) // the interval leaves out the worst trials
	}
	return value, of, ok
}

// margin is positive for a value on the right side of the limit.
func (r Requirement) margin(value float64) float64 {
	if r.Operator[0] == '>' {
		return value - r.Limit
	}
	return r.Limit - value
}

// MetBy reports whether the cell keeps the bound across its whole interval.
func (r Requirement) MetBy(c *Cell) bool {
	value, _, ok := r.worst(c)
	margin := r.margin(value)
	return ok && c.Completed() && (margin > 0 || margin == 0 && strings.HasSuffix(r.Operator, "="))
}

// ParseRecommendOptions reads requirements, keys and prices as users write them.
func ParseRecommendOptions(require, minimize, prices []string, cells []*Cell) (RecommendOptions, error) {
	var options RecommendOptions
	var err error
	if options.Prices, err = ParsePrices(prices, cells); err != nil {
		return options, err
	}
	for _, text := range require {
		r, err := ParseRequirement(text, options.Prices)
		if err != nil {
			return options, err
		}
		options.Require = append(options.Require, r)
	}
	for _, name := range minimize {
		m, err := options.Prices.LookupMetric(name)
		if err != nil {
			return options, fmt.Errorf("minimize: %w", err)
		}
		options.Minimize = append(options.Minimize, m)
	}
	return options, nil
}
