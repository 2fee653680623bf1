package analysis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/store/trial"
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

// worst returns the end of the cell's interval that is nearer to breaking the
// bound. It reports false unless every ok trial has the metric.
func (r Requirement) worst(c *Cell) (float64, bool) {
	e := c.Estimate(r.Metric)
	if r.Operator[0] == '>' {
		return e.Low, e.N > 0 && e.N == c.OK
	}
	return e.High, e.N > 0 && e.N == c.OK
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
	value, ok := r.worst(c)
	margin := r.margin(value)
	return ok && c.sound() && (margin > 0 || margin == 0 && strings.HasSuffix(r.Operator, "="))
}

// Price is what a hardware class charges, in any currency for any period.
type Price struct {
	CPU float64 `json:"cpu"`
	GiB float64 `json:"gib"`
}

// Prices holds a price for each hardware class that has one.
type Prices map[string]Price

// ParsePrices reads prices such as epyc:cpu=0.03,gib=0.004, for classes that
// the cells ran on.
func ParsePrices(texts []string, cells []*Cell) (Prices, error) {
	prices := Prices{}
	classes := Values(cells, trial.HardwareAxis)
	for _, text := range texts {
		at := strings.LastIndex(text, ":")
		if at < 0 {
			return nil, fmt.Errorf("price %q is not CLASS:cpu=X,gib=Y", text)
		}
		class := strings.TrimSpace(text[:at])
		if !slices.Contains(classes, class) {
			return nil, fmt.Errorf("price %q: %w", text, catalog.Unknown("hardware class", class, classes))
		}
		if _, twice := prices[class]; twice {
			return nil, fmt.Errorf("hardware class %q has two prices", class)
		}
		var price Price
		for part := range strings.SplitSeq(text[at+1:], ",") {
			name, value, _ := strings.Cut(part, "=")
			n, err := parseNumber(value)
			into := map[string]*float64{"cpu": &price.CPU, "gib": &price.GiB}[strings.ToLower(strings.TrimSpace(name))]
			if into == nil || err != nil || n < 0 {
				return nil, fmt.Errorf("price %q: %q is not cpu=X or gib=Y with a number of 0 or more", text, part)
			}
			*into = n
		}
		prices[class] = price
	}
	return prices, nil
}

const costName = "cost"

// Cost returns the metric that prices a trial's CPUs and peak RSS.
func (p Prices) Cost() Metric {
	return Metric{
		Name: costName, Title: "Cost", Unit: Money,
		Help: "CPUs times the price of one, plus peak RSS times the price of a GiB.",
		read: func(c *Cell, r *trial.Record) (float64, bool) {
			price, ok := p[c.Value(trial.HardwareAxis)]
			if !ok || r.CPUs == 0 || r.MaxRSSBytes == nil {
				return 0, false
			}
			return float64(r.CPUs)*price.CPU + float64(*r.MaxRSSBytes)/(1<<30)*price.GiB, true
		},
	}
}

// LookupMetric is the function of that name, and also finds cost.
func (p Prices) LookupMetric(name string) (Metric, error) {
	if !strings.EqualFold(strings.TrimSpace(name), costName) {
		return LookupMetric(name)
	}
	if len(p) == 0 {
		return Metric{}, fmt.Errorf("%s needs a price, as in CLASS:cpu=0.03,gib=0.004", costName)
	}
	return p.Cost(), nil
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
