package gclog

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/textfile"
)

// Stdin is the path that names standard input.
const Stdin = "-"

// ErrTooLong says that an upload is over its limit.
var ErrTooLong = errors.New("it is too long")

// source opens the files of a log.
type source struct {
	stdin io.Reader
	// upload, if set, is the name of what stdin holds. It comes from someone else,
	// so it may unpack to at most limit bytes, and no tool is run on it.
	upload string
	limit  int64
}

// name is what messages call a file.
func (s source) name(path string) string {
	if s.upload != "" {
		return s.upload
	}
	return path
}

// open passes the contents of a file, which may be compressed, to use.
func (s source) open(ctx context.Context, path string, use func(contents *bufio.Reader) error) error {
	contents := s.stdin
	if path != Stdin {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		if info, err := file.Stat(); err == nil && info.IsDir() {
			return fmt.Errorf("%s is a folder; name the logs in it, as in %s/gc.log*", path, path)
		}
		contents = file
	}
	unpacked, err := s.unpack(ctx, contents)
	if err == nil {
		err = use(unpacked)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", s.name(path), err)
	}
	return nil
}

func (s source) unpack(ctx context.Context, contents io.Reader) (*bufio.Reader, error) {
	reader := bufio.NewReader(contents)
	contents = reader
	// A short file has no signature, and an error comes again on reading.
	if head, _ := reader.Peek(2); hasPrefix(head, "\x1f\x8b") {
		unzipped, err := gzip.NewReader(reader)
		if err != nil {
			return nil, err
		}
		contents = unzipped
	}
	reader = bufio.NewReader(&guarded{Reader: contents, stopped: ctx.Err, limit: s.limit})
	head, _ := reader.Peek(4)
	for signature, format := range map[string]string{
		"PK\x03\x04": "zip", "\x28\xb5\x2f\xfd": "zstd", "\xfd7zX": "xz", "BZh9": "bzip2",
	} {
		if hasPrefix(head, signature) {
			return nil, fmt.Errorf("it is a %s file; unpack it first, since only gzip is read", format)
		}
	}
	return reader, nil
}

// guarded ends a reader once it is stopped, or past its limit if it has one. Its
// first error stays, since a Peek would lose it.
type guarded struct {
	io.Reader
	stopped     func() error
	limit, read int64
	err         error
}

func (g *guarded) Read(p []byte) (n int, err error) {
	if g.err == nil {
		g.err = g.stopped()
	}
	if g.err != nil {
		return 0, g.err
	}
	n, g.err = g.Reader.Read(p)
	if g.read += int64(n); g.limit > 0 && g.read > g.limit {
		g.err = fmt.Errorf("%w: it has more than %s of text", ErrTooLong, gcengine.FormatSize(g.limit))
	}
	return n, g.err
}

const noBreakSpace = "\u00a0"

// readLines passes the lines of a log to use, the oldest first, until that returns
// false. It reports whether the log ends within a line or within its compression.
func readLines(contents io.Reader, use func(line []byte) bool) (cut bool, err error) {
	ordered := orderer{use: func(entry []byte) bool {
		for {
			end := bytes.IndexByte(entry, '\n')
			if end < 0 {
				return use(trimLine(entry))
			} else if !use(trimLine(entry[:end])) {
				return false
			}
			entry = entry[end+1:]
		}
	}}
	cut, err = eachEntry(textfile.NewReader(contents), func(entry []byte) bool {
		// A log that was copied from a web page has no-break spaces.
		if bytes.IndexByte(entry, noBreakSpace[0]) >= 0 {
			entry = bytes.ReplaceAll(entry, []byte(noBreakSpace), []byte(" "))
		}
		return ordered.add(entry)
	})
	if errors.Is(err, io.ErrUnexpectedEOF) {
		cut, err = true, nil
	}
	err = errors.Join(err, ordered.finish())
	return cut && !ordered.reversed, err
}
