package coordinator

import (
	"errors"

	"github.com/gcfarm/gcfarm/store/tables"
)

// The errors of a Coordinator that callers can tell apart with errors.Is.
var (
	// ErrNotFound says that there is no such sweep, trial or artifact.
	ErrNotFound = tables.ErrNotFound
	// ErrNoSpace says that the disk that holds the store is full.
	ErrNoSpace = tables.ErrNoSpace
	// ErrInvalid says that a sweep file or an argument is wrong.
	ErrInvalid = errors.New("invalid request")
	// ErrConflict says that the state of a sweep forbids the request.
	ErrConflict = errors.New("conflict")
)

// classified gives an error a kind, such as ErrInvalid, and keeps its text.
type classified struct{ kind, err error }

func (e classified) Error() string   { return e.err.Error() }
func (e classified) Unwrap() []error { return []error{e.kind, e.err} }
