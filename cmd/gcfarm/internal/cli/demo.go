package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/gcfarm/gcfarm/cmd/gcfarm/internal/local"
	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/store/trial"
	"github.com/gcfarm/gcfarm/worker"
)

// demoBudget is when a slow machine's demo is cut short. Repeats are
// interleaved, so what has finished by then still covers every cell.
const demoBudget = 52 * time.Second

// demoSweep compares all the engine's collectors on workloads small enough for
// a minute. The largest heap holds all that they allocate, which nogc needs.
func demoSweep(cpus int) []byte {
	var collectors []string
	for _, collector := range gcengine.Collectors() {
		collectors = append(collectors, collector.Name)
	}
	return fmt.Appendf(nil, `name: demo
collectors: [%s]
workloads:
  - {name: binary-trees, params: {depth: 13}}
  - {name: splay, params: {size: 500, steps: 5000}}
heaps: [12MiB, 24MiB, 48MiB]
cpus: %d
exclude:
  - {collector: nogc, heap: [12MiB, 24MiB]}
repeats: 7
`, strings.Join(collectors, ", "), cpus)
}

type demoFlags struct {
	listen, data, token string
	exit                bool
}

func newDemoCommand() *cobra.Command {
	var f demoFlags
	cmd := &cobra.Command{
		Use:     "demo",
		GroupID: groupRun,
		Short:   "Compare the engine's collectors in a minute, and serve the results",
		Long: `Start a farm in this process, run a real sweep of at most a minute over all the
engine's collectors, print the comparison, and keep serving the dashboard. More
sweeps can be sent to it with 'gcfarm submit'.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	cmd.Flags().StringVar(&f.listen, "listen", "127.0.0.1:8080", "`ADDRESS` of the dashboard")
	cmd.Flags().StringVar(&f.data, "data", defaultDataDir(), "`FOLDER` of the store")
	cmd.Flags().StringVar(&f.token, "token", "", "`TOKEN` that clients must give; needed on any address but loopback")
	cmd.Flags().BoolVar(&f.exit, "exit", false, "exit after printing the comparison")
	fromEnv(cmd, "listen", "data", "token")
	return cmd
}

func (f *demoFlags) run(cmd *cobra.Command) (err error) {
	if f.data == "" {
		return usageErrorf("there is no home folder for the store; name a folder with --data")
	}
	listener, err := f.listener(cmd)
	if err != nil {
		return err
	}
	defer listener.Close()
	farm, err := startLocalFarm(cmd.Context(), local.Config{Data: f.data, Worker: &worker.Config{}}, cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, farm.Close()) }()

	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return serveDashboard(ctx, listener, farm, f.token, nil) })
	group.Go(func() error {
		err := f.sweep(ctx, cmd, farm.Coordinator, "http://"+listener.Addr().String())
		if f.exit {
			stop()
		}
		return err
	})
	return group.Wait()
}

// listener moves to a free port if the default one is taken.
func (f *demoFlags) listener(cmd *cobra.Command) (net.Listener, error) {
	listener, err := listenHTTP(f.listen, f.token)
	if errors.Is(err, syscall.EADDRINUSE) && !cmd.Flags().Changed("listen") {
		return listenHTTP("127.0.0.1:0", f.token)
	}
	return listener, err
}

func (f *demoFlags) sweep(ctx context.Context, cmd *cobra.Command, c *coordinator.Coordinator, address string) error {
	out, log := cmd.OutOrStdout(), cmd.ErrOrStderr()
	status, err := c.Submit(ctx, demoSweep(min(runtime.NumCPU(), 2)), "")
	if err != nil {
		return err
	}
	page := address + "/sweeps/" + status.ID
	fmt.Fprintf(log, "Running %s. Watch them come in at %s\n", describeSize(status.Cells, status.Total, nil), page)

	budget, cancel := context.WithTimeout(ctx, demoBudget)
	defer cancel()
	if status, err = followLocally(budget, log, c, status); err != nil {
		// Or the next farm in this folder would take the sweep up again.
		_, cancelErr := c.Cancel(context.WithoutCancel(ctx), status.ID)
		if !errors.Is(err, context.DeadlineExceeded) || cancelErr != nil {
			return errors.Join(err, cancelErr)
		}
		fmt.Fprintf(log, "The demo's minute is up, after %d of %d trials.\n", status.Finished, status.Total)
	}
	records, err := c.Summaries(status.ID)
	if err != nil {
		return err
	}
	records = slices.DeleteFunc(records, func(r trial.Record) bool { return r.Status == trial.Cancelled })
	if err := printComparison(out, records); err != nil {
		return err
	}
	if !f.exit {
		fmt.Fprintf(out, "\nDashboard: %s\n", page)
		fmt.Fprintln(log, "Serving until you press Ctrl-C.")
		return nil
	}
	fmt.Fprintf(log, "\nThe results are in %s; 'gcfarm serve --data %[1]s' shows them.\n", f.data)
	if status.State == coordinator.Running && status.Statuses[trial.Crashed]+status.Statuses[trial.WrongChecksum] == 0 {
		return nil
	}
	return sweepOutcome(log, status)
}
