package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/store/tables"
)

func remove(t *testing.T, s *Store, id string) {
	t.Helper()
	check(t, s.Delete(t.Context(), func(tx *tables.Tx) (tables.Sweep, error) { return tx.Sweep(id) }))
}

func TestCompactionKeepsWhatIsWrittenMeanwhile(t *testing.T) {
	dir := t.TempDir()
	path, link := filepath.Join(dir, "real.db"), filepath.Join(dir, FileName)
	check(t, errors.Join(os.WriteFile(path, nil, 0o640), os.Symlink(path, link)))
	s, err := Open(link)
	check(t, err)
	addSweep(t, s.Tables(), "kept", 300, 4<<20)
	added := 0
	for round := range 3 {
		addSweep(t, s.Tables(), "doomed", 5, 30)
		addSweep(t, s.Tables(), "secret", 5, 6<<20)
		remove(t, s, "secret")
		stop, cancel := context.WithCancel(t.Context())
		var writer sync.WaitGroup
		writer.Go(func() {
			// Without a bound it could fill all the room that is gained.
			for i := 0; i == 0 || i < 100 && stop.Err() == nil; i++ {
				addSweep(t, s.Tables(), fmt.Sprintf("new%04d", added), 3, 30)
				if added++; i == 0 {
					remove(t, s, "doomed")
				}
			}
		})
		shrunk, err := s.Tidy(t.Context())
		cancel()
		if writer.Wait(); err != nil || shrunk < 5<<20 {
			t.Fatalf("round %d shrank the file by %d bytes: %v", round, shrunk, err)
		}
	}
	refused(t, link, ErrLocked)
	want, _ := contents(t, s.Tables())
	check(t, errors.Join(s.Close(), Verify(path)))
	got, _, err := opened(t, link)
	check(t, err)
	// A sweep shows eight parts besides its trials.
	if !maps.Equal(got, want) || len(got) != 308+11*added {
		t.Errorf("with %d sweeps added, the store has %d parts, and had %d", added, len(got), len(want))
	}
	if info, err := os.Lstat(path); err != nil || info.Mode() != 0o640 || bytes.Contains(readFile(t, path), []byte("secret")) {
		t.Errorf("the file has lost its mode, or kept the deleted sweep: %v, %v", info.Mode(), err)
	}
}

func TestBackupWaitsForTheOneStagedCopy(t *testing.T) {
	s, err := Open(filled(t, 10))
	check(t, err)
	defer func() { check(t, s.Close()) }()
	stalled, _, err := s.Backup(t.Context())
	check(t, err)
	impatient, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, _, err := s.Backup(impatient); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("a second copy was staged: %v", err)
	}
	addSweep(t, s.Tables(), "later", 1, 30)
	check(t, stalled.Close())
	backup, size, err := s.Backup(t.Context())
	check(t, err)
	data, err := io.ReadAll(backup)
	if check(t, errors.Join(err, backup.Close())); int64(len(data)) != size || !bytes.Contains(data, []byte("source of later")) {
		t.Errorf("the next backup has %d of %d bytes, or is older than its call", len(data), size)
	}
}
