package gclog

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// eachEntry passes the entries of a text to use, until that returns false. An entry
// is a line, or the message of a JSON object or CSV row, which may hold several. It
// reports whether the text ends within one.
func eachEntry(text io.Reader, use func(entry []byte) bool) (cut bool, err error) {
	buffered := bufio.NewReaderSize(returnsAsNewlines{text}, maxLine)
	head, _ := buffered.Peek(64 << 10) // A short text is all head, and an error comes again on reading.
	if isJSONDocument(head) {
		return eachInDocument(buffered, use)
	}
	if comma, column, ok := findCSV(head); ok {
		return false, eachInCSV(buffered, comma, column, use)
	}
	wrapped := false
	var walk jsonWalk
	cut, err = EachLine(buffered, func(line []byte) bool {
		if wrapped = hasPrefix(line, "{") && hasSuffix(line, "}"); wrapped {
			walk.decoder = json.NewDecoder(bytes.NewReader(line))
			message, _ := walk.value("", 0) // What is not JSON is a line like any other.
			if wrapped = message.rank > 0; wrapped {
				line = []byte(message.text)
			}
		}
		return use(line)
	})
	return cut && !wrapped, err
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

// isMessageName knows what log shippers and viewers call the line itself.
func isMessageName(name string) bool {
	name = strings.ToLower(strings.TrimSpace(name))
	return slices.Contains([]string{
		"log", "message", "msg", "line", "body", "content", "text", "raw", "textpayload", "logentry", "logmessage",
	}, strings.TrimLeft(name[strings.LastIndexByte(name, '.')+1:], "@_"))
}

// beginsLogLine reports whether text starts as a line of a GC log does.
func beginsLogLine(text string) bool {
	line := []byte(text[:min(len(text), 512)])
	var u unifiedLine
	if u.read(line) || hasPrefix(line, "Mono: GC_") || (hasPrefix(line, "gc ") && contains(line, " ms clock")) {
		return true
	}
	before, entry, _ := bytes.Cut(line, []byte("["))
	name, _ := legacyPauseName(entry)
	return name != "" && len(bytes.Trim(before, "0123456789T.,:+-# ")) == 0
}

// candidate is a string of a JSON value, with how likely it is to be the line.
type candidate struct {
	text string
	rank int
}

func (w *jsonWalk) rank(name, text string) int {
	switch {
	case beginsLogLine(text) || isLegacyBanner([]byte(text)):
		w.usual = name
		return 4
	case strings.Contains(text, "OutOfMemory") && slices.ContainsFunc(strings.Split(text, "\n"), func(line string) bool {
		return outOfMemoryIn([]byte(line)) != nil
	}):
		return 3
	case name == w.usual && name != "":
		return 2
	case isMessageName(name):
		return 1
	}
	return 0
}

// jsonWalk finds the line in a JSON value, under any name and at any depth.
type jsonWalk struct {
	decoder *json.Decoder
	// usual is the name under which the last line of a GC log was found.
	usual string
	// element, if set, is given the line of each element of an array.
	element func(text string) bool
}

const maxJSONDepth = 32

var errStopped = errors.New("no more entries are wanted")

func (w *jsonWalk) value(name string, depth int) (best candidate, err error) {
	token, err := w.decoder.Token()
	if text, ok := token.(string); ok {
		return candidate{text, w.rank(name, text)}, nil
	}
	opening, ok := token.(json.Delim)
	switch {
	case !ok:
		return best, err
	case depth == maxJSONDepth:
		return best, errors.New("it is nested too deeply")
	}
	for w.decoder.More() {
		if opening == '{' {
			key, err := w.decoder.Token()
			if err != nil {
				return best, err
			}
			name, _ = key.(string)
		}
		inner, err := w.value(name, depth+1)
		switch {
		case err != nil:
			return best, err
		case opening == '[' && w.element != nil && inner.rank > 0:
			if !w.element(inner.text) {
				return best, errStopped
			}
		case inner.rank > best.rank:
			best = inner
		}
	}
	_, err = w.decoder.Token()
	return best, err
}

// isJSONDocument reports whether a text is JSON that does not keep an entry to a line.
func isJSONDocument(head []byte) bool {
	first, rest, _ := bytes.Cut(bytes.TrimSpace(head), []byte("\n"))
	first, rest = bytes.TrimSpace(first), bytes.TrimSpace(rest)
	switch {
	case string(first) == "[" || string(first) == "{":
		return hasPrefix(rest, "{") || hasPrefix(rest, `"`)
	case hasPrefix(first, `{"`):
		return len(rest) == 0 && contains(first, "[{") && !contains(first, `"collector":`)
	}
	return hasPrefix(first, `[{"`)
}

// bounded fails a reader whose user takes more than maxEntry without a reset, as a
// quote that is never closed would make it.
type bounded struct {
	io.Reader
	taken int
}

const maxEntry = 4 << 20

func (b *bounded) Read(p []byte) (int, error) {
	if b.taken > maxEntry {
		return 0, errors.New("more than 4 MiB of it holds no whole entry")
	}
	n, err := b.Reader.Read(p[:min(len(p), maxLine)])
	b.taken += n
	return n, err
}

func eachInDocument(text io.Reader, use func(entry []byte) bool) (cut bool, err error) {
	source := &bounded{Reader: text}
	w := &jsonWalk{decoder: json.NewDecoder(source), element: func(text string) bool {
		source.taken = 0
		return use([]byte(text))
	}}
	for w.decoder.More() {
		switch entry, err := w.value("", 0); {
		case errors.Is(err, errStopped), err == nil && entry.rank > 0 && !w.element(entry.text):
			return false, nil
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return true, nil
		case err != nil:
			return false, fmt.Errorf("it begins as JSON, but near byte %d: %w", w.decoder.InputOffset(), err)
		}
	}
	if _, err := w.decoder.Token(); err != nil && !errors.Is(err, io.EOF) {
		return false, fmt.Errorf("it begins as JSON, but near byte %d: %w", w.decoder.InputOffset(), err)
	}
	return false, nil
}

func newCSV(text io.Reader, comma rune) *csv.Reader {
	rows := csv.NewReader(text)
	rows.Comma, rows.FieldsPerRecord, rows.LazyQuotes, rows.ReuseRecord = comma, -1, true, true
	return rows
}

// findCSV returns the separator and the column of the lines, if the text is a
// table: one of its first rows names that column, or a line is a field that is not
// at the start of its row.
func findCSV(head []byte) (comma rune, column int, ok bool) {
	for _, comma := range ",;\t" {
		rows, named := newCSV(bytes.NewReader(head), comma), -1
		for n := 0; ; n++ {
			start := rows.InputOffset()
			row, err := rows.Read()
			if err != nil {
				break
			}
			if i := slices.IndexFunc(row, isMessageName); i >= 0 && named < 0 && n < 8 && len(row) > 1 {
				named = i
			}
			i := slices.IndexFunc(row, beginsLogLine)
			quoted := hasPrefix(bytes.TrimLeft(head[start:], "\n"), `"`)
			// A date with a decimal comma before a line makes no table.
			if i >= 0 && (i == named || quoted || (i > 0 && (comma != ',' || !isDigit(row[i][0]) || len(row) > i+1 || named >= 0))) &&
				(quoted || named >= 0 || !beginsLogLine(strings.Join(row, string(comma)))) {
				return comma, i, true
			} else if i >= 0 {
				named = -1
				break
			}
		}
		if named >= 0 && len(head) == 64<<10 {
			return comma, named, true
		}
	}
	return 0, 0, false
}

func eachInCSV(text io.Reader, comma rune, column int, use func(entry []byte) bool) error {
	source := &bounded{Reader: text}
	for rows := newCSV(source, comma); ; source.taken = 0 {
		row, err := rows.Read()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("it begins as CSV, but: %w", err)
		case column < len(row) && !use([]byte(row[column])):
			return nil
		}
	}
}
