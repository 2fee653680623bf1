package farmtest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// The programs that the workers of a Farm declare, as workloads for go/gc. They
// give a test trials that last as long as it wants.
const (
	// programWait runs until the file releaseFile exists.
	programWait = "wait"
	// programHang ignores SIGTERM and never ends, nor does the child that it starts.
	programHang  = "hang"
	programChild = "child"
	// programCrash fails with programFailure and lastWords.
	programCrash = "crash"

	programFailure = 7
	lastWords      = "these are the last words"
	releaseFile    = "release"
	startedFile    = "started"
	// overlapFile appears if two programs ever run at once.
	overlapFile = "overlap"
	environFile = "environ"
)

// playProgram notes its process ID and environment in dir, and then plays its part.
func playProgram(name, dir string) error {
	signal.Ignore(syscall.SIGTERM)
	f, err := os.OpenFile(filepath.Join(dir, startedFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }() // which frees the lock
	if syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		if err := os.WriteFile(filepath.Join(dir, overlapFile), nil, 0o600); err != nil {
			return err
		}
	}
	_, err = fmt.Fprintln(f, os.Getpid())
	err = errors.Join(err, os.WriteFile(filepath.Join(dir, environFile), []byte(strings.Join(os.Environ(), "\n")), 0o600))
	switch {
	case err != nil:
		return err
	case name == programCrash:
		return errors.New(lastWords)
	case name == programHang:
		if err := exec.Command(os.Args[0], roleProgram, programChild, dir).Start(); err != nil {
			return err
		}
	}
	for ; ; time.Sleep(20 * time.Millisecond) {
		if _, err := os.Stat(dir); err != nil {
			return err // the test is over
		}
		if _, err := os.Stat(filepath.Join(dir, releaseFile)); err == nil && name == programWait {
			return nil
		}
	}
}

// writePrograms writes the programs file and returns its path.
func (f *Farm) writePrograms() string {
	text := "programs:\n"
	for _, name := range []string{programWait, programHang, programCrash} {
		text += fmt.Sprintf("  - {name: %s, kind: go, args: [%q, %s, %[1]s, %[4]q]}\n", name, Must(os.Executable())(f.t), roleProgram, f.programDir)
	}
	path := filepath.Join(f.programDir, "programs.yaml")
	Check(f.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// Started returns the process IDs of the programs that have started so far.
func (f *Farm) Started() (pids []int) {
	data, _ := os.ReadFile(filepath.Join(f.programDir, startedFile)) // none may have
	for _, field := range strings.Fields(string(data)) {
		pids = append(pids, Must(strconv.Atoi(field))(f.t))
	}
	return pids
}

// Release lets every program "wait" end, now and from now on.
func (f *Farm) Release() {
	Check(f.t, os.WriteFile(filepath.Join(f.programDir, releaseFile), nil, 0o600))
}
