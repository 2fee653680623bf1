package cli

import (
	"github.com/spf13/cobra"

	"github.com/gcfarm/gcfarm/cmd/gcfarm/internal/client"
)

// serverFlags say how to reach a coordinator.
type serverFlags struct {
	cmd                *cobra.Command
	url, token, caFile string
}

func addServerFlags(cmd *cobra.Command) *serverFlags {
	s := &serverFlags{cmd: cmd}
	cmd.Flags().StringVar(&s.url, "server", "http://127.0.0.1:8080", "`URL` of the coordinator")
	cmd.Flags().StringVar(&s.token, "token", "", "the coordinator's access `TOKEN`")
	cmd.Flags().StringVar(&s.caFile, "server-ca", "", "PEM `FILE` of the authority that signed the coordinator's certificate")
	fromEnv(cmd, "server", "token", "server-ca")
	return s
}

func (s *serverFlags) client() (*client.Client, error) {
	c, err := client.New(client.Config{URL: s.url, Token: s.token, CAFile: s.caFile})
	if err != nil {
		return nil, usageError(err)
	}
	return c, nil
}
