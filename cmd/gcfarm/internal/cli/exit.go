package cli

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/gcfarm/gcfarm/cmd/gcfarm/internal/client"
)

// The exit statuses that all commands share.
const (
	exitFailed = 1
	exitUsage  = 2
)

// exitError gives an error its exit status.
type exitError struct {
	status int
	err    error
}

func (e *exitError) Error() string {
	if e.err == nil {
		return ""
	}
	return e.err.Error()
}

func (e *exitError) Unwrap() error { return e.err }

// exitWith ends a command with a status. With a nil error nothing is printed.
func exitWith(status int, err error) error { return &exitError{status, err} }

// usageError marks an error as bad usage or input.
func usageError(err error) error { return exitWith(exitUsage, err) }

func usageErrorf(format string, args ...any) error { return usageError(fmt.Errorf(format, args...)) }

func exitStatus(err error) int {
	if exit, ok := errors.AsType[*exitError](err); ok {
		return exit.status
	}
	if refusal, ok := errors.AsType[*client.StatusError](err); ok && refusal.Code/100 == 4 &&
		refusal.Code != http.StatusUnauthorized && refusal.Code != http.StatusForbidden {
		return exitUsage
	}
	return exitFailed
}
