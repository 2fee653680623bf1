package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gcfarm/gcfarm/cmd/gcfarm/internal/client"
	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/sweep"
	"github.com/gcfarm/gcfarm/internal/yamlfile"
)

type submitFlags struct {
	server                    *serverFlags
	worker                    *workerFlags
	artifacts                 string
	wait, local, dryRun, json bool
}

func newSubmitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "submit FILE",
		GroupID: groupRun,
		Short:   "Run a sweep, on a farm or here",
		Long: `Send a sweep file to the coordinator and print the sweep's ID. FILE is YAML or
JSON, or - for standard input.

With --local the sweep runs on a temporary farm inside this process, which takes
the flags of a worker, and the trial records are printed as JSON Lines.`,
		Example: `  gcfarm submit sweep.yaml --dry-run
  gcfarm submit sweep.yaml --wait
  gcfarm submit sweep.yaml --local > trials.jsonl`,
		Args: cobra.MatchAll(oneArgument("FILE: a sweep in YAML or JSON"), checkLocalFlags),
	}
	f := submitFlags{server: addServerFlags(cmd), worker: addWorkerFlags(cmd)}
	flags := cmd.Flags()
	flags.BoolVar(&f.wait, "wait", false, "show progress until the sweep ends; exit 1 if a trial crashed or had a wrong checksum")
	flags.BoolVar(&f.local, "local", false, "run the sweep here, with no server, and print its trial records")
	flags.BoolVar(&f.dryRun, "dry-run", false, "check the file and count its trials, with no server")
	flags.BoolVar(&f.json, "json", false, "print the sweep's status, or with --dry-run its counts, as JSON")
	flags.StringVar(&f.artifacts, "artifacts", "", "with --local, keep the trials' artifacts in this `FOLDER`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		file, err := unlessInterrupted(cmd.Context(), func() (sweepFile, error) { return readSweepFile(cmd, args[0]) })
		switch {
		case cmd.Context().Err() != nil:
			return cmd.Context().Err()
		case err != nil:
			return usageError(err)
		case f.dryRun:
			return f.plan(cmd, file)
		case f.local:
			return f.runLocally(cmd, file)
		}
		return f.submit(cmd, file)
	}
	return cmd
}

// checkLocalFlags refuses flags that a coordinator would silently ignore. It
// runs before the environment is read, whose settings may be meant for a worker.
func checkLocalFlags(cmd *cobra.Command, _ []string) error {
	local, _ := cmd.Flags().GetBool("local")
	dryRun, _ := cmd.Flags().GetBool("dry-run")
	for _, name := range []string{"name", "hardware", "cpuset", "programs", "build", "artifacts"} {
		if cmd.Flags().Changed(name) && !local && !dryRun {
			return fmt.Errorf("--%s works only with --local; a farm's workers have their own flags", name)
		}
	}
	return nil
}

// sweepFile is a sweep as the user wrote it.
type sweepFile struct {
	name   string
	source []byte
}

func readSweepFile(cmd *cobra.Command, path string) (sweepFile, error) {
	input, err := openInput(cmd, path)
	if err != nil {
		return sweepFile{}, err
	}
	defer input.Close()
	name := inputName(path)
	source, err := io.ReadAll(io.LimitReader(input, yamlfile.MaxBytes+1))
	if err == nil && len(source) > yamlfile.MaxBytes {
		err = fmt.Errorf("%s: %w", name, yamlfile.ErrTooLarge)
	}
	return sweepFile{name, source}, err
}

// locate puts the file's name in a coordinator's error, which could not know it.
func (f sweepFile) locate(err error) error {
	message := err.Error()
	if rest, placed := strings.CutPrefix(message, sweep.Unnamed+":"); placed {
		return usageErrorf("%s:%s", f.name, rest)
	}
	return usageErrorf("%s: %s", f.name, message)
}

// mayNameProgram reports whether a file failed to parse only on a workload that
// is not built in, and so may be right for a farm.
func mayNameProgram(err error) bool {
	mistake, ok := errors.AsType[*yamlfile.Error](err)
	return ok && strings.HasPrefix(mistake.Message, "unknown workload ")
}

func (f *submitFlags) submit(cmd *cobra.Command, file sweepFile) error {
	ctx, out, log := cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr()
	c, err := f.server.client()
	if err != nil {
		return err
	}
	// Only the coordinator knows the workers' programs, so it has the last word.
	parsed, parseErr := sweep.Parse(file.name, file.source, catalog.Builtin())
	status, err := c.Submit(ctx, file.source)
	if refusal, ok := errors.AsType[*client.StatusError](err); ok && refusal.Code == http.StatusBadRequest {
		return file.locate(err)
	} else if err != nil && parseErr != nil && !mayNameProgram(parseErr) && ctx.Err() == nil {
		return usageError(errors.Join(parseErr, err))
	} else if err != nil {
		return err
	}

	if !f.json {
		if _, err := fmt.Fprintln(out, plain(status.ID)); err != nil {
			return err
		}
	}
	fmt.Fprintf(log, "%s; results at %s\n", describeSize(status.Cells, status.Total, parsed), c.URL("/sweeps/"+plain(status.ID)))
	warnOfFewRepeats(log, status.Cells, status.Total, parsed)
	if f.wait {
		id := status.ID
		status, err = followSweep(ctx, log, status, func() (coordinator.SweepStatus, error) { return c.Sweep(ctx, id) })
		if ctx.Err() != nil {
			err = fmt.Errorf("interrupted; the sweep goes on, and 'gcfarm cancel %s' stops it", id)
		} else if err == nil {
			err = sweepOutcome(log, status)
		}
	} else {
		for _, note := range sweepNotes(status) {
			fmt.Fprintln(log, plain(note))
		}
	}
	if f.json {
		err = cmp.Or(err, printJSON(out, status))
	}
	return err
}
