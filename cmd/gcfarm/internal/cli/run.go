package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gcfarm/gcfarm/internal/sweep"
	"github.com/gcfarm/gcfarm/store/trial"
)

type runFlags struct {
	collector, workload, runtime, programs string
	options, params, builds                []string
	heap, cpus, warmup, timeout, cpuset    string
	events, retainers, cpuProfile          string
	gcLog, output                          string
	launch                                 launchFlags
	verify, json                           bool
}

func newRunCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:     "run --collector C (--workload W | -- ARGS...)",
		GroupID: groupRun,
		Short:   "Run one trial here, with no server",
		Long: `Run one trial in a fresh process, pinned to whole cores, and print what it
measured. 'gcfarm list' shows the collectors and workloads. After --, the
arguments are those of your own JVM, Mono or Go program, or with --command
any command that starts one.`,
		Example: `  gcfarm run --collector marksweep --workload splay --cpus 2
  gcfarm run --collector semispace --workload binary-trees --param depth=16 --heap 64MiB --json
  gcfarm run --collector jvm/g1 --heap 1GiB -- -jar app.jar
  gcfarm run --collector jvm/parallel --command -- mvn package`,
		Args: func(cmd *cobra.Command, args []string) error {
			switch err := f.launch.check(cmd, args); {
			case err != nil:
				return err
			case len(args) > 0 && f.workload != "":
				return errors.New("give either --workload or a program after --, not both")
			case len(f.builds) > 1:
				return errors.New("--build is given twice; to compare builds, write a sweep")
			case f.collector == "":
				return errors.New("--collector is missing; 'gcfarm list' shows the choices")
			case len(args) == 0 && f.workload == "":
				return errors.New("--workload is missing; 'gcfarm list' shows the choices")
			}
			return nil
		},
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.collector, "collector", "", "`NAME` of the collector")
	flags.StringArrayVar(&f.options, "option", nil, "an option of the collector, as `NAME=VALUE`; may be repeated")
	flags.StringVar(&f.workload, "workload", "", "`NAME` of the workload, or of a program from --programs")
	flags.StringArrayVar(&f.params, "param", nil, "a parameter of the workload, as `NAME=VALUE`; may be repeated")
	flags.StringVar(&f.heap, "heap", "", "heap limit, a `SIZE` such as 256MiB (default: the workload's own)")
	flags.StringVar(&f.cpus, "cpus", "1", "pin the trial to `N` CPUs")
	flags.StringVar(&f.cpuset, "cpuset", "", "choose those from this `LIST`, such as 4-7")
	flags.StringVar(&f.warmup, "warmup", strconv.Itoa(sweep.DefaultWarmup), "run `N` rounds before the measured one")
	flags.StringVar(&f.timeout, "timeout", sweep.DefaultTimeout.String(), "kill the trial after this `DURATION`")
	flags.BoolVar(&f.verify, "verify", false, "check the whole heap around every collection (slow)")
	flags.StringVar(&f.events, "events", "", "write the engine's event log to `FILE`")
	flags.StringVar(&f.retainers, "retainers", "", "write a retainer profile for 'go tool pprof' to `FILE`")
	flags.StringVar(&f.gcLog, "gc-log", "", "write a real runtime's GC log to `FILE`")
	flags.StringVar(&f.output, "output", "", "write what a real runtime's program prints to `FILE`")
	f.launch.add(cmd)
	flags.StringVar(&f.programs, "programs", "", "`FILE` that declares runtimes and programs")
	flags.StringVar(&f.runtime, "runtime", "", "`NAME` of a runtime from --programs (default: its only one, JAVA_HOME, or the PATH's)")
	flags.StringArrayVar(&f.builds, "build", nil, "run the trial in this executable with your own workloads, as `NAME=PATH`; a NAME alone is one of a program's builds")
	flags.BoolVar(&f.json, "json", false, "print the trial record")
	flags.StringVar(&f.cpuProfile, "cpuprofile", "", "write a Go CPU profile of the trial's process to `FILE`")
	flags.Lookup("cpuprofile").Hidden = true
	fromEnv(cmd, "programs")
	return cmd
}

// artifacts maps each kind to its file, or to "" if it is not wanted.
func (f *runFlags) artifacts() map[string]string {
	return map[string]string{
		trial.ArtifactEvents: f.events, trial.ArtifactRetainers: f.retainers, trial.ArtifactGCLog: f.gcLog, trial.ArtifactOutput: f.output,
	}
}

func (f *runFlags) run(cmd *cobra.Command, args []string) error {
	spec, direct, err := f.spec(cmd.Context(), args)
	if err != nil {
		return usageError(err)
	}
	files, err := newArtifactFiles(f.artifacts())
	if err != nil {
		return usageError(err)
	}
	defer files.discard()

	direct.ArtifactDir, direct.CPUProfile = files.dir, f.cpuProfile
	direct.Waiting = func() { fmt.Fprintln(cmd.ErrOrStderr(), "waiting for cores that another trial holds") }
	if len(args) > 0 {
		direct.Output = cmd.ErrOrStderr() // standard output is for the result
	}
	record := direct.Run(cmd.Context(), spec)
	saveErr := files.save(&record, cmd.ErrOrStderr())

	if f.json {
		err = printJSON(cmd.OutOrStdout(), record)
	} else {
		err = printRecord(cmd.OutOrStdout(), &record)
	}
	if record.Status != trial.OK {
		err = errors.Join(err, fmt.Errorf("%s: %s", record.Status, strings.TrimPrefix(record.Error, string(record.Status)+": ")))
	}
	return errors.Join(err, saveErr)
}
