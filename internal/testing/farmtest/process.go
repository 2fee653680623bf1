package farmtest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Process is a child that can be killed and started again. It is killed when the
// test ends, and its log is shown if the test failed.
type Process struct {
	t       testing.TB
	name    string
	args    []string
	env     []string
	logFile string

	cmd    *exec.Cmd
	exited chan struct{}
}

func newProcess(t testing.TB, name string, args ...string) *Process {
	dir := t.TempDir()
	p := &Process{t: t, name: name, args: args, logFile: filepath.Join(dir, "log")}
	// With no PATH a worker looks for no runtime. With a lock folder of its own it
	// acts as if it had a host of its own.
	p.env = []string{"PATH=", "HOME=" + dir, "TMPDIR=" + dir, "GCFARM_LOCK_DIR=" + filepath.Join(dir, "locks")}
	t.Cleanup(func() {
		p.Kill()
		log := p.Log()
		if strings.Contains(log, "DATA RACE") || strings.Contains(log, "\npanic: ") {
			t.Errorf("%s raced or panicked", name)
		}
		if t.Failed() {
			t.Logf("the end of the log of %s:\n%s", name, log[max(0, len(log)-6000):])
		}
	})
	return p
}

// Setenv sets a variable for every later start.
func (p *Process) Setenv(name, value string) *Process {
	p.env = append(p.env, name+"="+value)
	return p
}

// Start starts the process, unless it runs.
func (p *Process) Start() *Process {
	p.t.Helper()
	Check(p.t, p.start())
	return p
}

func (p *Process) start() error {
	if p.Running() {
		return nil
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	log, err := os.OpenFile(p.logFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	cmd, exited := exec.Command(self, p.args...), make(chan struct{})
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = p.env, log, log, processAttributes(p.env)
	if err := errors.Join(cmd.Start(), log.Close()); err != nil {
		return err
	}
	p.cmd, p.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // Wait reports the status
		close(exited)
	}()
	return nil
}

// Running reports whether the process has started and not ended.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return p.cmd != nil
	}
}

// Signal sends a signal to the process, if it runs.
func (p *Process) Signal(signal syscall.Signal) {
	if p.Running() {
		_ = p.cmd.Process.Signal(signal) // it may just have ended
	}
}

// Kill ends the process with SIGKILL.
func (p *Process) Kill() {
	if p.cmd != nil {
		p.Signal(syscall.SIGKILL)
		<-p.exited
	}
}

// Stop sends SIGTERM, and expects the process to exit with status 0.
func (p *Process) Stop() {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	if status := p.Wait(); status != 0 {
		p.t.Fatalf("%s exited with status %d on SIGTERM", p.name, status)
	}
}

// Wait returns the exit status.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(Patience):
		p.t.Fatalf("%s does not exit", p.name)
	}
	return p.cmd.ProcessState.ExitCode()
}

// Log returns all that the process has written, over all of its starts.
func (p *Process) Log() string {
	data, _ := os.ReadFile(p.logFile) // it has none before its first start
	return string(data)
}

// AwaitLog waits until the log holds a text.
func (p *Process) AwaitLog(text string) {
	p.t.Helper()
	Eventually(p.t, fmt.Sprintf("%s logs %q", p.name, text), func() bool { return strings.Contains(p.Log(), text) })
}

// Gcfarm returns a gcfarm command that has not started.
func Gcfarm(t testing.TB, args ...string) *Process {
	return newProcess(t, args[0], append([]string{roleGcfarm, Must(executable())(t)}, args...)...)
}

// freeAddress returns a loopback address that stays the test's own while its
// server is down. The port lies below those that the kernel hands out, and the
// port after it is held open to keep other tests away.
func freeAddress(t testing.TB) string {
	t.Helper()
	for range 1000 {
		port := 12000 + 2*rand.IntN(9000)
		guard, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port+1))
		if err != nil {
			continue
		}
		t.Cleanup(func() { _ = guard.Close() })
		if ln, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port)); err == nil {
			Check(t, ln.Close())
			return ln.Addr().String()
		}
	}
	t.Fatal("no port is free")
	return ""
}
