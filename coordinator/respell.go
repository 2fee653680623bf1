package coordinator

import (
	"cmp"
	"slices"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store/tables"
	"github.com/gcfarm/gcfarm/store/trial"
)

// A sweep may name a class, build or runtime before any worker has announced it, and
// in other letter case. It then takes the worker's spelling, just as if that worker had
// come first, so that its records match those of other sweeps.

// spellings maps the names of one axis to what they become.
type spellings map[string]string

func (s spellings) of(name string) string { return cmp.Or(s[name], name) }

// spellingsOf finds the names on an axis that workers spell otherwise. A name that
// a worker has answered to stays, even if none has announced it since a restart.
func (r *run) spellingsOf(name func(wire.Need) string, announced []string) spellings {
	s := spellings{}
	for _, l := range r.lanes {
		old := name(l.need)
		spelled := catalog.Spell(old, announced)
		if spelled != old && !slices.ContainsFunc(r.lanes, func(other *lane) bool {
			return name(other.need) == spelled || name(other.need) == old && other.proven
		}) {
			s[old] = spelled
		}
	}
	return s
}

// respell gives a sweep the spellings of the workers that have joined since it was planned.
func (r *run) respell(ch *change, fleet *fleet) error {
	classes := r.spellingsOf(func(n wire.Need) string { return n.Hardware }, fleet.announced.Hardware)
	builds := r.spellingsOf(func(n wire.Need) string { return n.Build }, fleet.announced.Builds)
	runtimes := r.spellingsOf(func(n wire.Need) string { return n.Runtime }, fleet.announced.Runtimes)
	if len(classes)+len(builds)+len(runtimes) == 0 || r.Cancelled {
		return nil
	}
	cells := make([]tables.Cell, len(r.cells))
	for i := range cells {
		var err error
		if cells[i], err = ch.Cell(r.ID, i); err != nil {
			return err
		}
		s := &cells[i].Spec
		s.Hardware, s.Build, s.Runtime = classes.of(s.Hardware), builds.of(s.Build), runtimes.of(s.Runtime)
	}
	if err := ch.ReplaceCells(r.ID, cells); err != nil {
		return err
	}
	for i := range r.searches {
		s := &r.searches[i]
		s.Spec.Runtime = runtimes.of(s.Spec.Runtime)
		for j, p := range s.Places {
			s.Places[j] = tables.Place{Hardware: classes.of(p.Hardware), Build: builds.of(p.Build)}
		}
		if err := ch.PutSearch(r.ID, i, s); err != nil {
			return err
		}
	}
	for i, name := range r.Hardware {
		r.Hardware[i] = classes.of(name)
	}
	for axis, names := range map[trial.Axis]spellings{trial.HardwareAxis: classes, trial.BuildAxis: builds, trial.RuntimeAxis: runtimes} {
		for old, spelled := range names {
			if r.Baseline == string(axis)+"="+old {
				r.Baseline = string(axis) + "=" + spelled
			}
		}
	}
	// Results so far name the baseline, and those of trials that could not run the rest.
	stale := map[tables.Key]bool{}
	err := ch.EachBrief(r.ID, func(k tables.Key, record *trial.Record) error {
		if classes[record.Hardware]+builds[record.Build]+runtimes[record.Runtime.Label] != "" || record.Baseline != r.Baseline {
			stale[k] = true
		}
		return nil
	})
	for k := range stale {
		err = cmp.Or(err, ch.Amend(k, func(record *trial.Record) {
			s := &cells[k.Cell].Spec
			record.Hardware, record.Build, record.Runtime.Label, record.Baseline = s.Hardware, s.Build, s.Runtime, r.Baseline
		}))
	}
	if err != nil {
		return err
	}
	return r.reload(ch)
}
