package sweep

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/internal/yamlfile"
	"github.com/gcfarm/gcfarm/store/trial"
)

// baseline reads "baseline", after the axes and repeats, just as the commands read --baseline.
func (p *parser) baseline(n *yamlfile.Node) error {
	text, err := yamlfile.Single(n, "baseline", yamlfile.AsIs)
	if err != nil || p.sweep.checkSize(p.sweep.Hardware) != nil {
		return err // a fault of the axes is reported as theirs
	}
	var configs []trial.Cell
	for cell := range p.sweep.cells(p.sweep.Hardware) {
		configs = append(configs, cell.Cell)
	}
	baseline, err := analysis.ParseSelector(text, analysis.Unmeasured(configs))
	if err != nil {
		return fmt.Errorf("baseline: %w", err)
	}
	if !slices.ContainsFunc(analysis.Baselines(configs, baseline), func(base int) bool { return base >= 0 }) {
		return fmt.Errorf("baseline: no cell differs from one of %s only in its %s, so there is nothing to compare", baseline, baseline.Axis.Name())
	}
	p.sweep.Baseline, p.baselineAxis = baseline.String(), baseline.Axis
	return nil
}

// checkDecide refuses a sweep that could never decide.
func (p *parser) checkDecide() error {
	switch r := p.sweep.Repeats; {
	case r.Precision > 0:
		return errors.New("repeats: give decide or precision, not both")
	case r.Max < analysis.MinForInterval:
		return fmt.Errorf("repeats: decide needs a max of at least %d", analysis.MinForInterval)
	case p.sweep.Baseline == "":
		return errors.New("repeats: decide needs a baseline to decide against, such as 'baseline: build=base'")
	case p.baselineAxis == trial.HardwareAxis:
		return errors.New("repeats: decide compares trials that take turns on one machine, so its baseline cannot be a hardware class")
	}
	return nil
}
