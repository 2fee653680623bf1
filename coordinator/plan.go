package coordinator

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/internal/sweep"
	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store/tables"
	"github.com/gcfarm/gcfarm/store/trial"
)

// A plan is a sweep expanded for the fleet of one moment.
type plan struct {
	cells    []tables.Cell
	searches []tables.Search
	hardware []string
	warnings []trial.Warning
}

// expand plans a sweep. fixed says that the fleet will not grow.
func expand(definition *sweep.Sweep, fleet *fleet, fixed bool) (*plan, error) {
	cells, err := definition.Cells(fleet.classes())
	if err != nil {
		return nil, err
	}
	p := &plan{cells: make([]tables.Cell, 0, len(cells))}
	searches := map[string]int{}
	skipped := map[wire.Need]bool{}
	for _, c := range cells {
		stored := tables.Cell{Spec: definition.Spec(c), Unsupported: c.Unsupported}
		if len(definition.Hardware) == 0 && c.Unsupported == "" {
			need := wire.NeedOf(stored.Spec)
			need.CPUs = 0
			if _, ok := skipped[need]; !ok {
				skipped[need] = p.skips(need, fleet)
			}
			if skipped[need] {
				continue
			}
		}
		// A larger worker of the class may yet join. But where the user named no class,
		// and another one runs the cell, nobody asked to wait for that.
		if most, known := fleet.mostCPUs[c.Hardware]; known && c.CPUs > most && c.Unsupported == "" &&
			(fixed || len(definition.Hardware) == 0 && fleet.meetsElsewhere(wire.NeedOf(stored.Spec))) {
			stored.Unsupported = fmt.Sprintf("the trial needs %d CPUs, and the workers of hardware %q have at most %d", c.CPUs, c.Hardware, most)
		}
		if c.MinHeapCollector != "" && stored.Unsupported == "" {
			stored.Multiple, stored.Search = c.Size.Multiple, p.searchFor(definition, c, searches)
		}
		if c.Hardware != "" && !slices.Contains(p.hardware, c.Hardware) {
			p.hardware = append(p.hardware, c.Hardware)
		}
		p.cells = append(p.cells, stored)
	}
	return p, p.checkRunnable()
}

// checkRunnable refuses a plan of which the fleet has left nothing to run.
func (p *plan) checkRunnable() error {
	switch {
	case slices.ContainsFunc(p.cells, func(c tables.Cell) bool { return c.Unsupported == "" }):
		return nil
	case len(p.warnings) > 0:
		return errors.New("no cell can run: " + p.warnings[0].Message)
	}
	return errors.New("no cell can run: " + p.cells[0].Unsupported)
}

// cautions says what a plan leaves out, cannot run and would wait for.
func (p *plan) cautions(fleet *fleet) []string {
	var texts, fates []string
	for _, w := range p.warnings {
		texts = append(texts, w.Message)
	}
	counts, waits := map[string]int{}, map[wire.Need]string{}
	for i := range p.cells {
		var fate string
		c := &p.cells[i]
		switch need := wire.NeedOf(c.Spec); {
		case c.Unsupported != "":
			fate = "cannot run: " + c.Unsupported
		case fleet.pool(need).workers > 0:
			continue
		case need.Hardware == "":
			fate = "will wait: " + fleet.lack(need)
		default:
			if waits[need] == "" {
				waits[need] = fmt.Sprintf("will wait for a worker of hardware %q: %s", need.Hardware, fleet.lack(need))
			}
			fate = waits[need]
		}
		if counts[fate]++; counts[fate] == 1 {
			fates = append(fates, fate)
		}
	}
	for _, fate := range fates {
		texts = append(texts, analysis.Plural(counts[fate], "cell")+" "+fate)
	}
	return texts
}

// skips reports whether to leave a need out because its class lacks software
// that another class has. The user did not ask for this class, so the sweep
// should not wait for it.
func (p *plan) skips(need wire.Need, fleet *fleet) bool {
	var lack error
	elsewhere := false
	for _, g := range fleet.groups {
		err := g.offer.CheckSoftware(need)
		switch {
		case g.offer.Hardware != need.Hardware:
			elsewhere = elsewhere || err == nil
		case err == nil:
			return false
		default:
			lack = err
		}
	}
	if lack == nil || !elsewhere {
		return false
	}
	p.warnings = addWarning(p.warnings, "hardware-skipped", fmt.Sprintf("some cells are left out on hardware %q: %v", need.Hardware, lack))
	return true
}

// maxWarnings keeps a sweep's record small, since each change rewrites it.
const maxWarnings = 20

func addWarning(warnings []trial.Warning, code, message string) []trial.Warning {
	if w := (trial.Warning{Code: code, Message: message}); len(warnings) < maxWarnings && !slices.Contains(warnings, w) {
		return append(warnings, w)
	}
	return warnings
}

// adopt stores a plan and makes it the sweep's.
func (r *run) adopt(ch *change, p *plan) error {
	if err := ch.PutCells(r.ID, p.cells); err != nil {
		return err
	}
	for i := range p.searches {
		if err := recall(ch.Tx, &p.searches[i]); err != nil {
			return err
		}
		if err := ch.PutSearch(r.ID, i, &p.searches[i]); err != nil {
			return err
		}
	}
	r.Planned, r.Cells, r.Total, r.Hardware = true, len(p.cells), 0, p.hardware
	r.Warnings = append(r.Warnings, p.warnings...)
	return r.reload(ch)
}

// reload brings memory up to date with a plan that was stored.
func (r *run) reload(ch *change) error {
	planned, err := loadRun(ch.Tx, r.Sweep)
	if err != nil {
		return err
	}
	*r, ch.touched[r] = *planned, true
	return nil
}

// planLate plans a sweep that was accepted while there was no worker.
func (r *run) planLate(ch *change, fleet *fleet) error {
	data, err := ch.Definition(r.ID)
	if err != nil {
		return err
	}
	var definition sweep.Sweep
	var p *plan
	if err = json.Unmarshal(data, &definition); err == nil {
		p, err = expand(&definition, fleet, false)
	}
	if err != nil {
		// Too late to refuse it: with these classes it is too large, or empty.
		r.Cancelled = true
		p = &plan{warnings: addWarning(nil, "not-planned", fmt.Sprintf("the sweep cannot run on hardware %s: %v", strings.Join(fleet.classes(), ", "), err))}
	}
	return r.adopt(ch, p)
}
