package runtimes

import (
	"bufio"
	"context"
	"crypto/sha256"
	"embed"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/measure"
	"github.com/gcfarm/gcfarm/store/trial"
)

// A peer is the portable workloads in one runtime's language. It is started as
//
//	WORKLOAD TIMES-FILE [NAME VALUE]...
//
// with the workload's parameters and with rounds, requests and verify, all whole
// numbers. Before each round it collects, so that it starts on an empty heap as
// the engine does, and rests for 10 ms, so that the collector has gone quiet. It
// prints a marker at both ends of a round, and after each waits for a byte on
// standard input, so that its CPU time is read while it stands still. It ends by
// writing TIMES-FILE: for each thread, the requests+1 times that bound the last
// round's requests, as little-endian 64-bit nanoseconds.
//
//go:embed peers/java/*.java peers/csharp/*.cs peers/golang/*.go
var peerSources embed.FS

// maxRequests bounds the memory that the times of requests take.
const maxRequests = 1 << 28

func (p *plan) timesFile() string { return filepath.Join(p.scratch, "times") }

// number returns a portable workload's parameter, or 0 if it has none of that name.
func (p *plan) number(name string) int64 {
	value := p.params[name]
	if name == "threads" && value == "cpus" {
		return int64(p.spec.CPUs)
	}
	n, _ := strconv.ParseInt(value, 10, 64)
	return n
}

// requests is how many timed requests each thread makes.
func (p *plan) requests() int64 { return p.number("messages") + p.number("steps") }

// preparePeer makes the compiled peer the plan's program.
func (p *plan) preparePeer(ctx context.Context) error {
	if threads := p.number("threads"); threads*p.requests() > maxRequests {
		return failf(trial.Unsupported, "%d threads of %d timed requests are more than the limit of %d in all", threads, p.requests(), maxRequests)
	}
	dir, err := p.compiledPeer(ctx)
	if err != nil {
		return err
	}
	args := map[catalog.Kind][]string{
		catalog.JVM: {"-cp", dir, "Peer"}, catalog.Mono: {filepath.Join(dir, "peer.exe")}, catalog.Go: {filepath.Join(dir, "peer")},
	}[p.runtime.Kind]
	args = append(args, p.spec.Workload, p.timesFile())
	settings := map[string]int64{"rounds": int64(p.spec.Warmup) + 1, "requests": p.requests(), "verify": 0}
	if p.spec.Verify {
		settings["verify"] = 1
	}
	for name := range p.params {
		settings[name] = p.number(name)
	}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		args = append(args, name, strconv.FormatInt(settings[name], 10))
	}
	p.program = Program{Name: p.spec.Workload, Kind: p.runtime.Kind, Args: args, Dir: p.scratch}
	return nil
}

// compiledPeer returns a folder that holds the peer, built by the plan's runtime.
func (p *plan) compiledPeer(ctx context.Context) (string, error) {
	sources, err := fs.Sub(peerSources, "peers/"+map[catalog.Kind]string{catalog.JVM: "java", catalog.Mono: "csharp", catalog.Go: "golang"}[p.runtime.Kind])
	if err != nil {
		return "", err
	}
	files, err := fs.Glob(sources, "*")
	if err != nil {
		return "", err
	}
	compile := compileArgs(p.runtime.Kind, files)
	key := sha256.New()
	_, _ = fmt.Fprintln(key, p.runtime.CompilerPath, p.runtime.Version, compile)
	for _, name := range files {
		text, err := fs.ReadFile(sources, name)
		if err != nil {
			return "", err
		}
		key.Write(text)
	}
	cache := peerCache(p.scratch)
	dir := filepath.Join(cache, fmt.Sprintf("%s-%x", p.runtime.Kind, key.Sum(nil)[:12]))
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}

	// Build aside and rename, so that no trial ever sees half a build.
	work, err := os.MkdirTemp(cache, "build-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(work) }()
	if err := os.CopyFS(work, sources); err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, p.runtime.CompilerPath, compile...)
	cmd.Dir, cmd.WaitDelay = work, time.Second
	cmd.Env = append(inheritedEnv(), "CGO_ENABLED=0", "GO111MODULE=off", "GOFLAGS=", "GOOS=", "GOARCH=")
	if cache == p.scratch {
		cmd.Env = append(cmd.Env, "GOCACHE="+filepath.Join(cache, "go-build"))
	}
	if out, err := cmd.CombinedOutput(); ctx.Err() != nil {
		return "", interrupted(ctx, "while compiling the workload")
	} else if err != nil {
		return "", fmt.Errorf("%s could not compile the portable workloads: %w\n%s", p.runtime.CompilerPath, err, out)
	}
	if err := os.Rename(work, dir); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return dir, nil
}

func compileArgs(kind catalog.Kind, files []string) []string {
	return append(map[catalog.Kind][]string{
		catalog.JVM:  {"-nowarn", "-d", "."},
		catalog.Mono: {"-optimize+", "-unsafe", "-warn:0", "-out:peer.exe"},
		// Outside a module, the language would otherwise be that of Go 1.21.
		catalog.Go: {"build", "-gcflags=-lang=go1.22", "-o", "peer"},
	}[kind], files...)
}

// peerCache returns the user's cache folder, or fallback if it cannot be written.
func peerCache(fallback string) string {
	dir, err := os.UserCacheDir()
	if err != nil {
		return fallback
	}
	if dir = filepath.Join(dir, "gcfarm", "peers"); os.MkdirAll(dir, 0o700) != nil || !writable(dir) {
		return fallback
	}
	return dir
}

// readLatency fills in the times of the requests that the peer left.
func (p *plan) readLatency(record *trial.Record) error {
	requests, threads := p.requests(), p.number("threads")
	if requests == 0 {
		return nil
	}
	file, err := os.Open(p.timesFile())
	if err != nil {
		return fmt.Errorf("the workload left no request times: %w", err)
	}
	defer func() { _ = file.Close() }()
	reader := bufio.NewReaderSize(file, 1<<16)
	starts, durations := make([]int64, 0, threads*requests), make([]int64, 0, threads*requests)
	var word [8]byte
	var previous int64
	for i := range threads * (requests + 1) {
		if _, err := io.ReadFull(reader, word[:]); err != nil {
			return fmt.Errorf("the workload's request times are incomplete: %w", err)
		}
		now := int64(binary.LittleEndian.Uint64(word[:]))
		if i%(requests+1) > 0 {
			starts, durations = append(starts, previous), append(durations, now-previous)
		}
		previous = now
	}
	record.MeteredLatency = measure.NewDistribution(measure.MeteredLatencies(starts, durations))
	record.Latency = measure.NewDistribution(durations)
	return nil
}
