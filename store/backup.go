package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/gcfarm/gcfarm/store/internal/layout"
	"github.com/gcfarm/gcfarm/store/internal/pages"
	"github.com/gcfarm/gcfarm/store/tables"
)

// backups keeps to one staged copy, however many ask for it.
type backups struct {
	// turn is held from the start of staging until the copy's last reader closes it.
	turn chan struct{}

	mu      sync.Mutex
	file    *os.File
	size    int64
	begun   time.Time
	readers int
	// staged is closed, and replaced, when there is a new copy.
	staged chan struct{}
}

func newBackups() backups { return backups{turn: make(chan struct{}, 1), staged: make(chan struct{})} }

// Backup returns a checked and compacted copy of the store, no older than the call,
// and its size. The copy is staged in a nameless file beside the store, so a slow
// reader holds up nothing but later backups. It is not promised.
func (s *Store) Backup(ctx context.Context) (io.ReadCloser, int64, error) {
	b, asked := &s.backups, time.Now()
	for {
		b.mu.Lock()
		staged := b.staged
		if b.readers > 0 && b.begun.After(asked) {
			defer b.mu.Unlock()
			return b.reader(), b.size, nil
		}
		b.mu.Unlock()
		select {
		case <-ctx.Done():
			return nil, 0, ctx.Err()
		case <-staged:
			continue
		case b.turn <- struct{}{}:
		}
		begun := time.Now()
		file, size, err := s.stage(ctx)
		if err != nil {
			<-b.turn
			return nil, 0, fmt.Errorf("stage a backup: %w", tables.SpaceError(err))
		}
		b.mu.Lock()
		defer b.mu.Unlock()
		close(b.staged)
		b.file, b.size, b.begun, b.staged = file, size, begun, make(chan struct{})
		return b.reader(), size, nil
	}
}

// reader needs b.mu.
func (b *backups) reader() io.ReadCloser {
	b.readers++
	return backupReader{io.NewSectionReader(b.file, 0, b.size), sync.OnceValue(func() error {
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.readers--; b.readers > 0 {
			return nil
		}
		defer func() { <-b.turn }()
		return b.file.Close()
	})}
}

type backupReader struct {
	io.Reader
	close func() error
}

func (r backupReader) Close() error { return r.close() }

func (s *Store) stage(ctx context.Context) (_ *os.File, size int64, err error) {
	if err := s.beginCopy(ctx); err != nil {
		return nil, 0, err
	}
	defer s.endCopy()
	used, _ := s.usage()
	if err := s.NeedRoom(used); err != nil {
		return nil, 0, err
	}
	d, err := newDraft(s.path)
	if err != nil {
		return nil, 0, err
	}
	if err = os.Remove(d.file.Name()); err == nil {
		err = s.tables.View(func(tx *tables.Tx) error { return s.copyLive(ctx, tx.Bolt(), d, nil) })
	}
	if err == nil {
		size, err = d.finish()
	}
	if err != nil {
		d.discard()
		return nil, 0, err
	}
	return d.file, size, nil
}

func (s *Store) beginCopy(ctx context.Context) error {
	select {
	case s.copying <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Store) endCopy() { <-s.copying }

// snapshot reads the pages of an open transaction, which bbolt keeps from being reused.
func (s *Store) snapshot(tx *bolt.Tx) *reading {
	pageSize := int64(tx.DB().Info().PageSize)
	file := &pages.File{Reader: s.file, PageSize: pageSize, Root: uint64(tx.Cursor().Bucket().Root()), Pages: uint64(tx.Size() / pageSize)}
	return &reading{file: file, format: layout.Format}
}

// copyLive fails on the first damage, so that no copy hides any.
func (s *Store) copyLive(ctx context.Context, tx *bolt.Tx, to *draft, skip func(layout.Place) bool) error {
	r := s.snapshot(tx)
	r.skip, r.sound = skip, to.put
	err := r.run(ctx)
	if _, flawed := errors.AsType[*flaw](err); flawed {
		return fmt.Errorf("the store is %w (%w); %s", ErrDamaged, err, tables.SalvageAdvice)
	}
	return errors.Join(err, to.commit())
}
