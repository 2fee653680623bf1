package vm

import (
	"errors"
	"fmt"
)

// The errors that end a mutator.
var (
	ErrOutOfMemory = errors.New("out of memory")
	ErrUnsupported = errors.New("unsupported")
	ErrCorrupt     = errors.New("heap verification failed")
	errClosed      = errors.New("the heap is closed")
)

// unwinding is the panic that carries an error to the call that runs a thread.
// It lets allocation return a single value.
type unwinding struct{ err error }

// Abort ends the calling thread, whose Run returns the error.
func Abort(format string, args ...any) { panic(unwinding{fmt.Errorf(format, args...)}) }

// Fail ends the calling thread, and every other at its next safepoint, because
// the heap cannot be trusted any more.
func (h *Heap) Fail(err error) {
	h.fail(err)
	panic(unwinding{err})
}

// Err returns the error that the heap failed with, if it has.
func (h *Heap) Err() error {
	if err := h.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// Done is closed when the heap fails or closes. A thread that blocks on the
// collector, or a daemon that waits for work, must also wait on it.
func (h *Heap) Done() <-chan struct{} { return h.done }

func (h *Heap) fail(err error) {
	if !h.failure.CompareAndSwap(nil, &err) {
		return
	}
	if !errors.Is(err, errClosed) {
		h.reportFailure(0, err)
	}
	h.world.mu.Lock()
	h.world.interruptAll()
	h.world.mu.Unlock()
	close(h.done)
}
