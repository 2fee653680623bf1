package tables

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/gcfarm/gcfarm/store/internal/layout"
	"github.com/gcfarm/gcfarm/store/trial"
)

const (
	// chunkBytes is part of the format: it turns an offset into a key.
	chunkBytes      = 256 << 10
	chunksPerCommit = 16
)

func artifactPrefix(k Key, name string) []byte {
	return append(append(k.bytes(), name...), 0)
}

func chunkKey(k Key, name string, chunk int64) []byte {
	return binary.BigEndian.AppendUint32(artifactPrefix(k, name), uint32(chunk))
}

// WriteArtifact stores a file of a trial and returns its size. It commits a few
// megabytes at a time, and reads from r only between transactions. The file can
// be read once the trial's record, which lists it, is stored.
func (d *DB) WriteArtifact(k Key, name string, r io.Reader) (size int64, err error) {
	buf := make([]byte, chunkBytes*chunksPerCommit)
	for {
		n, readErr := io.ReadFull(r, buf)
		if readErr != nil && !errors.Is(readErr, io.EOF) && !errors.Is(readErr, io.ErrUnexpectedEOF) {
			return size, readErr
		}
		err := d.Update(func(t *Tx) error {
			b, err := t.part(k.Sweep, layout.Artifacts)
			if err != nil {
				return err
			}
			// A trial that was cancelled meanwhile has a record that lists no files.
			if briefs, err := t.part(k.Sweep, layout.Briefs); err != nil || briefs.Get(k.bytes()) != nil {
				return cmp.Or(err, fmt.Errorf("trial %s has a result already", k))
			}
			if size == 0 {
				// An earlier attempt may have left a longer file.
				if err := b.deletePrefix(artifactPrefix(k, name)); err != nil {
					return err
				}
			}
			index := size / chunkBytes
			for chunk := range slices.Chunk(buf[:n], chunkBytes) {
				if err := b.put(chunkKey(k, name, index), chunk); err != nil {
					return err
				}
				index++
			}
			return nil
		})
		size += int64(n)
		if err != nil || readErr != nil {
			return size, err
		}
	}
}

func (b table) deletePrefix(prefix []byte) error {
	c := b.Cursor()
	for key, _ := c.Seek(prefix); bytes.HasPrefix(key, prefix); key, _ = c.Seek(prefix) {
		if err := c.Delete(); err != nil {
			return err
		}
	}
	return nil
}

// Artifact opens a file that a trial's record lists. Each read is a short
// transaction of its own.
func (d *DB) Artifact(k Key, name string) (*io.SectionReader, error) {
	var r trial.Record
	err := d.View(func(t *Tx) (err error) {
		r, err = t.Summary(k)
		return err
	})
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(r.Artifacts, func(a trial.Artifact) bool { return a.Name == name })
	if i < 0 {
		return nil, fmt.Errorf("artifact %q of trial %s %w", name, k, ErrNotFound)
	}
	return io.NewSectionReader(artifactReader{d, k, name}, 0, r.Artifacts[i].Bytes), nil
}

type artifactReader struct {
	db   *DB
	key  Key
	name string
}

func (a artifactReader) ReadAt(p []byte, offset int64) (n int, err error) {
	err = a.db.View(func(t *Tx) error {
		b, err := t.part(a.key.Sweep, layout.Artifacts)
		if err != nil {
			return err
		}
		for n < len(p) {
			at := offset + int64(n)
			chunk, err := b.get(chunkKey(a.key, a.name, at/chunkBytes))
			if err != nil {
				return err
			}
			if int64(len(chunk)) <= at%chunkBytes {
				return t.damaged(b.place, fmt.Sprintf("the artifact %q of trial %s ends early", a.name, a.key))
			}
			n += copy(p[n:], chunk[at%chunkBytes:])
		}
		return nil
	})
	return n, err
}
