package machine

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gcfarm/gcfarm/internal/cpulist"
)

const (
	pollInterval = 5 * time.Millisecond
	// staleTurn is how long the first in line may be silent before it is
	// taken for frozen, and passed.
	staleTurn = 2 * time.Second
)

// Request asks for cores.
type Request struct {
	CPUs int
	// Driver also asks for spare cores, if the host has any.
	Driver bool
	// LockDir is the folder in which the processes of a host lock its cores.
	LockDir string
	// Waiting, if set, is called once if the cores are not free at once.
	Waiting func()
}

// Reservation holds cores against every other process that uses its folder.
type Reservation struct {
	Placement
	// Locks hold the cores until every copy of them is closed. A process that
	// inherits them keeps the cores for just as long as it lives.
	Locks []*os.File
}

// Close gives up this process's hold. It may be called twice.
func (r *Reservation) Close() {
	for _, lock := range r.Locks {
		lock.Close()
	}
	r.Locks = nil
}

// DefaultLockDir is the same folder for every user of a host.
func DefaultLockDir() string {
	if dir := os.Getenv("GCFARM_LOCK_DIR"); dir != "" {
		return dir
	}
	parent := "/tmp" // not $TMPDIR, which differs between users
	if unix.Access(parent, unix.W_OK) != nil {
		parent = os.TempDir()
	}
	return filepath.Join(parent, "gcfarm-cores")
}

// Reserve waits until it has whole cores for a trial. Those that wait for the
// same CPUs let one at a time choose, or a stream of small trials could keep a
// large one out for ever.
func (h *Host) Reserve(ctx context.Context, request Request) (*Reservation, error) {
	allowed := h.CPUs()
	if request.CPUs < 1 || request.CPUs > len(allowed) {
		return nil, fmt.Errorf("%d CPUs were asked for, and there are %d", request.CPUs, len(allowed))
	}
	line, err := openLock(request.LockDir, fmt.Sprintf("line-%08x", crc32.ChecksumIEEE([]byte(cpulist.Format(allowed)))))
	if err != nil {
		return nil, err
	}
	defer line.Close()

	wanted := h.shapeOf(request.CPUs, request.Driver)
	for first := true; ; first = false {
		if takeTurn(line) {
			if r, err := h.tryReserve(request.LockDir, wanted); r != nil || err != nil {
				return r, err
			}
		}
		if first && request.Waiting != nil {
			request.Waiting()
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

// takeTurn reports whether the caller may choose cores now. The first in line
// keeps the file's time fresh, to show that it is awake.
func takeTurn(line *os.File) bool {
	if held, err := tryLock(line); held || err != nil {
		_, _ = line.WriteAt([]byte{'\n'}, 0) // on a full disk, the line only loses its order
		return true
	}
	info, err := line.Stat()
	return err != nil || time.Since(info.ModTime()) > staleTurn
}

// tryReserve takes all the cores of a shape, or none.
func (h *Host) tryReserve(dir string, wanted shape) (*Reservation, error) {
	r := &Reservation{}
	for _, pool := range wanted.pools {
		cores, err := r.take(dir, pool, wanted.cores)
		var driverCores []core
		if err == nil && len(cores) == wanted.cores {
			// The trial's own cores are locked by now, so these are others.
			driverCores, err = r.take(dir, h.cores, wanted.driverCores)
			if err == nil && len(driverCores) == wanted.driverCores {
				r.Placement = wanted.place(cores, driverCores)
				return r, nil
			}
		}
		if r.Close(); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// take locks up to n free cores of a pool. It starts from the last, because
// the first CPU of a machine serves the most interrupts.
func (r *Reservation) take(dir string, pool []core, n int) ([]core, error) {
	var taken []core
	for _, c := range slices.Backward(pool) {
		if len(taken) == n {
			break
		}
		lock, err := openLock(dir, fmt.Sprintf("core-%d", c.threads[0]))
		if err != nil {
			return nil, err
		}
		held, err := tryLock(lock)
		if !held {
			if lock.Close(); err != nil {
				return nil, err
			}
			continue
		}
		r.Locks, taken = append(r.Locks, lock), append(taken, c)
	}
	return taken, nil
}

func tryLock(file *os.File) (bool, error) {
	switch err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); {
	case errors.Is(err, unix.EWOULDBLOCK):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("lock %s: %w", file.Name(), err)
	}
	return true, nil
}

// openLock opens a file that all users share. It opens before it creates,
// since Linux refuses O_CREAT on another user's file in a sticky folder.
func openLock(dir, name string) (*os.File, error) {
	path := filepath.Join(dir, name)
	file, err := os.OpenFile(path, os.O_RDWR|unix.O_NOFOLLOW, 0)
	if errors.Is(err, fs.ErrNotExist) {
		if _, missing := os.Stat(dir); missing != nil && os.MkdirAll(dir, 0o777) == nil {
			_ = os.Chmod(dir, 0o777|os.ModeSticky) // undoes the umask, which only other users would notice
		}
		if file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666); err == nil {
			_ = file.Chmod(0o666)
		} else if errors.Is(err, fs.ErrExist) {
			file, err = os.OpenFile(path, os.O_RDWR|unix.O_NOFOLLOW, 0)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot lock cores (GCFARM_LOCK_DIR chooses another folder): %w", err)
	}
	return file, nil
}
