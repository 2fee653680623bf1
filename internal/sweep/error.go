package sweep

import (
	"cmp"
	"errors"
	"fmt"
)

// Unnamed stands in an error for the name of a file that has none.
const Unnamed = "sweep"

// ErrTooLarge refuses a file of more than MaxFileBytes.
var ErrTooLarge = errors.New("the file is too large: the limit is 1 MiB")

// Error says what is wrong with a sweep file, and where.
type Error struct {
	File string
	// Line and Column count from 1, and are 0 if the file as a whole is wrong.
	Line, Column int
	// Field is the top-level key under which the mistake lies, if any.
	Field   string
	Message string
}

func (e *Error) Error() string {
	switch {
	case e.Line > 0:
		return fmt.Sprintf("%s:%d:%d: %s", cmp.Or(e.File, Unnamed), e.Line, e.Column, e.Message)
	case e.File != "":
		return e.File + ": " + e.Message
	}
	return e.Message
}
