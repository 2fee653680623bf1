// Package scratch makes temporary folders that do not outlast a process that is
// killed: each is locked while it is in use, and the next process removes it.
package scratch

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const (
	prefix   = "gcfarm-"
	lockName = ".gcfarm-lock"
)

// New makes a folder, which holds only a hidden lock, and returns how to remove it.
func New(kind string) (dir string, remove func(), err error) {
	if dir, err = os.MkdirTemp("", prefix+kind+"-"); err != nil {
		return "", nil, err
	}
	// The lock gets its name only once it is held.
	lock, err := os.Create(filepath.Join(dir, lockName+".new"))
	if err != nil {
		return "", nil, errors.Join(err, os.Remove(dir))
	}
	if syscall.Flock(int(lock.Fd()), syscall.LOCK_EX) == nil {
		_ = os.Rename(lock.Name(), filepath.Join(dir, lockName)) // or else only remove removes it
	}
	return dir, func() { _ = errors.Join(os.RemoveAll(dir), lock.Close()) }, nil
}

// RemoveAbandoned removes this user's folders whose process has gone.
func RemoveAbandoned() {
	entries, _ := os.ReadDir(os.TempDir()) // what cannot be listed cannot be removed
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), prefix) {
			continue
		}
		dir := filepath.Join(os.TempDir(), entry.Name())
		var stat syscall.Stat_t
		if syscall.Lstat(dir, &stat) != nil || int(stat.Uid) != os.Geteuid() {
			continue
		}
		if lock, err := os.Open(filepath.Join(dir, lockName)); err == nil {
			if syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
				_ = os.RemoveAll(dir)
			}
			_ = lock.Close()
		}
	}
}
