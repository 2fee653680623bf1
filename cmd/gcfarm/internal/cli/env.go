package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const envAnnotation = "gcfarm-env"

// fromEnv lets flags also come from the environment: --nats-listen from
// GCFARM_NATS_LISTEN. The value is read when the command runs, not made the
// flag's default, so that help never shows a token.
func fromEnv(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		variable := "GCFARM_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
		flag := cmd.Flags().Lookup(name)
		if flag.Annotations == nil {
			flag.Annotations = map[string][]string{}
		}
		flag.Annotations[envAnnotation] = []string{variable}
		flag.Usage += " [$" + variable + "]"
	}
}

// applyEnv fills in the flags that the command line left out.
func applyEnv(cmd *cobra.Command) error {
	var errs []error
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		for _, variable := range flag.Annotations[envAnnotation] {
			if value := os.Getenv(variable); value != "" && !flag.Changed {
				if err := cmd.Flags().Set(flag.Name, value); err != nil {
					errs = append(errs, fmt.Errorf("%s: %w", variable, err))
				}
			}
		}
	})
	return errors.Join(errs...)
}
