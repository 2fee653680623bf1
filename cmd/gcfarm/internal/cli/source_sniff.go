package cli

import (
	"bytes"
	"io"
	"iter"
	"os"

	"github.com/spf13/cobra"

	"github.com/gcfarm/gcfarm/internal/gclog"
	"github.com/gcfarm/gcfarm/internal/report/export"
	"github.com/gcfarm/gcfarm/store/trial"
)

// readTrialsOrLogs reads a lone file of trial records, and anything else as readLogs does.
func readTrialsOrLogs(cmd *cobra.Command, paths []string, each bool) (records []trial.Record, runs []gclog.Run, err error) {
	input := cmd.InOrStdin()
	// seen keeps the start of a pipe, which can be read only once.
	var seen bytes.Buffer
	piped := true
	if len(paths) == 1 && paths[0] != "-" {
		file, err := os.Open(paths[0])
		if err != nil {
			return nil, nil, usageError(err)
		}
		defer file.Close()
		info, err := file.Stat()
		input, piped = file, err == nil && info.Mode()&os.ModeNamedPipe != 0
	}
	switch {
	case len(paths) > 1:
	case startsWithTrial(io.TeeReader(input, &seen)):
		if records, err = collectTrials(export.ReadLines(io.MultiReader(&seen, input))); err != nil {
			err = usageErrorf("%s: %w", paths[0], err)
		}
		return records, nil, err
	case piped:
		cmd.SetIn(io.MultiReader(&seen, input))
		paths = []string{"-"}
	}
	runs, err = readLogs(cmd, paths, each)
	return nil, runs, err
}

func startsWithTrial(r io.Reader) bool {
	const longestRecord = 16 << 20
	for record, err := range export.ReadLines(io.LimitReader(r, longestRecord)) {
		return err == nil && record.Collector != ""
	}
	return false
}

func collectTrials(trials iter.Seq2[trial.Record, error]) (records []trial.Record, err error) {
	for record, err := range trials {
		if err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	return records, nil
}
