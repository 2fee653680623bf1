package gclog

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
)

// ErrSeveralRuns says that files are not the parts of one rotated log.
var ErrSeveralRuns = errors.New("they are logs of different runs")

// part is one of several files, with what it says of its first run and of its last.
type part struct {
	path       string
	info       os.FileInfo
	head, tail Facts
	// collected says that it holds a collection, so that its numbers are set.
	collected bool
	// next is the part that continues it, and previous the one that it continues.
	next, previous *part
}

// openParts reads how each file opens, and sorts them by that. Their names do not
// tell: HotSpot reuses gc.log.0 once it has filled the last number.
func openParts(ctx context.Context, paths []string) ([]*part, error) {
	var parts []*part
	for _, path := range paths {
		p := &part{path: path}
		var err error
		if path == Stdin {
			return nil, errors.New("standard input cannot be one of several logs")
		}
		if p.info, err = os.Stat(path); err != nil {
			return nil, err
		}
		if p.info.Mode()&os.ModeNamedPipe != 0 {
			return nil, fmt.Errorf("%s is a pipe, which cannot be one of several logs; join them into one, oldest first", path)
		}
		switch err := p.survey(ctx, false); {
		case errors.Is(err, errEmpty):
			// A file that was just rotated is empty.
		case err != nil:
			return nil, err
		case !slices.ContainsFunc(parts, func(q *part) bool { return os.SameFile(p.info, q.info) }):
			parts = append(parts, p)
		}
	}
	if len(parts) == 0 {
		return nil, errors.New("all the files are empty")
	}
	return parts, nil
}

func byOpening(a, b *part) int {
	return cmp.Or(cmp.Compare(a.head.First, b.head.First), cmp.Compare(a.head.FirstID, b.head.FirstID))
}

// survey reads a file for its facts alone: to its end, or to its first collection.
func (p *part) survey(ctx context.Context, whole bool) error {
	r := &reader{}
	var first *run
	r.end = func(*run) {}
	r.begin = func() *run {
		next := &run{parser: r.format.newParser(func(e Event) { p.collected = p.collected || e.Kind == Collection })}
		first = cmp.Or(first, next)
		return next
	}
	return source{}.open(ctx, p.path, func(contents *bufio.Reader) error {
		if isRecording(contents) {
			p.head, p.collected = Facts{FromStart: true, Recording: true}, true
			p.tail = p.head
			return nil
		}
		_, err := readLines(contents, func(line []byte) bool { r.line(line); return whole || !p.collected })
		if err = cmp.Or(err, r.problem()); err == nil {
			p.head, p.tail = first.parser.Finish(), r.current().run.parser.Finish()
		}
		return err
	})
}

// oneLog returns the files of chains that are sorted by their openings, or says
// why they cannot be one log.
func oneLog(chains [][]*part) ([]string, error) {
	var paths []string
	var previous *part
	for _, chain := range chains {
		if p := chain[0]; p.collected {
			if previous != nil && !p.canFollow(previous) {
				return nil, fmt.Errorf("%s does not continue %s: %w", p.path, previous.path, ErrSeveralRuns)
			}
			previous = p
		}
		paths = append(paths, pathsOf(chain)...)
	}
	return paths, nil
}

func pathsOf(chain []*part) (paths []string) {
	for _, p := range chain {
		paths = append(paths, p.path)
	}
	return paths
}

func sameCollector(a, b Facts) bool {
	return a.Collector == b.Collector || a.Collector == "" || b.Collector == ""
}

// canFollow reports whether p can be a later part of the log that q is part of.
func (p *part) canFollow(q *part) bool {
	a, b := q.head, p.head
	copied := a.First == b.First && a.FirstID == b.FirstID
	return sameCollector(a, b) && !copied && !b.FromStart && !a.Recording
}

// continues reports whether p begins just where q ends.
func (p *part) continues(q *part) bool {
	a, b := q.tail, p.head
	numbered := p.collected && q.collected && !b.Legacy
	switch {
	case p == q || b.FromStart || a.Recording || a.Legacy != b.Legacy || !sameCollector(a, b):
		return false
	case numbered && (b.FirstID > a.LastID+1 || (!b.Timed && (b.FirstID == 0 || b.LastID < a.LastID))):
		return false
	case a.Timed && b.Timed:
		return b.First >= a.Last-50*millisecond && b.First > a.First
	}
	return numbered
}

// chain reads the parts to their ends, and links those that continue each other.
func chain(ctx context.Context, parts []*part) ([][]*part, error) {
	type link struct{ from, to *part }
	var links []link
	for _, p := range parts {
		if err := p.survey(ctx, true); err != nil {
			return nil, err
		}
	}
	for _, from := range parts {
		for _, to := range parts {
			if to.continues(from) {
				links = append(links, link{from, to})
			}
		}
	}
	gap := func(l link) int64 { return abs(l.to.head.First - l.from.tail.Last) }
	slices.SortStableFunc(links, func(a, b link) int { return cmp.Compare(gap(a), gap(b)) })
	for _, l := range links {
		if l.from.next != nil || l.to.previous != nil {
			continue
		}
		first := l.from
		for first.previous != nil {
			first = first.previous
		}
		if first != l.to {
			l.from.next, l.to.previous = l.to, l.from
		}
	}
	var chains [][]*part
	for _, p := range parts {
		if p.previous != nil {
			continue
		}
		var linked []*part
		for ; p != nil; p = p.next {
			linked = append(linked, p)
		}
		chains = append(chains, linked)
	}
	return chains, nil
}
