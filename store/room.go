package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/gcfarm/gcfarm/store/tables"
)

const (
	// Even a deletion needs new pages, so a file beside the store holds room for one.
	// It has leastReserve bytes, and a share for the list of the pages that come free.
	reserveSuffix = ".reserve"
	leastReserve  = 4 << 20
	reserveShare  = 256
	// margin is what large writes leave free for commits and the embedded NATS.
	margin = 1 << 20
)

// NeedRoom returns an error unless the disk can take so many more bytes. It is not promised.
func (s *Store) NeedRoom(bytes int64) error {
	var disk syscall.Statfs_t
	if syscall.Statfs(filepath.Dir(s.path), &disk) != nil || disk.Blocks == 0 {
		return nil // the write itself will tell
	}
	if free := int64(disk.Bavail) * int64(disk.Bsize); free < bytes+margin { //nolint:unconvert // Bsize is 32 bits on macOS
		return fmt.Errorf("%w: %.1f MiB are needed and %.1f MiB are free; make room, such as with 'gcfarm delete'",
			tables.ErrNoSpace, float64(bytes+margin)/(1<<20), float64(free)/(1<<20))
	}
	return nil
}

// WithReserve runs a write that must also work on a full disk. It is not promised.
func (s *Store) WithReserve(write func() error) error {
	err := write()
	// In two halves, since another writer on the disk may be quicker to take one.
	for _, share := range []int64{2, 0} {
		if errors.Is(err, tables.ErrNoSpace) {
			s.resizeReserve(func(size int64) int64 { return size * share / 4 })
			err = write()
		}
	}
	s.KeepReserve()
	return err
}

// KeepReserve brings the reserve to its size, as far as the disk allows. It is not promised.
func (s *Store) KeepReserve() {
	used, free := s.usage()
	s.resizeReserve(func(int64) int64 { return leastReserve + (used+free)/reserveShare&^(1<<20-1) })
}

func (s *Store) resizeReserve(resize func(size int64) int64) {
	s.reserving.Lock()
	defer s.reserving.Unlock()
	f, err := os.OpenFile(s.path+reserveSuffix, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return
	}
	size := resize(info.Size())
	if size < info.Size() {
		_ = f.Truncate(size)
	}
	for missing := size - info.Size(); missing > 0 && err == nil; missing -= margin {
		_, err = f.Write(make([]byte, min(missing, margin)))
	}
}
