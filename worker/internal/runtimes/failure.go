package runtimes

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gcfarm/gcfarm/store/trial"
)

// failure is an error that decides a trial's status. Any other is a crash.
type failure struct {
	status  trial.Status
	message string
}

func (f *failure) Error() string { return f.message }

// maxFailure bounds a message, which may quote a line of the program's.
const maxFailure = 1000

func failf(status trial.Status, format string, args ...any) error {
	message := []rune(fmt.Sprintf(format, args...))
	return &failure{status, string(message[:min(len(message), maxFailure)])}
}

// interrupted says why a trial's context ended, and during what.
func interrupted(ctx context.Context, during string) error {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return failf(trial.Timeout, "timed out %s", during)
	}
	return failf(trial.Cancelled, "cancelled %s", during)
}

func statusOf(err error) trial.Status {
	if f, ok := errors.AsType[*failure](err); ok {
		return f.status
	}
	return trial.Crashed
}

func warn(record *trial.Record, code, message string) {
	record.Warnings = append(record.Warnings, trial.Warning{Code: code, Message: message})
}

func containsAny(line []byte, texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return bytes.Contains(line, []byte(text)) })
}

// refusal is the failure of a runtime that would not start.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }
