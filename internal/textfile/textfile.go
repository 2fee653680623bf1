// Package textfile turns the bytes of a user's file into text. They are UTF-8,
// unless a byte-order mark says UTF-16, which PowerShell's redirection writes.
package textfile

import (
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader returns the text of r, without its byte-order mark.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// String returns the text of a whole file.
func String(data []byte) string {
	text, _ := io.ReadAll(NewReader(bytes.NewReader(data))) // Bad UTF-16 is replaced, so nothing fails.
	return string(text)
}
