package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/report/deploy"
)

// formatFlag is --format, which asks for nothing but settings to deploy.
type formatFlag struct{ format deploy.Format }

// addFormatFlag needs the command to have --json.
func addFormatFlag(cmd *cobra.Command) *formatFlag {
	f := &formatFlag{}
	cmd.Flags().Func("format", "print only the settings to deploy, as `"+strings.Join(deploy.FormatNames(), "|")+"`", func(name string) (err error) {
		f.format, err = deploy.ParseFormat(name)
		return err
	})
	cmd.MarkFlagsMutuallyExclusive("format", "json")
	// This fails only for an unknown flag.
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(deploy.FormatNames(), cobra.ShellCompDirectiveNoFileComp))
	return f
}

func (f *formatFlag) fits(kind catalog.Kind) error {
	if f.format == "" {
		return nil
	}
	return f.format.Fits(kind)
}

func (f *formatFlag) print(w io.Writer, s *deploy.Settings) error {
	if s == nil {
		return errors.New("the best configuration's trials do not say enough to write its settings, such as its heap")
	}
	text, err := s.Write(f.format)
	if err != nil {
		return usageError(err)
	}
	// A program must get the words as they are, and a terminal no control characters.
	if isTerminal(w) {
		text = plainLines(text)
	}
	_, err = fmt.Fprintln(w, text)
	return err
}

// printSettings is for a person. s may be nil.
func printSettings(w io.Writer, s *deploy.Settings) {
	if s != nil {
		fmt.Fprintf(w, "\n    %s\n\n  %s\n", plain(s.Line()), plain(s.Note()))
	}
}
