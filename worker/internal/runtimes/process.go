package runtimes

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gcfarm/gcfarm/internal/gclog"
	"github.com/gcfarm/gcfarm/worker/internal/machine"
)

const (
	// drainTime is how long output is awaited after a process has ended: its
	// children may hold the pipes open for ever.
	drainTime = 2 * time.Second
	// stopTime is how long a service may take to end by itself.
	stopTime = 10 * time.Second
	// tailLines and tailWidth bound what is kept of the output, and quotedLines what
	// an error quotes of it.
	tailLines, tailWidth, quotedLines = 100, 300, 20
)

// process is a child whose output is followed line by line.
type process struct {
	cmd *exec.Cmd
	// done is closed once the child has ended and its output has been read.
	done chan struct{}
	// ended and exitErr may be read after that.
	ended   int64
	exitErr error

	// clock orders the readings of the time with the writing of ended.
	clock sync.Mutex

	mu   sync.Mutex
	tail []string
}

// A lineFunc sees one line, and reports whether it was meant for gcfarm and not for
// people. It was read at a time, and had been written by another, which is no later
// than the child's end. Calls do not overlap.
type lineFunc func(line []byte, at, writtenBy int64) (consumed bool)

// startProcess starts cmd, on the given CPUs if there are any. atExit, if set, is
// called when it has ended and its usage can still be read.
func startProcess(cmd *exec.Cmd, cpus []int, output io.Writer, onLine lineFunc, atExit func()) (*process, error) {
	var readers [2]*os.File
	for i, stream := range []*io.Writer{&cmd.Stdout, &cmd.Stderr} {
		reader, writer, err := os.Pipe()
		if err != nil {
			closeAll(readers[:])
			return nil, err
		}
		defer func() { _ = writer.Close() }()
		readers[i], *stream = reader, writer
	}
	if err := machine.StartOn(cmd, cpus); err != nil {
		closeAll(readers[:])
		return nil, err
	}
	p := &process{cmd: cmd, done: make(chan struct{})}
	var reading sync.WaitGroup
	for _, reader := range readers {
		reading.Go(func() { p.follow(reader, output, onLine) })
	}
	go func() {
		if atExit != nil && awaitExit(cmd.Process.Pid) {
			p.noteEnd()
			atExit()
		}
		p.exitErr = cmd.Wait()
		p.noteEnd()
		giveUp := time.AfterFunc(drainTime, func() { closeAll(readers[:]) })
		reading.Wait()
		giveUp.Stop()
		closeAll(readers[:])
		close(p.done)
	}()
	return p, nil
}

func (p *process) noteEnd() {
	p.clock.Lock()
	defer p.clock.Unlock()
	p.ended = cmp.Or(p.ended, monotonic())
}

// now returns the time, and the latest at which the child was running.
func (p *process) now() (at, running int64) {
	p.clock.Lock()
	defer p.clock.Unlock()
	at = monotonic()
	return at, cmp.Or(p.ended, at)
}

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close() // Harmless on nil, and a second time.
	}
}

func (p *process) follow(reader io.Reader, output io.Writer, onLine lineFunc) {
	// The only error is that of a pipe that was given up on.
	_, _ = gclog.EachLine(reader, func(line []byte) bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		if at, writtenBy := p.now(); onLine(line, at, writtenBy) {
			return true
		}
		if output != nil {
			_, _ = fmt.Fprintf(output, "%s\n", line)
		}
		if len(line) > 0 {
			p.tail = append(p.tail[max(len(p.tail)-tailLines+1, 0):], string(line[:min(len(line), tailWidth)]))
		}
		return true
	})
}

// kill ends the process at once, and waits for it.
func (p *process) kill() {
	_ = p.cmd.Process.Kill() // It may have ended already.
	<-p.done
}

// crash describes a process that has ended when or how it should not have.
func (p *process) crash(what string) error {
	message := what + ": " + p.cmd.ProcessState.String()
	if len(p.tail) > 0 {
		message += "; its output ends:\n" + strings.ToValidUTF8(strings.Join(p.tail[max(len(p.tail)-quotedLines, 0):], "\n"), "?")
	}
	return errors.New(message)
}

// monotonic reads the clock of the JVM's System.nanoTime and timenanos decorator.
func monotonic() int64 {
	var now unix.Timespec
	_ = unix.ClockGettime(monotonicClock, &now) // It fails only for an unknown clock.
	return now.Nano()
}

func writable(dir string) bool { return unix.Access(dir, unix.W_OK) == nil }
