package sweep

import (
	"cmp"
	"fmt"
)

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
		return fmt.Sprintf("%s:%d:%d: %s", cmp.Or(e.File, "sweep"), e.Line, e.Column, e.Message)
	case e.File != "":
		return e.File + ": " + e.Message
	}
	return e.Message
}
