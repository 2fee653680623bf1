package gclog

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/gcfarm/gcfarm/store/trial"
)

// Run is one run of a program, as a trial record with no workload. What its log
// lacks is absent from the record, with a warning that says how to get it.
type Run struct {
	// Files are those that hold its lines.
	Files  []string
	Record trial.Record
}

// Import reads one log, or the files of one rotated log in any order. Several runs
// in it are counted together, with a warning.
func Import(ctx context.Context, paths []string, stdin io.Reader) (trial.Record, error) {
	runs, err := importFiles(ctx, source{stdin: stdin}, paths, false)
	if err != nil {
		return trial.Record{}, err
	}
	return runs[0].Record, nil
}

// ImportEach reads logs, and returns each run that they hold, however the runs are
// spread over the files.
func ImportEach(ctx context.Context, paths []string, stdin io.Reader) ([]Run, error) {
	return importFiles(ctx, source{stdin: stdin}, paths, true)
}

// ImportUpload reads a log that someone has sent, of at most limit bytes once it is
// unpacked. With each it returns every run, and otherwise all as one.
func ImportUpload(ctx context.Context, name string, contents io.Reader, limit int64, each bool) ([]Run, error) {
	return importFiles(ctx, source{stdin: contents, upload: cmp.Or(name, "the log"), limit: limit}, []string{Stdin}, each)
}

func importFiles(ctx context.Context, from source, paths []string, each bool) ([]Run, error) {
	if len(paths) == 1 {
		runs, _, err := readLog(ctx, from, paths, each)
		return runs, err
	}
	parts, err := openParts(ctx, paths)
	if err != nil {
		return nil, err
	}
	chains := slices.Collect(slices.Chunk(parts, 1))
	sorted := func() [][]*part {
		return slices.SortedStableFunc(slices.Values(chains), func(a, b []*part) int { return byOpening(a[0], b[0]) })
	}
	// The openings alone put the parts of one run in order, which saves reading them twice.
	if paths, err := oneLog(sorted()); err == nil {
		if runs, unbroken, err := readLog(ctx, from, paths, each); unbroken || ctx.Err() != nil {
			return runs, err
		}
	}
	if slices.ContainsFunc(parts, func(p *part) bool { return !p.head.FromStart }) {
		if chains, err = chain(ctx, parts); err != nil {
			return nil, err
		}
	}
	if !each {
		if paths, err = oneLog(sorted()); err != nil {
			return nil, err
		}
		runs, _, err := readLog(ctx, from, paths, false)
		return runs, err
	}
	var all []Run
	for _, chain := range chains {
		runs, _, err := readLog(ctx, from, pathsOf(chain), true)
		if err != nil {
			return nil, err
		}
		all = append(all, runs...)
	}
	return all, nil
}
