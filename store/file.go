package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/gcfarm/gcfarm/store/internal/layout"
	"github.com/gcfarm/gcfarm/store/internal/pages"
	"github.com/gcfarm/gcfarm/store/tables"
)

const (
	lockTimeout = 2 * time.Second
	lockRetry   = 50 * time.Millisecond
)

// lock opens a file with the lock that bbolt would take: shared for os.O_RDONLY.
func lock(path string, flag int) (*os.File, error) {
	how := syscall.LOCK_EX
	if flag == os.O_RDONLY {
		how = syscall.LOCK_SH
	}
	for deadline := time.Now().Add(lockTimeout); time.Now().Before(deadline); time.Sleep(lockRetry) {
		f, err := os.OpenFile(path, flag, 0o600)
		if err != nil {
			return nil, tables.SpaceError(err)
		}
		if err = syscall.Flock(int(f.Fd()), how|syscall.LOCK_NB); err == nil {
			// Its last holder may have put a compacted file in its place.
			opened, openedErr := f.Stat()
			named, namedErr := os.Stat(path)
			if err = errors.Join(openedErr, namedErr); err == nil && os.SameFile(opened, named) {
				return f, nil
			}
		}
		if _ = f.Close(); err != nil && !errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, fmt.Errorf("lock %s: %w", path, err)
		}
	}
	return nil, fmt.Errorf("store %s is %w; stop that coordinator, or choose another folder with --data", path, ErrLocked)
}

func pagesOf(f *os.File) (*pages.File, error) {
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	file, err := pages.Open(f, info.Size())
	if err != nil {
		return nil, &flaw{what: err.Error()}
	}
	return file, nil
}

// readingOf prepares to read a locked file whose format this release knows.
func readingOf(f *os.File) (*reading, error) {
	file, err := pagesOf(f)
	if err != nil {
		return nil, err
	}
	format, err := formatOf(file)
	if err == nil && format > layout.Format {
		err = errNewer(format)
	}
	return &reading{file: file, format: format}, err
}

func errNewer(format int) error {
	return fmt.Errorf("it was %w: it has format %d, and this release reads up to format %d; upgrade gcfarm (the file is unchanged)",
		ErrNewerFormat, format, layout.Format)
}

// Verify checks, without writing to it, that the file at path is a store which this
// release can open, and that every page and every value's checksum is sound. The
// store must not be open.
func Verify(path string) error {
	f, err := lock(path, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer f.Close()
	r, err := readingOf(f)
	if err == nil {
		_, err = r.all(context.Background())
	}
	return explain(path, err)
}

// explain makes a user's error of one that arose in reading a file.
func explain(path string, err error) error {
	if _, flawed := errors.AsType[*flaw](err); flawed {
		return fmt.Errorf("store %s is %w, or is not a gcfarm store (%w); the file is unchanged: move it away, and restore a backup; %s",
			path, ErrDamaged, err, tables.SalvageAdvice)
	}
	if err != nil {
		return fmt.Errorf("store %s: %w", path, tables.SpaceError(err))
	}
	return nil
}
