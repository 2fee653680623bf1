package analysis

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gcfarm/gcfarm/store/trial"
)

// Cell is one configuration with its trials. It does not change once grouped,
// so goroutines may share it.
type Cell struct {
	trial.Cell
	HeapBytes int64  `json:"heap_bytes,omitempty"`
	BuildID   string `json:"build_id,omitempty"`
	// Status is ok if some trial is and none failed; else it is that of the
	// gravest failure, which Error explains.
	Status trial.Status `json:"status"`
	Error  string       `json:"error,omitempty"`
	// OK and Failed count trials. A cancelled trial is neither.
	OK     int `json:"ok"`
	Failed int `json:"failed"`
	// Errors is the number of operations that failed in the ok trials.
	Errors   int64     `json:"errors,omitempty"`
	Warnings []Warning `json:"warnings,omitempty"`

	Trials []*trial.Record `json:"-"`

	ok []*trial.Record
	// leastWall and leastCPU are the divisors of the lower-bound overhead.
	leastWall, leastCPU float64
	// leastWork is the number of operations that a run is priced for.
	leastWork float64

	// rounds indexes ok by repeat, if the trials took turns with those of other cells.
	rounds map[round]int
	// looks is how often its sweep could have stopped on a comparison.
	looks int
	// operations counts those of all ok trials; the other two are of one trial.
	operations, fewestOperations, mostOperations int64
	checksums                                    []string
	// uncollected counts the ok trials without a collection.
	uncollected                              int
	service, imported, disputed, hiddenWaits bool
}

// Warning is a reason to doubt the figures of some trials.
type Warning struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	Trials  int    `json:"trials,omitempty"`
}

func (w Warning) String() string {
	if w.Trials == 0 {
		return w.Code + ": " + w.Message
	}
	return fmt.Sprintf("%s in %s: %s", w.Code, Plural(w.Trials, "trial"), w.Message)
}

// Group sorts records into cells, which point into the slice. Figures are never
// pooled across executables: where one build or runtime name stands for several
// on a hardware class, each gets its own cells, named NAME@VERSION.
func Group(records []trial.Record) []*Cell {
	builds, runtimes := versionsOf(records)
	programs := programsOf(records)
	var cells []*Cell
	index := map[string]*Cell{}
	for i := range records {
		r := &records[i]
		config := r.Cell()
		id, mixedBuilds := builds.resolve(buildSlot(r), r.BuildID, r.Status)
		if mixedBuilds {
			config.Build += "@" + id[:min(len(id), 8)]
		}
		program := programs.programSuffix(r)
		config.Build += program
		version, mixedRuntimes := runtimes.resolve(runtimeSlot(r), runtimeVersion(r), r.Status)
		if mixedRuntimes {
			config.Runtime += "@" + version
		}
		key := config.Key()
		c := index[key]
		if c == nil {
			c = &Cell{Cell: config, BuildID: id, Status: trial.Cancelled}
			index[key] = c
			cells = append(cells, c)
		}
		c.add(r)
		if mixedBuilds || mixedRuntimes || program != "" {
			c.warn("mixed-builds", "these trials come from different executables, jars or runtime versions under one name; their figures are kept apart", 1)
		}
	}
	slices.SortFunc(cells, func(a, b *Cell) int { return compareConfigs(a.Cell, b.Cell) })
	for _, c := range cells {
		if c.rounds = indexRounds(c.ok); c.neverCollected() {
			c.warn("never-collected", "the heap never filled, so the figures say nothing about the collector's pauses; use a smaller heap or more work", c.uncollected)
		}
	}
	disputeChecksums(cells)
	setLeastCosts(cells)
	setLeastWork(cells)
	return cells
}

// Unmeasured returns cells that have no trials yet.
func Unmeasured(configs []trial.Cell) []*Cell {
	cells := make([]*Cell, len(configs))
	for i, config := range configs {
		cells[i] = &Cell{Cell: config}
	}
	return cells
}

// mostChecksums bounds the work on a cell whose every trial has another.
const mostChecksums = 16

// service reports whether a load set the trial's pace, so that its wall time is
// the load's. A record that does not say is known by its latency, which only a
// driver reports without the requests' starts.
func service(r *trial.Record) bool {
	switch {
	case r.Service != nil:
		return *r.Service
	case r.Runtime.Name == engineRuntime:
		return r.Workload == "server"
	}
	return r.Latency != nil && r.MeteredLatency == nil
}

// Imported reports whether a record was read from a log.
func Imported(r *trial.Record) bool { return warns(r, "whole-log") }

func warns(r *trial.Record, code string) bool {
	return slices.ContainsFunc(r.Warnings, func(w trial.Warning) bool { return w.Code == code })
}

func (c *Cell) warns(code string) bool {
	return slices.ContainsFunc(c.Warnings, func(w Warning) bool { return w.Code == code })
}

// verified reports whether the cell's figures include checks of the heap.
func (c *Cell) verified() bool { return c.warns("verify") }

// loadBehind reports whether the load generator was late in more trials than a
// trimmed mean sets aside. Its delays then dilute any change in latency.
func (c *Cell) loadBehind() bool {
	return slices.ContainsFunc(c.Warnings, func(w Warning) bool { return w.Code == "load-behind" && 5*w.Trials > c.OK })
}

// hidesWaits reports whether a trial's threads were held back at times that its log
// does not give. Its MMU is then unknown, and its cell's other trials are no fair sample.
func hidesWaits(r *trial.Record) bool {
	return warns(r, "pacing-by-cycle") || warns(r, "no-stalls") || r.Counters["go.assist_cpu_ns"] > 0
}

func (c *Cell) add(r *trial.Record) {
	c.Trials = append(c.Trials, r)
	c.HeapBytes = cmp.Or(c.HeapBytes, r.HeapBytes)
	c.looks = max(c.looks, r.Looks)
	if r.Checksum != "" && (r.Status == trial.OK || r.Status == trial.WrongChecksum) && len(c.checksums) < mostChecksums && !slices.Contains(c.checksums, r.Checksum) {
		c.checksums = append(c.checksums, r.Checksum)
	}
	if gravity(r.Status) > gravity(c.Status) {
		c.Status, c.Error = r.Status, r.Error
	}
	if r.Status != trial.OK {
		if r.Status != trial.Cancelled {
			c.Failed++
		}
		return
	}
	c.OK++
	c.ok = append(c.ok, r)
	c.service, c.imported = c.service || service(r), c.imported || Imported(r)
	c.hiddenWaits = c.hiddenWaits || hidesWaits(r)
	if r.Collections != nil && *r.Collections == 0 && (r.Pauses == nil || r.Pauses.Count == 0) {
		c.uncollected++
	}
	if n := r.Operations; n != nil {
		c.operations, c.fewestOperations, c.mostOperations = c.operations+*n, min(cmp.Or(c.fewestOperations, *n), *n), max(c.mostOperations, *n)
	}
	for i, w := range r.Warnings {
		if !slices.ContainsFunc(r.Warnings[:i], func(o trial.Warning) bool { return o.Code == w.Code }) {
			c.warn(w.Code, w.Message, 1)
		}
	}
	if r.Errors != nil && *r.Errors > 0 {
		c.Errors += *r.Errors
		c.warn("errors", "some operations failed, so the figures describe less work than was asked for", 1)
	}
}

func (c *Cell) warn(code, message string, trials int) {
	c.Warnings = addWarning(c.Warnings, Warning{code, message, trials})
}

func addWarning(warnings []Warning, w Warning) []Warning {
	if i := slices.IndexFunc(warnings, func(o Warning) bool { return o.Code == w.Code }); i >= 0 {
		warnings[i].Trials += w.Trials
		return warnings
	}
	return append(warnings, w)
}

// Warnings gathers the cells' warnings, one for each code.
func Warnings(cells []*Cell) []Warning {
	var all []Warning
	for _, c := range cells {
		for _, w := range c.Warnings {
			all = addWarning(all, w)
		}
	}
	return all
}

// gravity orders statuses by how much a reader needs to know of them.
func gravity(s trial.Status) int {
	switch s {
	case trial.Cancelled:
		return 0
	case trial.OK:
		return 1
	case trial.Unsupported:
		return 2
	case trial.OutOfMemory:
		return 3
	case trial.Timeout:
		return 4
	case trial.WrongChecksum:
		return 6
	}
	return 5
}

// Failures groups the cells with failed trials by status, the gravest first.
func Failures(cells []*Cell) [][]*Cell {
	failed := slices.DeleteFunc(slices.Clone(cells), func(c *Cell) bool { return c.Failed == 0 })
	slices.SortStableFunc(failed, func(a, b *Cell) int { return cmp.Compare(gravity(b.Status), gravity(a.Status)) })
	return groupBy(failed, func(c *Cell) string { return string(c.Status) })
}

// WithTrials returns a copy of the cell that reads its figures from other
// records, such as fuller ones of the same trials. The copy points into the slice.
func (c *Cell) WithTrials(records []trial.Record) *Cell {
	twin := *c
	twin.Trials, twin.ok = make([]*trial.Record, len(records)), nil
	for i := range records {
		if twin.Trials[i] = &records[i]; records[i].Status == trial.OK {
			twin.ok = append(twin.ok, &records[i])
		}
	}
	twin.rounds, twin.hiddenWaits = indexRounds(twin.ok), slices.ContainsFunc(twin.ok, hidesWaits)
	return &twin
}

// Completed reports whether the cell has figures and no failed trial.
func (c *Cell) Completed() bool { return c.Status == trial.OK }

// Outcome is the status, with the share of trials that failed if some did not.
func (c *Cell) Outcome() string {
	if c.OK > 0 && c.Failed > 0 {
		return fmt.Sprintf("%s in %d of %d", c.Status, c.Failed, c.OK+c.Failed)
	}
	return string(c.Status)
}

// Sample returns the metric of each ok trial that has it.
func (c *Cell) Sample(m Metric) []float64 {
	values := make([]float64, 0, len(c.ok))
	for _, r := range c.ok {
		if v, ok := m.read(c, r); ok {
			values = append(values, v)
		}
	}
	return values
}

func (c *Cell) has(m Metric) bool {
	return slices.ContainsFunc(c.ok, func(r *trial.Record) bool {
		_, ok := m.read(c, r)
		return ok
	})
}

// Estimate returns the cell's figure for a metric. Its N is 0 if there is none.
func (c *Cell) Estimate(m Metric) Estimate { return Median(c.Sample(m)) }

// setLeastCosts finds the least cost outside pauses among the cells that run
// the same program: one workload, runtime, build, hardware class and CPU count.
// Where the cost inside pauses is unknown it counts as none, which keeps the
// overhead a lower bound.
func setLeastCosts(cells []*Cell) {
	outside := func(total reader, inside func(*trial.Record) *int64) Metric {
		return Metric{read: func(c *Cell, r *trial.Record) (float64, bool) {
			all, ok := total(c, r)
			paused, _ := field(inside)(c, r)
			return all - paused, ok
		}}
	}
	wall := outside(elapsed, func(r *trial.Record) *int64 {
		if r.Pauses == nil {
			return nil
		}
		return r.Pauses.TotalNS
	})
	cpu := outside(field(func(r *trial.Record) *int64 { return r.CPUNS }), func(r *trial.Record) *int64 { return r.PauseCPUNS })
	least := func(group []*Cell, m Metric) (cost float64) {
		for _, c := range group {
			if e := c.Estimate(m); c.sound() && e.Median > 0 && (cost == 0 || e.Median < cost) {
				cost = e.Median
			}
		}
		return cost
	}
	for _, group := range groupBy(cells, func(c *Cell) string {
		program := c.Without(trial.CollectorAxis, trial.HeapAxis)
		program.Runtime = c.Trials[0].Runtime.Name + " " + c.Runtime
		return program.Key()
	}) {
		leastWall, leastCPU := least(group, wall), least(group, cpu)
		for _, c := range group {
			c.leastWall, c.leastCPU = leastWall, leastCPU
		}
	}
}
