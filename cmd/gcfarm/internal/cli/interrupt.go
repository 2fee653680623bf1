package cli

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/spf13/cobra"
)

// unwindTime is how long an interrupted command that holds nothing gets to remove its
// temporary files.
const unwindTime = 500 * time.Millisecond

// windsDown reports whether a command has its own way to end on a signal, such as
// handing a trial back. The others only read, compute and print, and are not waited for.
func windsDown(cmd *cobra.Command) bool {
	switch cmd.Name() {
	case "compare", "recommend", "gate", "report", "chart", "export", "import", "events", "status":
		return false
	case "submit":
		local, _ := cmd.Flags().GetBool("local")
		wait, _ := cmd.Flags().GetBool("wait")
		return local || wait
	}
	return true
}

// interruptedStatus keeps an interrupted gate from looking like a regression.
func interruptedStatus(cmd *cobra.Command) int {
	if cmd.Name() == "gate" {
		return exitUndecided
	}
	return exitFailed
}

// endOnInterrupt makes a command fail soon after its context ends, whatever it is doing.
func endOnInterrupt(cmd *cobra.Command) {
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		if windsDown(cmd) {
			return run(cmd, args)
		}
		cmd.SetIn(interruptible{ctx, cmd.InOrStdin()})
		done := make(chan error, 1)
		go func() { done <- run(cmd, args) }()
		select {
		case err := <-done:
			return cmp.Or(ctx.Err(), err)
		case <-ctx.Done():
		}
		select {
		case <-done:
		case <-time.After(unwindTime):
		}
		return ctx.Err()
	}
}

// unlessInterrupted leaves a call that blocks behind when ctx ends.
func unlessInterrupted[T any](ctx context.Context, call func() (T, error)) (value T, err error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		value, err := call()
		done <- outcome{value, err}
	}()
	select {
	case o := <-done:
		return o.value, o.err
	case <-ctx.Done():
		return value, ctx.Err()
	}
}

// interruptible is an input whose reads end with a context.
type interruptible struct {
	ctx context.Context
	in  io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	// A read that is left behind must not write to p.
	data, err := unlessInterrupted(r.ctx, func() ([]byte, error) {
		data := make([]byte, min(len(p), 64<<10))
		n, err := r.in.Read(data)
		return data[:n], err
	})
	return copy(p, data), err
}
