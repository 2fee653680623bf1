package gclog

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// maxLine is far longer than any line of a log. It also holds a round's marker
// with its histogram.
const maxLine = 256 << 10

// EachLine passes every line of r to use, without its ending, until use returns
// false. The bytes are valid only during the call. Of a line that is too long it
// passes the end, where a log line may follow the program's output or the zeros
// that truncating an open log leaves. It reports whether the last line had no ending.
func EachLine(r io.Reader, use func(line []byte) bool) (cut bool, err error) {
	reader := bufio.NewReaderSize(r, maxLine)
	var spill []byte
	for {
		line, err := reader.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			spill = append(spill[:0], line[len(line)-1024:]...)
			continue
		}
		if len(spill) > 0 {
			line = append(spill, line...)
			spill = line[:0]
		}
		if len(line) > 0 && !use(trimLine(line)) {
			return false, nil
		}
		if errors.Is(err, io.EOF) {
			return len(line) > 0, nil
		} else if err != nil {
			return len(line) > 0, err
		}
	}
}

func trimLine(line []byte) []byte {
	end := len(line)
	for end > 0 && line[end-1] <= ' ' {
		end--
	}
	return bytes.TrimLeft(line[:end], "\x00")
}
