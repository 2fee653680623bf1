package yamlfile

import (
	"errors"
	"fmt"
	"slices"
)

// Error says what is wrong with a file, and where.
type Error struct {
	File string
	// Line and Column count from 1, and are 0 if the file as a whole is wrong.
	Line, Column int
	// Path holds the names under which the mistake lies, outermost first.
	Path    []string
	Message string
}

func (e *Error) Error() string {
	switch {
	case e.Line > 0:
		return fmt.Sprintf("%s:%d:%d: %s", e.File, e.Line, e.Column, e.Message)
	case e.File != "":
		return e.File + ": " + e.Message
	}
	return e.Message
}

// Errorf returns an error at the node's place.
func (n *Node) Errorf(format string, args ...any) error {
	return &Error{Line: n.Line, Column: n.Column, Message: fmt.Sprintf(format, args...)}
}

// Wrap places an error at n, unless it has a place already, and puts names at
// the start of its path. It keeps nil.
func (n *Node) Wrap(err error, names ...string) error {
	if err == nil {
		return nil
	}
	placed, ok := errors.AsType[*Error](err)
	if !ok {
		placed = &Error{Line: n.Line, Column: n.Column, Message: err.Error()}
	}
	placed.Path = slices.Concat(names, placed.Path)
	return placed
}

// In returns err as a mistake in the named file.
func In(file string, err error) *Error {
	placed, ok := errors.AsType[*Error](err)
	if !ok {
		placed = &Error{Message: err.Error()}
	}
	placed.File = file
	return placed
}
