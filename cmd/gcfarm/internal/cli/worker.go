package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gcfarm/gcfarm/internal/broker"
	"github.com/gcfarm/gcfarm/worker"
)

func newWorkerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "worker",
		GroupID: groupOperate,
		Short:   "Run a farm's trials on this machine",
		Long: `Run a farm's trials on this machine, one at a time, each in a fresh process on
cores of its own. The worker waits for its coordinator and reconnects by itself.
On SIGTERM it hands its trial back and exits.`,
		Example: "  GCFARM_TOKEN=… gcfarm worker --nats nats://farm.internal:4222 --hardware epyc --cpuset 2-15",
		Args:    cobra.NoArgs,
	}
	offer := addWorkerFlags(cmd)
	connection := addNATSFlags(cmd, "nats://"+defaultNATSListen, "`URL` of the farm's NATS; several are separated by commas")
	logs := addLogFlags(cmd)
	token := cmd.Flags().String("token", "", "the farm's access `TOKEN`")
	fromEnv(cmd, "token")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		config, err := offer.config()
		if err != nil {
			return err
		}
		if config.Logger, err = logs.logger(cmd); err != nil {
			return err
		}
		w, err := worker.New(config)
		if err != nil {
			return usageError(err)
		}
		connection.Token = cmp.Or(connection.Token, *token)
		nc, err := connection.Connect(cmd.Context(), "gcfarm worker "+w.Name(), config.Logger)
		if err != nil {
			if cmd.Context().Err() != nil {
				return nil
			}
			return err
		}
		defer nc.Close()
		return w.Run(cmd.Context(), nc)
	}
	return cmd
}

// workerFlags say what a worker offers.
type workerFlags struct {
	settings worker.Config
	builds   []string
}

func addWorkerFlags(cmd *cobra.Command) *workerFlags {
	w, flags := &workerFlags{}, cmd.Flags()
	flags.StringVar(&w.settings.Name, "name", "", "the worker's `NAME` in records (default: the host's)")
	flags.StringVar(&w.settings.Hardware, "hardware", "", "`NAME` of the worker's hardware class (default: derived from the machine)")
	flags.StringVar(&w.settings.CPUSet, "cpuset", "", "`LIST` of the CPUs that trials may use, such as 2-7,10")
	flags.StringVar(&w.settings.Programs, "programs", "", "`FILE` that declares runtimes and programs")
	flags.StringArrayVar(&w.builds, "build", nil, "another gcfarm, or an executable with your own workloads, as `NAME=PATH`; repeatable")
	fromEnv(cmd, "name", "hardware", "cpuset", "programs")
	return w
}

func (w *workerFlags) config() (worker.Config, error) {
	config := w.settings
	var err error
	config.Builds, err = parseBuilds(w.builds)
	return config, err
}

func parseBuilds(flags []string) (map[string]string, error) {
	builds := map[string]string{}
	for _, build := range flags {
		name, path, _ := strings.Cut(build, "=")
		if name == "" || path == "" {
			return nil, usageErrorf("--build %q is not NAME=PATH", build)
		}
		if _, twice := builds[name]; twice {
			return nil, usageErrorf("--build names %q twice", name)
		}
		builds[name] = path
	}
	return builds, nil
}

func addNATSFlags(cmd *cobra.Command, defaultURL, usage string) *broker.Client {
	c, flags := &broker.Client{}, cmd.Flags()
	flags.StringVar(&c.URL, "nats", defaultURL, usage)
	flags.StringVar(&c.Token, "nats-token", "", "`TOKEN` for that NATS, if it is not --token")
	flags.StringVar(&c.CredentialsFile, "nats-creds", "", "NATS credentials `FILE`, in place of a token")
	flags.StringVar(&c.CAFile, "nats-ca", "", "PEM `FILE` of the authority that signed the certificate of NATS")
	flags.StringVar(&c.CertFile, "nats-cert", "", "PEM `FILE` of a client certificate for NATS")
	flags.StringVar(&c.KeyFile, "nats-key", "", "PEM `FILE` of that certificate's key")
	fromEnv(cmd, "nats", "nats-token", "nats-creds", "nats-ca", "nats-cert", "nats-key")
	cmd.MarkFlagsRequiredTogether("nats-cert", "nats-key")
	return c
}
