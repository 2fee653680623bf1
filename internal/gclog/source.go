package gclog

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/gcfarm/gcfarm/internal/textfile"
)

// Stdin is the path that names standard input.
const Stdin = "-"

// readFile passes the lines of a log, which may be compressed, to use. It
// reports whether the log ends within a line or within its compression.
func readFile(path string, stdin io.Reader, use func(line []byte) bool) (cut bool, err error) {
	source := stdin
	if path != Stdin {
		file, err := os.Open(path)
		if err != nil {
			return false, err
		}
		defer func() { _ = file.Close() }()
		if info, err := file.Stat(); err == nil && info.IsDir() {
			return false, fmt.Errorf("%s is a folder; name the logs in it, as in %s/gc.log*", path, path)
		}
		source = file
	}
	text, err := decode(source)
	if err == nil {
		cut, err = EachLine(returnsAsNewlines{text}, use)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return true, nil
	} else if err != nil {
		return false, fmt.Errorf("%s: %w", path, err)
	}
	return cut, nil
}

// returnsAsNewlines ends a line at every carriage return. The empty line that
// this makes of CRLF means nothing in a log.
type returnsAsNewlines struct{ io.Reader }

func (r returnsAsNewlines) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	for rest := p[:n]; ; {
		i := bytes.IndexByte(rest, '\r')
		if i < 0 {
			return n, err
		}
		rest[i], rest = '\n', rest[i+1:]
	}
}

// decode returns the text of a log, which may be compressed with gzip.
func decode(source io.Reader) (io.Reader, error) {
	reader := bufio.NewReader(source)
	head, _ := reader.Peek(4) // A short file has no signature, and an error comes again on reading.
	if hasPrefix(head, "\x1f\x8b") {
		unzipped, err := gzip.NewReader(reader)
		if err != nil {
			return nil, err
		}
		reader = bufio.NewReader(unzipped)
		head, _ = reader.Peek(4)
	}
	for signature, format := range map[string]string{
		"PK\x03\x04": "zip", "\x28\xb5\x2f\xfd": "zstd", "\xfd7zX": "xz", "BZh9": "bzip2",
	} {
		if hasPrefix(head, signature) {
			return nil, fmt.Errorf("it is a %s file; unpack it first, since only gzip is read", format)
		}
	}
	if hasPrefix(head, "FLR\x00") {
		return nil, errors.New("it is a flight recording, not a GC log; " + howToLog)
	}
	return textfile.NewReader(reader), nil
}
