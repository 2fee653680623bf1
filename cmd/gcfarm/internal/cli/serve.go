package cli

import (
	"cmp"
	"crypto/tls"
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/gcfarm/gcfarm/cmd/gcfarm/internal/local"
	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/broker"
)

const (
	defaultNATSListen = "127.0.0.1:4222"
	maxReplicas       = 5
)

type serveFlags struct {
	farm                                   local.Config
	listen, certFile, keyFile, maxArtifact string
	localWorker                            bool
	nats                                   *broker.Client
	worker                                 *workerFlags
	logs                                   *logFlags
}

func newServeCommand() *cobra.Command {
	s := &serveFlags{}
	cmd := &cobra.Command{
		Use:     "serve",
		GroupID: groupOperate,
		Short:   "Run the coordinator and the dashboard",
		Long: `Run the coordinator, its HTTP API and the dashboard. Unless --nats names an
external NATS, one is embedded, and workers connect to that.

Any address but loopback needs a token, which guards HTTP and the embedded NATS
alike. So does --tls-cert apply to both.`,
		Example: `  gcfarm serve --local-worker
  GCFARM_TOKEN=… gcfarm serve --listen :8080 --nats-listen :4222`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return s.serve(cmd) },
	}
	flags := cmd.Flags()
	flags.StringVar(&s.listen, "listen", "127.0.0.1:8080", "`ADDRESS` of the dashboard and API")
	flags.StringVar(&s.farm.Data, "data", defaultDataDir(), "`FOLDER` of the store")
	flags.StringVar(&s.farm.NATSListen, "nats-listen", defaultNATSListen, "`ADDRESS` of the embedded NATS")
	flags.StringVar(&s.farm.Token, "token", "", "`TOKEN` that clients and workers must give")
	flags.StringVar(&s.certFile, "tls-cert", "", "PEM `FILE` of the certificate for HTTPS and the embedded NATS")
	flags.StringVar(&s.keyFile, "tls-key", "", "PEM `FILE` of that certificate's key")
	flags.DurationVar(&s.farm.Lease, "lease", coordinator.DefaultLease, "how long a silent worker keeps its trial")
	flags.StringVar(&s.maxArtifact, "max-artifact", gcengine.FormatSize(coordinator.DefaultArtifactLimit), "`SIZE` limit of one trial's artifacts together")
	flags.IntVar(&s.farm.Replicas, "nats-replicas", 1, "`NUMBER` of servers of an external NATS cluster that hold each stream")
	flags.BoolVar(&s.localWorker, "local-worker", false, "run a worker in this process too")
	fromEnv(cmd, "listen", "data", "nats-listen", "token", "tls-cert", "tls-key", "lease", "max-artifact", "nats-replicas", "local-worker")
	s.nats = addNATSFlags(cmd, "", "`URL` of an external NATS with JetStream; several are separated by commas")
	s.worker, s.logs = addWorkerFlags(cmd), addLogFlags(cmd)
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	return cmd
}

func (s *serveFlags) serve(cmd *cobra.Command) (err error) {
	config, err := s.config(cmd)
	if err != nil {
		return err
	}
	// The farm starts before the port is taken, so that a second coordinator with
	// the same flags names the real cause: the data folder.
	ctx := cmd.Context()
	f, err := local.Start(ctx, config)
	switch {
	case errors.Is(err, local.ErrWorkerConfig):
		return usageError(err)
	case err != nil:
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	ln, err := listenHTTP(s.listen, config.Token)
	if err != nil {
		return err
	}
	scheme := "http://"
	if config.TLS != nil {
		ln, scheme = tls.NewListener(ln, config.TLS.Clone()), "https://"
	}
	config.Logger.Info("serving", "url", scheme+ln.Addr().String(), "nats", f.NATSAddress(), "data", config.Data)
	err = serveDashboard(ctx, ln, f, config.Token, config.Logger)
	config.Logger.Info("stopping")
	return err
}

// config checks the flags before anything is opened.
func (s *serveFlags) config(cmd *cobra.Command) (config local.Config, err error) {
	config = s.farm
	config.NATS = *s.nats
	config.NATS.Token = cmp.Or(config.NATS.Token, config.Token)
	external := config.NATS.URL != ""
	switch {
	case external && cmd.Flags().Changed("nats-listen"):
		return config, usageErrorf("--nats and --nats-listen exclude each other: NATS is either external or embedded")
	case config.Replicas < 1 || config.Replicas > maxReplicas:
		return config, usageErrorf("--nats-replicas %d is not from 1 to %d", config.Replicas, maxReplicas)
	case config.Replicas > 1 && !external:
		return config, usageErrorf("--nats-replicas needs an external cluster: name it with --nats")
	case config.Lease < coordinator.MinLease:
		return config, usageErrorf("--lease %v is too short; the minimum is %v", config.Lease, coordinator.MinLease)
	case config.Data == "":
		return config, usageErrorf("there is no home folder for the store; name a folder with --data")
	}
	if err := checkListen("--listen", s.listen, config.Token); err != nil {
		return config, err
	}
	if !external {
		if err := checkListen("--nats-listen", config.NATSListen, config.Token); err != nil {
			return config, err
		}
	}
	if config.ArtifactLimit, err = gcengine.ParseSize(s.maxArtifact); err != nil || config.ArtifactLimit <= 0 {
		return config, usageErrorf("--max-artifact %q is not a size such as 256MiB", s.maxArtifact)
	}
	if s.certFile != "" {
		certificate, err := tls.LoadX509KeyPair(s.certFile, s.keyFile)
		if err != nil {
			return config, usageErrorf("--tls-cert and --tls-key: %w", err)
		}
		config.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	}
	if s.localWorker {
		offer, err := s.worker.config()
		if err != nil {
			return config, err
		}
		config.Worker = &offer
	}
	config.Logger, err = s.logs.logger(cmd)
	return config, err
}

// defaultDataDir follows the XDG convention. It is empty without a home folder.
func defaultDataDir() string {
	if dir := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "gcfarm")
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, ".local", "share", "gcfarm")
}
