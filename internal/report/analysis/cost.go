package analysis

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/store/trial"
)

// Price is what a hardware class charges for an hour, in any currency.
type Price struct {
	CPU float64 `json:"cpu"`
	GiB float64 `json:"gib"`
}

// Prices holds a price for each hardware class that has one.
type Prices map[string]Price

// ParsePrices reads prices such as epyc:cpu=0.03,gib=0.004, for classes that
// the cells ran on. All must price the same things, since what one leaves blank
// is not free.
func ParsePrices(texts []string, cells []*Cell) (Prices, error) {
	prices := Prices{}
	classes := Values(cells, trial.HardwareAxis)
	blank, given := map[string]string{}, map[string]bool{}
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
		unset := map[string]*float64{"cpu": &price.CPU, "gib": &price.GiB}
		for part := range strings.SplitSeq(text[at+1:], ",") {
			name, value, _ := strings.Cut(part, "=")
			name = strings.ToLower(strings.TrimSpace(name))
			n, err := parseNumber(value)
			if unset[name] == nil || err != nil || n < 0 {
				return nil, fmt.Errorf("price %q: %q is not cpu=X or gib=Y, once each, with a number of 0 or more", text, part)
			}
			*unset[name], given[name] = n, true
			delete(unset, name)
		}
		for name := range unset {
			blank[name] = class
		}
		prices[class] = price
	}
	for _, name := range slices.Sorted(maps.Keys(blank)) {
		if given[name] {
			return nil, fmt.Errorf("the price of %q leaves %s blank, which another class prices; write %[2]s=0 if it is free", blank[name], name)
		}
	}
	return prices, nil
}

const costName = "cost"

// Cost returns the metric that prices a trial's work.
func (p Prices) Cost() Metric {
	return Metric{
		Name: costName, Title: "Cost", Unit: Money,
		Help: "The hourly rate is CPUs times the price of one, plus peak RSS times the price of a GiB. A run costs that rate times its time; a service costs the rate.",
		read: func(c *Cell, r *trial.Record) (float64, bool) {
			price, ok := p[c.Value(trial.HardwareAxis)]
			if !ok || r.CPUs == 0 || r.MaxRSSBytes == nil {
				return 0, false
			}
			hourly := float64(r.CPUs)*price.CPU + float64(*r.MaxRSSBytes)/(1<<30)*price.GiB
			if c.service {
				return hourly, true
			}
			ns, ok := elapsed(c, r)
			if done, counted := succeeded(c, r); counted && done > 0 && c.leastWork > 0 {
				ns *= c.leastWork / done
			}
			return hourly * ns / float64(time.Hour), ok
		},
	}
}

// CostBasis says what the cell's cost is for: "an hour" of a service, or "a run".
func (c *Cell) CostBasis() string {
	if c.service {
		return "an hour"
	}
	return "a run"
}

// setLeastWork finds the fewest operations that a workload did. Runs of it are
// priced for that many, so that doing more in one run does not count as dearer.
func setLeastWork(cells []*Cell) {
	counted := slices.DeleteFunc(slices.Clone(cells), func(c *Cell) bool { return c.fewestOperations <= 0 })
	for _, group := range groupBy(counted, func(c *Cell) string { return c.Label(trial.WorkloadAxis) }) {
		least := group[0].fewestOperations
		for _, c := range group {
			least = min(least, c.fewestOperations)
		}
		for _, c := range group {
			c.leastWork = float64(least)
		}
	}
}

// cheapest returns the cell that costs less than every other, if the trials show one to.
func (p Prices) cheapest(cells []*Cell) *Cell {
	cost := p.Cost()
	priced := slices.DeleteFunc(slices.Clone(cells), func(c *Cell) bool { return !c.sound() || !c.has(cost) })
	if len(priced) < 2 {
		return nil
	}
	if best, tied := rank(priced, []Metric{cost}); len(tied) == 0 {
		return best
	}
	return nil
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
