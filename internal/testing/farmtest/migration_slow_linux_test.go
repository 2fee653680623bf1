//go:build slow

package farmtest

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	bolt "go.etcd.io/bbolt"

	"github.com/gcfarm/gcfarm/store"
)

// largeReleasedStore is the fixture of format 1, with the chunks of an artifact that
// an attempt left behind.
func largeReleasedStore(t *testing.T, path string, mib int) {
	Check(t, os.WriteFile(path, releasedStore(t), 0o600))
	db := Must(bolt.Open(path, 0o600, &bolt.Options{NoSync: true}))(t)
	for i := range mib / 4 {
		Check(t, db.Update(func(tx *bolt.Tx) (err error) {
			artifacts := tx.Bucket([]byte("data")).Bucket(binary.BigEndian.AppendUint64(nil, 1)).Bucket([]byte("artifacts"))
			for chunk := 0; chunk < 16 && err == nil; chunk++ {
				err = artifacts.Put(binary.BigEndian.AppendUint32([]byte("\x00\x00\x00\x09\x00\x00\x00\x00left\x00"), uint32(16*i+chunk)), make([]byte, 256<<10))
			}
			return err
		}))
	}
	Check(t, db.Close())
}

// exports digests the trials of all sweeps.
func (f *Farm) exports() (sum [sha256.Size]byte) {
	var all strings.Builder
	for _, s := range Must(f.Client.Sweeps(f.t.Context()))(f.t) {
		all.WriteString(s.ID + f.text("/api/v1/sweeps/"+s.ID+"/trials"))
	}
	return sha256.Sum256([]byte(all.String()))
}

func TestMigrationSurvivesKillsAndHoldsLittle(t *testing.T) {
	t.Parallel()
	const mib = 256
	whole := NewFarm(t, "")
	largeReleasedStore(t, whole.storePath(), mib)
	whole.Start().Serve.staysUnder(mib / 2)
	want := whole.exports()
	whole.Serve.Stop()

	f, random := NewFarm(t, ""), rand.New(rand.NewPCG(1, 2))
	largeReleasedStore(t, f.storePath(), mib/8)
	old, draft, during := Must(os.ReadFile(f.storePath()))(t), f.storePath()+".new", 0
	for round := range 4 {
		Check(t, os.WriteFile(f.storePath(), old, 0o600))
		// Twice, so that a kill also meets what an earlier one left. The largest sizes
		// are those of a finished draft, which is being synced or renamed.
		for range 2 {
			before, size := Must(os.Stat(f.storePath()))(t), random.Int64N(mib/8<<20*5/4)
			started := time.Now()
			for f.Serve.Start(); time.Since(started) < Patience; time.Sleep(200 * time.Microsecond) {
				info, err := os.Stat(draft)
				if err == nil && info.ModTime().After(started) && info.Size() >= min(size, mib/8<<20) || !os.SameFile(before, Must(os.Stat(f.storePath()))(t)) {
					break
				}
			}
			f.Serve.Kill()
			if Check(t, store.Verify(f.storePath())); !os.SameFile(before, Must(os.Stat(f.storePath()))(t)) {
				break
			}
			if during++; string(Must(os.ReadFile(f.storePath()))(t)) != string(old) {
				t.Fatal("the old file was written to")
			}
		}
		if f.Start().exports() != want {
			t.Fatalf("after the kills of round %d, the sweeps differ", round)
		}
		if f.Serve.Stop(); Must(os.Stat(f.storePath()))(t).Size() < mib/8<<20 {
			t.Fatal("the artifact is gone")
		}
		if _, err := os.Stat(draft); err == nil {
			t.Fatal("a draft is left")
		}
	}
	if t.Logf("%d kills hit the migration", during); during == 0 {
		t.Error("that proves nothing")
	}
}

func TestStalledBackupsShareOneCopyAndAreDropped(t *testing.T) {
	f := startFarm(t)
	f.importWalls("large", 100, 200, 100_000)
	copies := func() (n int) {
		for _, target := range Must(Must(procfs.NewProc(f.Serve.cmd.Process.Pid))(t).FileDescriptorTargets())(t) {
			if strings.HasPrefix(target, f.Data) && strings.HasSuffix(target, "(deleted)") {
				n++
			}
		}
		return n
	}
	address := strings.TrimPrefix(f.URL, "http://")
	for range 4 {
		conn := Must(net.Dial("tcp", address))(t)
		t.Cleanup(func() { _ = conn.Close() })
		Must(fmt.Fprintf(conn, "GET /api/v1/backup HTTP/1.1\r\nHost: %s\r\n\r\n", address))(t)
	}
	backup := Gcfarm(t, "backup", filepath.Join(t.TempDir(), "backup.db"), "--server", f.URL).Start()
	Eventually(t, "a backup gets past those that stall, and all are dropped", func() bool {
		// While it is staged, a copy is open twice.
		n := copies()
		if n > 2 {
			t.Fatalf("%d copies are open", n)
		}
		return !backup.Running() && n == 0
	})
	if backup.Wait() != 0 {
		t.Error(backup.Log())
	}
}
