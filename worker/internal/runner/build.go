package runner

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/worker/internal/child"
	"github.com/gcfarm/gcfarm/worker/internal/machine"
)

const describeTimeout = time.Minute

// build is an executable that can serve as the trial process.
type build struct {
	path string
	// catalog may hold collectors and options that this executable lacks.
	catalog catalog.Catalog

	mu     sync.Mutex
	hashed os.FileInfo
	id     string
}

func ownBuild() (*build, error) {
	path, err := machine.OwnExecutable()
	return &build{path: path}, err
}

// OwnBuildID identifies this executable, as the records of its trials do.
func OwnBuildID() (string, error) {
	own, err := ownBuild()
	if err != nil {
		return "", err
	}
	return own.identify()
}

func openBuilds(paths map[string]string) (map[string]*build, error) {
	own, err := ownBuild()
	if err != nil {
		return nil, err
	}
	builds := map[string]*build{"": own}
	for name, path := range paths {
		if name == "" {
			return nil, errors.New("a build needs a name, as in --build patched=./gcfarm")
		}
		if builds[name], err = openBuild(path); err != nil {
			return nil, fmt.Errorf("build %q: %w", name, err)
		}
	}
	return builds, nil
}

// openBuild asks an executable what it can run, which also proves it a gcfarm.
func openBuild(path string) (*build, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), describeTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, path, child.DescribeArgument)
	cmd.Env, cmd.WaitDelay = trialEnvironment(), time.Second
	output, err := cmd.Output()
	exit, ran := errors.AsType[*exec.ExitError](err)
	if err != nil && !ran {
		return nil, err
	}
	var d child.Description
	switch {
	case ran && exit.ExitCode() == child.ExitBadDefinition:
		return nil, fmt.Errorf("%s: %s", path, bytes.TrimSpace(exit.Stderr))
	case err != nil || json.Unmarshal(output, &d) != nil || d.Protocol == 0:
		return nil, fmt.Errorf("%s is not a gcfarm executable; make one with 'go build ./cmd/gcfarm', or from a main function that calls worker/build.Main", path)
	case d.Protocol != child.ProtocolVersion:
		return nil, fmt.Errorf("%s runs trials by protocol %d, and this worker by %d; build both from nearer versions",
			path, d.Protocol, child.ProtocolVersion)
	}
	return &build{path: path, catalog: d.Catalog}, nil
}

// identify returns the hash of the executable. It hashes again if the file has
// changed, so that a rebuild in the middle of a sweep shows in the records.
func (b *build) identify() (string, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	file, err := os.Open(b.path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	if b.hashed == nil || !os.SameFile(info, b.hashed) || info.Size() != b.hashed.Size() || !info.ModTime().Equal(b.hashed.ModTime()) {
		hash := sha256.New()
		if _, err := io.Copy(hash, file); err != nil {
			return "", err
		}
		b.hashed, b.id = info, hex.EncodeToString(hash.Sum(nil)[:8])
	}
	return b.id, nil
}
