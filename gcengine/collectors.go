package gcengine

import (
	"fmt"
	"strings"

	"github.com/gcfarm/gcfarm/gcengine/internal/collector/g1"
	"github.com/gcfarm/gcfarm/gcengine/internal/collector/genzgc"
	"github.com/gcfarm/gcfarm/gcengine/internal/collector/immix"
	"github.com/gcfarm/gcfarm/gcengine/internal/collector/markcompact"
	"github.com/gcfarm/gcfarm/gcengine/internal/collector/marksweep"
	"github.com/gcfarm/gcfarm/gcengine/internal/collector/nogc"
	"github.com/gcfarm/gcfarm/gcengine/internal/collector/semispace"
	"github.com/gcfarm/gcfarm/gcengine/internal/collector/sgen"
	"github.com/gcfarm/gcfarm/gcengine/internal/collector/zgc"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// plans is the registry of collectors.
func plans() []vm.Plan {
	return []vm.Plan{nogc.Plan(), semispace.Plan(), marksweep.Plan(), markcompact.Plan(), immix.Plan(), immix.StickyPlan(), sgen.Plan(), g1.Plan(), zgc.Plan(), genzgc.Plan()}
}

// Collector describes one of the engine's collectors.
type Collector struct {
	Name    string
	Summary string
	// Options lists the names that [Config.Options] may set.
	Options []Option
}

// Collectors lists the collectors, simplest first.
func Collectors() []Collector {
	var list []Collector
	for _, p := range plans() {
		c := Collector{Name: p.Name, Summary: p.Summary}
		for _, o := range p.Table() {
			c.Options = append(c.Options, Option(o))
		}
		list = append(list, c)
	}
	return list
}

func findPlan(name string) (vm.Plan, error) {
	var names []string
	for _, p := range plans() {
		if strings.EqualFold(p.Name, name) {
			return p, nil
		}
		names = append(names, p.Name)
	}
	return vm.Plan{}, fmt.Errorf("unknown collector %q; the valid ones are %s", name, strings.Join(names, ", "))
}
