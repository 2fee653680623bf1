package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/store"
)

func newBackupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "backup FILE",
		GroupID: groupOperate,
		Short:   "Copy a running coordinator's store to a file",
		Long: `Copy a running coordinator's store to a file: every sweep, result and artifact.
The copy is compacted, and is checked before it takes the file's name. "gcfarm restore"
puts it back.`,
		Args: cobra.ExactArgs(1),
	}
	server := addServerFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		path := args[0]
		if info, err := os.Stat(path); err == nil {
			if !info.Mode().IsRegular() {
				return usageErrorf("%s is not a regular file", path)
			}
			if err := store.Verify(path); errors.Is(err, store.ErrLocked) {
				return usageErrorf("%s is the store of a running coordinator; choose another file", path)
			}
		}
		c, err := server.client()
		if err != nil {
			return err
		}
		backup, err := c.Backup(cmd.Context())
		if err != nil {
			return err
		}
		defer func() { _ = backup.Close() }()
		size, err := installStore(backup, path)
		if err != nil {
			return fmt.Errorf("back up to %s: %w", path, err)
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "Wrote %s (%d bytes).\n", plain(path), size)
		return nil
	}
	return cmd
}

func newRestoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "restore FILE",
		GroupID: groupOperate,
		Short:   "Make a backup the store of a data folder",
		Long: `Make a backup the store of a data folder that has none. "gcfarm serve" then
resumes the sweeps that were running when the backup was taken.

With --salvage, FILE may be a damaged backup or store. All that is sound in it is
copied, and the rest is listed on standard output.`,
		Args: cobra.ExactArgs(1),
	}
	data := cmd.Flags().String("data", defaultDataDir(), "`FOLDER` of the store")
	salvage := cmd.Flags().Bool("salvage", false, "copy what is sound in a damaged file, and list the rest")
	fromEnv(cmd, "data")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		path := filepath.Join(*data, store.FileName)
		if _, err := os.Lstat(path); err == nil {
			return usageErrorf("%s exists; stop its coordinator and move it away, or choose another folder with --data", path)
		}
		if *salvage {
			return salvageStore(cmd, args[0], path)
		}
		if err := store.Verify(args[0]); err != nil {
			return usageError(err)
		}
		backup, err := os.Open(args[0])
		if err != nil {
			return usageError(err)
		}
		defer func() { _ = backup.Close() }()
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if _, err := installStore(backup, path); err != nil {
			return fmt.Errorf("restore to %s: %w", path, err)
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "Restored %s.\n", plain(path))
		return nil
	}
	return cmd
}

func salvageStore(cmd *cobra.Command, from, to string) error {
	if _, err := os.Stat(from); err != nil {
		return usageError(err)
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	sweeps, findings, err := store.Salvage(cmd.Context(), from, to)
	if err != nil {
		return err
	}
	for _, finding := range findings {
		if _, err := fmt.Fprintln(cmd.OutOrStdout(), plain(finding)); err != nil {
			return err
		}
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "Restored %s to %s, with %s.\n",
		analysis.Plural(sweeps, "sweep"), plain(to), analysis.Plural(len(findings), "finding"))
	return nil
}

// installStore gives a copy of a store its name only once it is whole, checked
// and on disk, so a failure never costs the previous backup.
func installStore(from io.Reader, path string) (int64, error) {
	f, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-*")
	if err != nil {
		return 0, err
	}
	defer func() { _ = os.Remove(f.Name()) }() // it is gone after the rename
	size, err := io.Copy(f, from)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return 0, err
	}
	// A newer coordinator's store is a good backup that this release cannot check.
	if err := store.Verify(f.Name()); err != nil && !errors.Is(err, store.ErrNewerFormat) {
		return 0, fmt.Errorf("the copy fails its check, so nothing was replaced: %w", err)
	}
	return size, os.Rename(f.Name(), path)
}
