package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/spf13/cobra"

	"github.com/gcfarm/gcfarm/internal/gclog"
	"github.com/gcfarm/gcfarm/internal/report/export"
	"github.com/gcfarm/gcfarm/store/trial"
)

// readTrialsOrLogs reads a lone file of trial records, and anything else as readLogs does.
func readTrialsOrLogs(cmd *cobra.Command, paths []string, each bool) (records []trial.Record, runs []gclog.Run, err error) {
	if len(paths) > 1 {
		runs, err = readLogs(cmd, cmd.InOrStdin(), paths, each)
		return nil, runs, err
	}
	file, err := openInput(cmd, paths[0])
	if err != nil {
		return nil, nil, usageError(err)
	}
	defer file.Close()
	input, notTrials := sniff(file)
	if notTrials != nil {
		runs, err = readLogs(cmd, input, afterSniff(paths[0]), each)
		return nil, runs, err
	}
	if records, err = collectTrials(export.ReadLines(input)); err != nil {
		return nil, nil, usageErrorf("%s: %w", paths[0], err)
	} else if records == nil {
		return nil, nil, usageErrorf("%s is empty", inputName(paths[0]))
	}
	return records, nil, nil
}

// sniff says why a text that is not blank holds no trial records, and returns all of it again.
func sniff(text io.Reader) (whole io.Reader, notTrials error) {
	const longestRecord = 16 << 20
	var seen bytes.Buffer
	for record, err := range export.ReadLines(io.LimitReader(io.TeeReader(text, &seen), longestRecord)) {
		// A log that is wrapped in JSON may have a status too.
		if notTrials = err; err == nil && record.Collector == "" {
			notTrials = fmt.Errorf(`line 1: %w: it has no "collector"`, export.ErrNotRecord)
		}
		break
	}
	return io.MultiReader(&seen, text), notTrials
}

// afterSniff returns the paths by which to read a log again. The start of a stream is
// then only in what sniff returned.
func afterSniff(path string) []string {
	if isStream(path) {
		return []string{gclog.Stdin}
	}
	return []string{path}
}

// readLogs reads the files as one log, or with each as the runs that they hold.
func readLogs(cmd *cobra.Command, stdin io.Reader, paths []string, each bool) (runs []gclog.Run, err error) {
	if each {
		runs, err = gclog.ImportEach(cmd.Context(), paths, stdin)
	} else {
		runs = []gclog.Run{{Files: paths}}
		runs[0].Record, err = gclog.Import(cmd.Context(), paths, stdin)
	}
	switch {
	case errors.Is(err, gclog.ErrSeveralRuns), errors.Is(err, gclog.ErrMixedRuns):
		if cmd.Flags().Lookup("each") == nil {
			return nil, usageErrorf("%w; gcfarm import --each takes each run as a trial of its own", err)
		}
		return nil, usageErrorf("%w; add --each to import each run as a trial of its own", err)
	case err != nil:
		return nil, usageError(err)
	}
	gclog.Label(runs, "", "")
	return runs, nil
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
