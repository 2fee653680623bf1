package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/gcfarm/gcfarm/internal/sweep"
	"github.com/gcfarm/gcfarm/internal/tune"
	"github.com/gcfarm/gcfarm/store/trial"
)

type tuneFlags struct {
	server                             *serverFlags
	format                             *formatFlag
	goal                               trial.Goal
	collectors, params, try, hardware  []string
	workload, runtime, build, programs string
	heap, cpus, cpuset, warmup         string
	output                             string
	budget                             time.Duration
	seed                               uint64
	launch                             launchFlags
	json, remote                       bool
}

func newTuneCommand() *cobra.Command {
	var f tuneFlags
	cmd := &cobra.Command{
		Use:     "tune (--workload W | -- ARGS...)",
		GroupID: groupRun,
		Short:   "Find the best collector, options and heap for a program, and prove it",
		Long: `Tune races collectors, options and heaps against each other within a budget of time.
It then runs the finalist and the baseline in fresh, interleaved trials, and reports
only those. If nothing is shown to be better, it says to keep the defaults.

The baseline is the first --collector with its default options, or else what the
runtime would choose itself. After --, the arguments are those of your own JVM, Mono
or Go program, or with --command any command that starts one.

It runs on a temporary farm inside this process. With --server on the command line it
runs on that farm, and tunes each hardware class. It exits 1 if nothing meets the
requirements, or if it is interrupted before it has an answer.`,
		Example: `  gcfarm tune --budget 10m -- -jar app.jar
  gcfarm tune --programs programs.yaml --workload shop --require 'latency_p99<=20ms' --minimize heap,cpu --budget 1h
  gcfarm tune --workload splay --param size=4000 --cpus 2 --require 'delay_max<=5ms' --minimize heap`,
		Args: f.checkArgs,
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.DurationVar(&f.budget, "budget", 10*time.Minute, "the `DURATION` of the whole tuning")
	flags.StringVar(&f.workload, "workload", "", "`NAME` of the workload, or of a program from --programs")
	flags.StringArrayVar(&f.params, "param", nil, "a parameter of the workload, as `NAME=VALUE`; may be repeated")
	f.launch.add(cmd)
	flags.StringSliceVar(&f.collectors, "collector", nil, "`NAME` of a collector to try; may be repeated (default: all of the program's runtime)")
	flags.StringArrayVar(&f.try, "try", nil, "the values of an option to try in place of the usual ones, as `NAME=VALUE,...`; may be repeated")
	flags.StringVar(&f.heap, "heap", "", "a `SIZE`, or a range such as 64MiB..2GiB (default: around the live set)")
	flags.StringVar(&f.cpus, "cpus", "", "`N` CPUs, or a range such as 1..4 (default: all that a worker can spare)")
	addGoalFlags(cmd, &f.goal.Require, &f.goal.Minimize, &f.goal.Prices, "wall, or latency_p99 for a service")
	flags.StringVar(&f.warmup, "warmup", fmt.Sprint(sweep.DefaultWarmup), "run `N` rounds before the measured one")
	flags.StringVar(&f.programs, "programs", "", "`FILE` that declares runtimes and programs")
	flags.StringVar(&f.runtime, "runtime", "", "`NAME` of a runtime from the programs file")
	flags.StringVar(&f.build, "build", "", "`NAME` of one of the program's builds")
	flags.StringVar(&f.cpuset, "cpuset", "", "`LIST` of the CPUs that trials may use, such as 2-7,10")
	flags.StringArrayVar(&f.hardware, "hardware", nil, "with --server, `NAME` of a class to tune; may be repeated. Else this machine's name as a class")
	flags.Uint64Var(&f.seed, "seed", 0, "the `NUMBER` that the search draws from (default: a random one)")
	flags.StringVarP(&f.output, "output", "o", "", "keep the trials in `FILE`, as JSON Lines for 'gcfarm report'")
	flags.BoolVar(&f.json, "json", false, "print the answer as JSON")
	f.format, f.server = addFormatFlag(cmd), addServerFlags(cmd)
	flags.Lookup("server").DefValue, flags.Lookup("server").Usage = "", "run on the farm of the coordinator at this `URL`"
	fromEnv(cmd, "programs")
	return cmd
}

// checkArgs runs before the environment is read, so that GCFARM_SERVER alone sends
// no tuning to a farm.
func (f *tuneFlags) checkArgs(cmd *cobra.Command, args []string) error {
	f.remote = cmd.Flags().Changed("server")
	switch err := f.launch.check(cmd, args); {
	case err != nil:
		return err
	case (len(args) > 0) == (f.workload != ""):
		return errors.New("give either --workload or a program after --")
	case f.budget <= 0:
		return errors.New("--budget must be a time such as 10m")
	case f.remote && (len(args) > 0 || f.programs != "" || f.cpuset != ""):
		return errors.New("a farm runs only what its workers' programs files declare; with --server, give --workload, and no program, --programs or --cpuset")
	case !f.remote && len(f.hardware) > 1:
		return errors.New("several classes under --hardware need --server")
	}
	return nil
}

func (f *tuneFlags) run(cmd *cobra.Command, args []string) (err error) {
	t := &tuning{id: fmt.Sprintf("%012x", rand.Uint64()>>16), start: time.Now(), budget: f.budget}
	if !cmd.Flags().Changed("seed") {
		f.seed = rand.Uint64()
	}
	farm, err := f.openFarm(cmd, args)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, farm.Close()) }()
	plans, err := f.plans(cmd.Context(), farm)
	if err != nil {
		return err
	}
	if f.output != "" {
		file, openErr := os.Create(f.output)
		if openErr != nil {
			return usageErrorf("-o: %w", openErr)
		}
		defer func() { err = errors.Join(err, file.Close()) }()
		t.output = file
	}
	if remote, ok := farm.(remoteFarm); ok {
		fmt.Fprintln(cmd.ErrOrStderr(), "follow the tuning at", plain(remote.URL("/tunings/"+t.id)))
	}

	runErr := t.run(cmd.Context(), cmd.ErrOrStderr(), farm, plans)
	if len(plans) == 1 && (errors.Is(runErr, tune.ErrBudget) || errors.Is(runErr, tune.ErrGoal)) {
		return usageError(runErr)
	}
	results, err := tune.Read(t.records)
	if err != nil || len(results) == 0 || runErr != nil && results[0].Best == nil && !results[0].Confirmed {
		return cmp.Or(runErr, err)
	}
	if err := f.print(cmd, t.id, results); err != nil || runErr != nil {
		return errors.Join(runErr, err)
	}
	switch best := results[0]; {
	case !best.Confirmed:
		return errors.New("the budget ran out before the proof had enough trials; they were slower than the first ones")
	case best.Best == nil:
		return errors.New("no configuration meets the requirements")
	}
	return nil
}
