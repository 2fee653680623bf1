// Package eventview selects events from the engine's logs, and writes them for
// people, for scripts and for Perfetto. It streams: no part of it keeps the
// events that it has passed on.
package eventview

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gcfarm/gcfarm/gcengine"
)

// Log is the files of one event log, in order.
type Log struct {
	parts []part
	// Notes says what a reader should know of the log, such as that it is cut
	// off. Each adds to it.
	Notes []string
}

type part struct {
	name string
	file io.Closer
	*gcengine.EventReader
}

// Open opens a log from the names of its files, in any order. "-" is stdin. A
// single name that is no file stands for the newest rotated log of that name.
func Open(names []string, stdin io.Reader) (*Log, error) {
	l := &Log{}
	if len(names) == 1 && names[0] != "-" {
		names = l.resolve(names[0])
	}
	for _, name := range names {
		p, err := openPart(name, stdin)
		if errors.Is(err, gcengine.ErrLogCut) {
			l.note("%s is cut off within its header, and holds no events", name)
			continue
		} else if err != nil {
			l.Close()
			return nil, err
		}
		l.parts = append(l.parts, p)
	}
	if err := l.order(); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

func openPart(name string, stdin io.Reader) (part, error) {
	file := io.NopCloser(stdin)
	if name != "-" {
		var err error
		if file, err = os.Open(name); err != nil {
			return part{}, err
		}
	}
	reader, err := gcengine.NewEventReader(file)
	if err != nil {
		file.Close()
		return part{}, fmt.Errorf("%s: %w", name, err)
	}
	return part{name, file, reader}, nil
}

// resolve returns the files that one name stands for. Earlier runs may have left
// parts under the same name.
func (l *Log) resolve(name string) []string {
	var parts []part
	entries, _ := os.ReadDir(filepath.Dir(name)) // if it cannot be listed, only the name itself counts
	for _, entry := range entries {
		number, isPart := strings.CutPrefix(entry.Name(), filepath.Base(name)+".")
		if _, err := strconv.ParseUint(number, 10, 64); isPart && err == nil && entry.Type().IsRegular() {
			if p, err := openPart(name+"."+number, nil); err == nil {
				p.file.Close()
				parts = append(parts, p)
			}
		}
	}
	if len(parts) == 0 {
		return []string{name}
	}
	newest := slices.MaxFunc(parts, func(a, b part) int { return a.Started.Compare(b.Started) })
	if info, err := os.Stat(name); !errors.Is(err, fs.ErrNotExist) {
		if err == nil && info.ModTime().Before(newest.Started) {
			l.note("%s is older than the rotated log of which %s is a part", name, newest.name)
		}
		return []string{name}
	}
	var names []string
	for _, p := range parts {
		if p.Started.Equal(newest.Started) {
			names = append(names, p.name)
		}
	}
	return names
}

func (l *Log) order() error {
	slices.SortStableFunc(l.parts, func(a, b part) int { return cmp.Compare(a.Part, b.Part) })
	for i, p := range l.parts {
		if i == 0 {
			if p.Part > 0 {
				l.note("the log was rotated, and its events before %s are not shown", p.name)
			}
			continue
		}
		switch before := l.parts[i-1]; {
		case !p.Started.Equal(before.Started):
			return fmt.Errorf("%s and %s are from different runs; read one log at a time", before.name, p.name)
		case p.Part == before.Part:
			return fmt.Errorf("%s and %s are the same part of the log", before.name, p.name)
		case p.Part > before.Part+1:
			l.note("the events between %s and %s are missing", before.name, p.name)
		}
	}
	return nil
}

func (l *Log) note(format string, args ...any) {
	l.Notes = append(l.Notes, fmt.Sprintf(format, args...))
}

// LacksObjects reports whether the log is known to hold no events of objects.
func (l *Log) LacksObjects() bool { return len(l.parts) > 0 && !l.parts[0].Objects }

// Each visits the events in order, and stops at the first error. A file that is
// cut off is no error, but gets a note.
func (l *Log) Each(visit func(gcengine.Event) error) error {
	// What a part repeats is known if the part before it was read whole.
	known := false
	for i, p := range l.parts {
		known = known && p.Part == l.parts[i-1].Part+1
		whole, err := l.eachOf(p, known, visit)
		if known = whole; err != nil {
			return err
		}
		if i == len(l.parts)-1 && p.Continues() {
			l.note("the log goes on in the part after %s", p.name)
		}
	}
	return nil
}

func (l *Log) eachOf(p part, skipRepeated bool, visit func(gcengine.Event) error) (whole bool, err error) {
	for n := 0; ; n++ {
		switch e, err := p.Next(); {
		case errors.Is(err, io.EOF):
			return true, nil
		case errors.Is(err, gcengine.ErrLogCut):
			l.note("%s is cut off after %d whole records: its process crashed, was killed or is still running", p.name, n)
			return false, nil
		case err != nil:
			return false, fmt.Errorf("%s: %w", p.name, err)
		case e.Repeated && skipRepeated:
		default:
			if err := visit(e); err != nil {
				return false, err
			}
		}
	}
}

// Close closes the files.
func (l *Log) Close() {
	for _, p := range l.parts {
		p.file.Close()
	}
}
