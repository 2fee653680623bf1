package cli

import (
	"log/slog"
	"strings"

	"github.com/spf13/cobra"
)

// logFlags configure a service's log, which goes to standard error.
type logFlags struct{ format, level string }

func addLogFlags(cmd *cobra.Command) *logFlags {
	l := &logFlags{}
	cmd.Flags().StringVar(&l.format, "log-format", "text", "`FORMAT` of the log: text or json")
	cmd.Flags().StringVar(&l.level, "log-level", "info", "least `LEVEL` to log: debug, info, warn or error")
	fromEnv(cmd, "log-format", "log-level")
	return l
}

func (l *logFlags) logger(cmd *cobra.Command) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(l.level)) != nil {
		return nil, usageErrorf("--log-level %q is not debug, info, warn or error", l.level)
	}
	options := &slog.HandlerOptions{Level: level}
	switch strings.ToLower(l.format) {
	case "text":
		return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), options)), nil
	}
	return nil, usageErrorf("--log-format %q is not text or json", l.format)
}
