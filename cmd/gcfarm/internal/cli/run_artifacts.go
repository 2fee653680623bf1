package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gcfarm/gcfarm/store/trial"
)

// artifactFiles takes a trial's artifacts to the files that the user named. An
// earlier file of that name is replaced only once there is a new one.
type artifactFiles struct {
	// dir is where the trial writes, and is empty if no artifact is wanted.
	dir     string
	targets map[string]string
}

// newArtifactFiles checks, before a long trial, that each kind's file can be
// written. An empty path means that the kind is not wanted.
func newArtifactFiles(targets map[string]string) (*artifactFiles, error) {
	files := &artifactFiles{targets: targets}
	seen := map[string]string{}
	for _, kind := range slices.Sorted(maps.Keys(targets)) {
		path := targets[kind]
		if path == "" {
			continue
		}
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			return nil, fmt.Errorf("--%s: %s is a folder", kind, path)
		}
		if err := unix.Access(filepath.Dir(path), unix.W_OK); err != nil {
			return nil, fmt.Errorf("--%s: cannot write in %s: %w", kind, filepath.Dir(path), err)
		}
		if other := seen[filepath.Clean(path)]; other != "" {
			return nil, fmt.Errorf("--%s and --%s name the same file", other, kind)
		}
		seen[filepath.Clean(path)] = kind
	}
	var err error
	if len(seen) > 0 {
		files.dir, err = os.MkdirTemp("", "gcfarm-run-")
	}
	return files, err
}

func (a *artifactFiles) discard() { _ = os.RemoveAll(a.dir) }

// save moves the artifacts to their files, and renames them in the record. A
// part of a rotated log keeps its number: FILE.3.
func (a *artifactFiles) save(record *trial.Record, log io.Writer) error {
	for i, artifact := range record.Artifacts {
		target, suffix := a.targets[artifact.Kind], filepath.Ext(artifact.Name)
		if _, err := strconv.Atoi(strings.TrimPrefix(suffix, ".")); err == nil {
			target += suffix
		}
		if err := moveFile(filepath.Join(a.dir, artifact.Name), target); err != nil {
			return err
		}
		record.Artifacts[i].Name = filepath.Base(target)
		fmt.Fprintln(log, "wrote", plain(target))
	}
	return nil
}

func moveFile(from, to string) error {
	// A device, a pipe or a link is written to, not replaced.
	info, err := os.Lstat(to)
	if (errors.Is(err, fs.ErrNotExist) || err == nil && info.Mode().IsRegular()) && os.Rename(from, to) == nil {
		return nil
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	return writeFileFrom(to, source)
}

func writeFileFrom(path string, source io.Reader) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, source)
	return errors.Join(err, file.Close())
}
