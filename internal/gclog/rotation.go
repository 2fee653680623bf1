package gclog

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
)

// ErrSeveralRuns says that files are not the parts of one rotated log.
var ErrSeveralRuns = errors.New("they are logs of different runs")

// part is one file of a rotated log, with what its opening says.
type part struct {
	path  string
	info  os.FileInfo
	facts Facts
	// collected says that it holds a collection, so that facts.FirstID is set.
	collected bool
}

// inOrder sorts the files of a rotated log by their contents. Their names do not
// tell: HotSpot reuses gc.log.0 once it has filled the last number.
func inOrder(paths []string) ([]string, error) {
	if len(paths) == 1 {
		return paths, nil
	}
	var parts []part
	for _, path := range paths {
		p, err := readOpening(path)
		switch {
		case err != nil:
			return nil, err
		case p.facts.Lines == 0:
			// A file that was just rotated is empty.
		case !slices.ContainsFunc(parts, func(q part) bool { return os.SameFile(p.info, q.info) }):
			parts = append(parts, p)
		}
	}
	if len(parts) == 0 {
		return nil, errors.New("all the files are empty")
	}
	slices.SortStableFunc(parts, func(a, b part) int {
		return cmp.Or(cmp.Compare(a.facts.First, b.facts.First), cmp.Compare(a.facts.FirstID, b.facts.FirstID))
	})
	var ordered []string
	var previous *part
	for i, p := range parts {
		ordered = append(ordered, p.path)
		if !p.collected {
			continue
		}
		if previous != nil && !p.follows(*previous) {
			return nil, fmt.Errorf("%s does not continue %s: %w", p.path, previous.path, ErrSeveralRuns)
		}
		previous = &parts[i]
	}
	return ordered, nil
}

// follows reports whether p can be a later part of the log that q is part of.
func (p part) follows(q part) bool {
	a, b := q.facts, p.facts
	sameCollector := a.Collector == b.Collector || a.Collector == "" || b.Collector == ""
	copied := a.First == b.First && a.FirstID == b.FirstID
	return sameCollector && !copied && !b.FromStart
}

// readOpening reads a file as far as its first collection.
func readOpening(path string) (part, error) {
	p := part{path: path}
	var err error
	if path == Stdin {
		return p, errors.New("standard input cannot be one of several logs")
	}
	if p.info, err = os.Stat(path); err != nil {
		return p, err
	}
	if p.info.Mode()&os.ModeNamedPipe != 0 {
		return p, fmt.Errorf("%s is a pipe, which cannot be one of several logs; join them into one, oldest first", path)
	}
	r := newReader(func(e Event) { p.collected = p.collected || e.Kind == Collection })
	if _, err := readFile(path, nil, func(line []byte) bool { r.line(line); return !p.collected }); err != nil {
		return p, err
	}
	if p.facts, err = r.finish(); err != nil && r.lines > 0 {
		return p, fmt.Errorf("%s: %w", path, err)
	}
	return p, nil
}
