package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

// needsInit reports whether this is the first process of a container, with a command
// that runs for long. It then inherits whatever a killed trial leaves behind.
func needsInit() bool {
	return os.Getpid() == 1 && len(os.Args) > 1 && (os.Args[1] == "worker" || os.Args[1] == "serve")
}

// runUnderInit runs the command in a child, passes signals on, reaps every orphan, and
// returns the child's exit status. Reaping within the worker's own process would race
// with its waits for the children that it knows.
func runUnderInit() int {
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	self, err := os.Executable()
	var child *os.Process
	if err == nil {
		// In a group of its own, it gets a terminal's Ctrl-C only once.
		child, err = os.StartProcess(self, os.Args, &os.ProcAttr{
			Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}, Sys: &syscall.SysProcAttr{Setpgid: true},
		})
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "gcfarm: as process 1, cannot start itself:", err)
		return 1
	}
	go func() {
		for s := range signals {
			_ = child.Signal(s) // it may just have ended
		}
	}()
	for {
		var status syscall.WaitStatus
		switch pid, err := syscall.Wait4(-1, &status, 0, nil); {
		case err != nil && !errors.Is(err, syscall.EINTR):
			return 1
		case pid == child.Pid && status.Signaled():
			return 128 + int(status.Signal())
		case pid == child.Pid:
			return status.ExitStatus()
		}
	}
}
