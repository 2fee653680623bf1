package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/internal/sweep"
	"github.com/gcfarm/gcfarm/internal/tune"
	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store/trial"
)

// plans returns a plan for each hardware class that can run the workload.
func (f *tuneFlags) plans(ctx context.Context, farm tuningFarm) ([]tune.Plan, error) {
	workers, err := farm.Workers(ctx)
	if err != nil {
		return nil, err
	} else if len(workers) == 0 {
		return nil, errors.New("the farm has no live worker")
	}
	plans, err := f.plansFor(workers)
	if err != nil {
		return nil, usageError(err)
	}
	return plans, nil
}

func (f *tuneFlags) plansFor(workers []wire.Worker) (plans []tune.Plan, err error) {
	known, classes := catalog.Builtin(), []string{}
	for _, w := range workers {
		known, classes = known.Merge(catalog.FromOffer(w.Offer.Offer)), append(classes, w.Hardware)
	}
	slices.Sort(classes)
	classes = slices.Compact(classes)
	if len(f.hardware) > 0 {
		named := make([]string, len(f.hardware))
		for i, name := range f.hardware {
			if named[i], err = catalog.Match("hardware class", name, classes); err != nil {
				return nil, err
			}
		}
		classes = slices.DeleteFunc(classes, func(class string) bool { return !slices.Contains(named, class) })
	}
	workload, err := known.Workload(f.workload)
	if err != nil {
		return nil, err
	}
	space, err := f.space(known, workload)
	if err != nil {
		return nil, err
	}
	warmup, err := sweep.ParseWarmup(f.warmup)
	if err != nil {
		return nil, err
	}
	goals, err := f.goals(workload, space, classes)
	if err != nil {
		return nil, err
	}
	var unable error
	for i, class := range classes {
		p := tune.Plan{Space: space, Goal: goals[i], Budget: f.budget, Warmup: warmup, Seed: f.seed}
		members := slices.DeleteFunc(slices.Clone(workers), func(w wire.Worker) bool { return w.Hardware != class })
		if err := f.fitToClass(&p, members, workload); err == nil {
			plans = append(plans, p)
		} else if unable = fmt.Errorf("on %s: %w", class, err); len(f.hardware) > 0 {
			return nil, unable
		}
	}
	switch {
	case len(plans) == 0:
		return nil, unable
	case len(plans) > 1 && f.format.format != "" && len(f.goal.Prices) == 0:
		return nil, fmt.Errorf("--format prints one answer, and there are %d hardware classes; pick one with --hardware, or the cheapest with --price", len(plans))
	}
	return plans, f.format.fits(catalog.KindOf(space.Collectors[0].Name))
}

// space reads what is the same on every class.
func (f *tuneFlags) space(known catalog.Catalog, workload catalog.Workload) (s tune.Space, err error) {
	s = tune.Space{Base: trial.Cell{Workload: workload.Name}, DefaultHeap: workload.DefaultHeap}
	var errs [6]error
	s.Base.Params, errs[0] = parseSettings("--param", f.params, workload.Param)
	s.Heap, errs[1] = parseRange("--heap", f.heap, func(text string) (int64, error) {
		heap, err := sweep.ParseHeap(text)
		if heap.Multiple != 0 {
			return 0, fmt.Errorf("%s is a multiple; give a size, or leave it out to search around the live set", heap)
		}
		return heap.Bytes, err
	})
	s.CPUs, errs[2] = parseRange("--cpus", f.cpus, func(text string) (int64, error) {
		n, err := sweep.ParseCPUs(text)
		return int64(n), err
	})
	if f.runtime != "" {
		s.Base.Runtime, errs[3] = catalog.Match("runtime", f.runtime, known.Runtimes)
	}
	if f.build != "" {
		s.Base.Build, errs[4] = catalog.Match("build", f.build, known.Builds)
	}
	if s.Collectors, errs[5] = f.collectorsFor(known, workload); errs[5] == nil {
		s.Try, errs[5] = f.valuesToTry(s.Collectors, workload)
	}
	return s, errors.Join(errs[:]...)
}

// parseRange reads one value, or two with ".." between them. No text is the zero Range.
func parseRange(flag, text string, parse func(string) (int64, error)) (r tune.Range, err error) {
	if text == "" {
		return r, nil
	}
	least, most, both := strings.Cut(text, "..")
	if !both {
		most = least
	}
	if r.Least, err = parse(strings.TrimSpace(least)); err == nil {
		r.Most, err = parse(strings.TrimSpace(most))
	}
	if err == nil && r.Least > r.Most {
		err = errors.New("a range goes from the smaller to the larger")
	}
	if err != nil {
		return r, fmt.Errorf("%s %s: %w", flag, text, err)
	}
	return r, nil
}

func (f *tuneFlags) collectorsFor(known catalog.Catalog, workload catalog.Workload) (collectors []catalog.Collector, err error) {
	for _, name := range f.collectors {
		c, err := known.Collector(name)
		if err = cmp.Or(err, workload.RunsOn(c.Name), catalog.Lacks(c.Name, workload.Name)); err != nil {
			return nil, err
		}
		collectors = catalog.Catalog{Collectors: collectors}.Merge(catalog.Catalog{Collectors: []catalog.Collector{c}}).Collectors
	}
	if collectors != nil {
		return collectors, nil
	}
	// nogc is a yardstick, which any longer run would outgrow.
	return slices.DeleteFunc(slices.Clone(known.Collectors), func(c catalog.Collector) bool {
		return catalog.KindOf(c.Name) != workload.Kinds[0] || c.Name == "nogc" || catalog.Lacks(c.Name, workload.Name) != nil
	}), nil
}

func (f *tuneFlags) valuesToTry(collectors []catalog.Collector, workload catalog.Workload) (map[string][]string, error) {
	all := catalog.Collector{Name: "collector"}
	for _, c := range collectors {
		all.Options = append(all.Options, c.Options...)
	}
	try := map[string][]string{}
	for _, pair := range f.try {
		name, values, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, fmt.Errorf("--try %s: expected NAME=VALUE", pair)
		}
		option, err := all.Option(name)
		if err != nil {
			return nil, fmt.Errorf("--try: %w", err)
		}
		for text := range strings.SplitSeq(values, ",") {
			value, err := option.Normalize(text)
			if err != nil {
				return nil, fmt.Errorf("--try %w", err)
			}
			try[option.Name] = append(try[option.Name], value)
		}
	}
	// The option's table has the sets of every program.
	if try[catalog.FlagsOption] == nil {
		try[catalog.FlagsOption] = workload.FlagSets
	}
	return try, nil
}

// goals returns the goal of each class, which has only its own price.
func (f *tuneFlags) goals(workload catalog.Workload, space tune.Space, classes []string) (goals []tune.Goal, err error) {
	cells := make([]trial.Cell, len(classes))
	for i, class := range classes {
		cells[i].Hardware = class
	}
	if _, err := analysis.ParsePrices(f.goal.Prices, analysis.Unmeasured(cells)); err != nil {
		return nil, err
	}
	switch {
	case len(f.goal.Minimize) > 0:
	case len(f.goal.Prices) > 0:
		f.goal.Minimize = []string{"cost"}
	case isService(workload):
		f.goal.Minimize = []string{"latency_p99"}
	case space.Base.Params["threads"] == "cpus" && space.CPUs.Least < space.CPUs.Most:
		f.goal.Minimize = []string{"throughput"} // more CPUs then do more work
	default:
		f.goal.Minimize = []string{"wall"}
	}
	for _, class := range classes {
		asked := f.goal
		asked.Prices = slices.DeleteFunc(slices.Clone(asked.Prices), func(price string) bool {
			return strings.TrimSpace(price[:strings.LastIndex(price, ":")]) != class
		})
		if len(asked.Prices) == 0 && len(f.goal.Prices) > 0 {
			return nil, fmt.Errorf("the class %q has no --price; give it one, or leave it out with --hardware", class)
		}
		goal, err := tune.NewGoal(asked, class)
		if err != nil {
			return nil, err
		}
		goals = append(goals, goal)
	}
	return goals, nil
}

func isService(w catalog.Workload) bool { return w.Service || !w.Program && w.Name == "server" }

// fitToClass narrows a plan to what the workers of one class can run.
func (f *tuneFlags) fitToClass(p *tune.Plan, workers []wire.Worker, workload catalog.Workload) error {
	s := &p.Space
	s.Base.Hardware = workers[0].Hardware
	check := func(w wire.Worker, collector string) error {
		cell := s.Base
		cell.Collector = collector
		if int64(w.CPUs) < s.CPUs.Most {
			return fmt.Errorf("--cpus asks for %d, and a worker has %d", s.CPUs.Most, w.CPUs)
		}
		return w.CheckSoftware(wire.NeedOf(trial.Spec{Cell: cell}))
	}
	// Every runtime of a kind has its first collector.
	unable := check(workers[0], s.Collectors[0].Name)
	if workers = slices.DeleteFunc(workers, func(w wire.Worker) bool { return check(w, s.Collectors[0].Name) != nil }); len(workers) == 0 {
		return unable
	}
	smallest := slices.MinFunc(workers, func(a, b wire.Worker) int { return a.CPUs - b.CPUs })
	var able []catalog.Collector
	for _, c := range s.Collectors {
		if err := check(smallest, c.Name); err == nil {
			able = append(able, c)
		} else if len(f.collectors) > 0 {
			return err
		}
	}
	s.Collectors, p.Workers = able, len(workers)
	if smallest.Machine != nil {
		s.MostHeap = smallest.Machine.MemoryBytes / 4 // as HotSpot would take
	}
	for _, r := range smallest.Runtimes {
		if r.Kind == catalog.JVM && s.JDK == 0 && (s.Base.Runtime == "" || r.Name == s.Base.Runtime) {
			s.JDK = catalog.MajorVersion(r.Version)
		}
	}
	if s.CPUs == (tune.Range{}) {
		spare := int64(smallest.CPUs)
		if workload.Service {
			spare = max(spare-1, 1) // the load has a core of its own
		}
		if s.CPUs = (tune.Range{Least: spare, Most: spare}); p.Goal.CountsCPUs() {
			s.CPUs.Least = 1
		}
	}
	if len(f.collectors) == 0 {
		s.StartFromRuntimeChoice()
	}
	return nil
}
