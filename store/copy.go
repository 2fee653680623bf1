package store

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"

	bolt "go.etcd.io/bbolt"
	"golang.org/x/sys/unix"

	"github.com/gcfarm/gcfarm/store/internal/layout"
)

const (
	// draftSuffix names a store that is being written. One that is found is a leftover.
	draftSuffix = ".new"
	// A draft commits after so many bytes, each value counting valueCost more.
	draftBatch = 4 << 20
	valueCost  = 256
)

// A draft is a new store, in the current format, that is filled with another's values
// and has no free space. It is worth nothing until it is finished, so it is not synced before.
type draft struct {
	// file stays open after bbolt has closed its own descriptor.
	file *os.File
	db   *bolt.DB

	tx      *bolt.Tx
	at      layout.Place
	bucket  *bolt.Bucket
	pending int
}

// newDraft starts a store that can take the place of the one at path.
func newDraft(path string) (*draft, error) {
	if err := os.Remove(path + draftSuffix); err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	file, err := lock(path+draftSuffix, os.O_RDWR|os.O_CREATE)
	if err != nil {
		return nil, err
	}
	d := &draft{file: file}
	if d.db, err = openBolt(file, bolt.Options{NoSync: true, NoGrowSync: true}); err == nil {
		err = d.db.Update(layout.Create)
	}
	if err != nil {
		d.discard()
		return nil, err
	}
	return d, nil
}

// openBolt opens a file whose lock this process holds. Closing it unlocks the file
// and leaves it open.
func openBolt(file *os.File, options bolt.Options) (*bolt.DB, error) {
	options.FreelistType, options.Timeout = bolt.FreelistMapType, lockTimeout
	options.OpenFile = func(name string, _ int, _ os.FileMode) (*os.File, error) {
		fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
		return os.NewFile(uintptr(fd), name), err
	}
	return bolt.Open(file.Name(), 0o600, &options)
}

func (d *draft) put(at layout.Place, key, content []byte) error {
	return d.putValue(at, key, at.Seal(key, content))
}

func (d *draft) putValue(at layout.Place, key, value []byte) (err error) {
	if d.tx == nil {
		if d.tx, err = d.db.Begin(true); err != nil {
			return err
		}
	}
	if d.bucket == nil || d.at != at {
		if at.Bucket(d.tx) == nil {
			if err := layout.CreateSweep(d.tx, at.Sweep); err != nil {
				return err
			}
		}
		d.at, d.bucket = at, at.Bucket(d.tx)
		d.bucket.FillPercent = 1
	}
	if err := d.bucket.Put(key, value); err != nil {
		return err
	}
	if d.pending += len(value) + valueCost; d.pending < draftBatch {
		return nil
	}
	return d.commit()
}

func (d *draft) commit() error {
	tx := d.tx
	if d.tx, d.bucket, d.pending = nil, nil, 0; tx == nil {
		return nil
	}
	return tx.Commit()
}

// finish leaves the whole store in the draft's file, and returns its size.
func (d *draft) finish() (size int64, err error) {
	if err := d.commit(); err != nil {
		return 0, err
	}
	err = d.db.View(func(tx *bolt.Tx) error {
		size = tx.Size()
		return nil
	})
	// Closing unlocks the file, which nobody else knows before it is installed.
	return size, errors.Join(err, d.db.Close(), syscall.Flock(int(d.file.Fd()), syscall.LOCK_EX), d.file.Truncate(size))
}

// install gives a finished draft the name, owner and mode of the store at path. The
// rename is the one moment at which the store changes: a kill leaves the old or the new.
func (d *draft) install(path string) error {
	if old, err := os.Stat(path); err == nil {
		if stat, ok := old.Sys().(*syscall.Stat_t); ok {
			_ = d.file.Chown(int(stat.Uid), int(stat.Gid)) // only root may, and only root needs to
		}
		_ = d.file.Chmod(old.Mode().Perm()) // not every file system has modes
	}
	if err := d.file.Sync(); err != nil {
		return err
	}
	if err := os.Rename(d.file.Name(), path); err != nil {
		return err
	}
	if folder, err := os.Open(filepath.Dir(path)); err == nil {
		_ = errors.Join(folder.Sync(), folder.Close()) // not every file system can
	}
	return nil
}

func (d *draft) discard() {
	if d.tx != nil {
		_ = d.tx.Rollback()
	}
	if d.db != nil {
		_ = d.db.Close()
	}
	_ = errors.Join(os.Remove(d.file.Name()), d.file.Close())
}
