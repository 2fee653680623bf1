package runtimes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gcfarm/gcfarm/internal/catalog"
)

// Host is what one machine may run. It is plain data, so that a worker can hand
// it to its trial processes. It holds paths, and never leaves the machine.
type Host struct {
	Runtimes []Runtime `json:"runtimes,omitempty"`
	Programs []Program `json:"programs,omitempty"`
	// Output, if set, gets what programs and drivers print, a line at a time and
	// from several goroutines, without the collector's log and the markers.
	Output io.Writer `json:"-"`
}

// Runtime is an installed runtime.
type Runtime struct {
	catalog.RuntimeOffer
	// Path is its java, mono or go.
	Path         string `json:"path"`
	CompilerPath string `json:"compiler_path,omitempty"`
}

// probeTimeout bounds one question to a runtime, on a machine that may be busy.
const probeTimeout = time.Minute

// Discover reads the programs file, if one is named, and adds the runtimes on
// the PATH. With only, it looks at runtimes of those kinds alone. A runtime that
// the file declares must work; one on the PATH that does not is left out.
func Discover(ctx context.Context, programsFile string, only ...catalog.Kind) (*Host, error) {
	host := &Host{}
	if programsFile != "" {
		var err error
		if host, err = readProgramsFile(programsFile); err != nil {
			return nil, err
		}
	}
	var candidates []Runtime
	for _, kind := range catalog.RuntimeKinds() {
		if path, err := exec.LookPath(kind.Launcher()); err == nil {
			candidates = append(candidates, Runtime{RuntimeOffer: catalog.RuntimeOffer{Kind: kind}, Path: path})
		}
	}
	candidates = slices.DeleteFunc(append(candidates, host.Runtimes...), func(r Runtime) bool {
		return len(only) > 0 && !slices.Contains(only, r.Kind)
	})

	var probes errgroup.Group
	for i := range candidates {
		probes.Go(func() error {
			r := &candidates[i]
			if err := r.probe(ctx); err != nil && r.Name != "" {
				return fmt.Errorf("%s: runtime %s: %w", programsFile, r.Name, err)
			}
			return nil
		})
	}
	if err := errors.Join(probes.Wait(), ctx.Err()); err != nil {
		return nil, err
	}
	host.Runtimes = slices.DeleteFunc(candidates, func(r Runtime) bool { return len(r.Collectors) == 0 })
	return host, nil
}

// Offer describes the host without its paths and commands.
func (h *Host) Offer() catalog.Offer {
	var offer catalog.Offer
	if h == nil {
		return offer
	}
	for _, r := range h.Runtimes {
		offer.Runtimes = append(offer.Runtimes, r.RuntimeOffer)
	}
	for _, p := range h.Programs {
		offer.Programs = append(offer.Programs, p.offer())
	}
	return offer
}

var versionPatterns = map[catalog.Kind]*regexp.Regexp{
	catalog.JVM:  regexp.MustCompile(`version "([^"]+)"`),
	catalog.Mono: regexp.MustCompile(`Mono JIT compiler version (\S+)`),
	catalog.Go:   regexp.MustCompile(`go version (?:devel )?go(\S+)`),
}

// probe asks the runtime for its version and collectors, and finds its compiler.
func (r *Runtime) probe(ctx context.Context) error {
	out, err := r.ask(ctx, map[catalog.Kind]string{catalog.JVM: "-version", catalog.Mono: "--version", catalog.Go: "version"}[r.Kind])
	if err != nil {
		return fmt.Errorf("%s does not run: %w", r.Path, err)
	}
	match := versionPatterns[r.Kind].FindStringSubmatch(out)
	if match == nil {
		return fmt.Errorf("%s is not a %s runtime: it does not answer as %s does", r.Path, r.Kind, r.Kind.Launcher())
	}
	r.Version = match[1]
	if r.Kind == catalog.JVM && r.major() < catalog.OldestJDK {
		return fmt.Errorf("%s is Java %s, and JDK %d or later is needed", r.Path, r.Version, catalog.OldestJDK)
	}
	for _, c := range catalog.RuntimeCollectors() {
		if catalog.KindOf(c.Name) == r.Kind && r.has(ctx, c.Name) {
			r.Collectors = append(r.Collectors, c.Name)
		}
	}
	r.CompilerPath = r.findCompiler()
	r.Compiler = r.CompilerPath != ""
	return nil
}

// has tries the two collectors that some builds of HotSpot leave out.
func (r *Runtime) has(ctx context.Context, collector string) bool {
	if collector != "jvm/zgc" && collector != "jvm/shenandoah" {
		return true
	}
	_, err := r.ask(ctx, "-XX:+UnlockExperimentalVMOptions", jvmCollectorFlag(collector), "-Xms16m", "-Xmx256m", "-version")
	return err == nil
}

func (r *Runtime) ask(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, r.Path, args...)
	// Inside a module, go would answer for the toolchain that the module names.
	cmd.Dir, cmd.Env, cmd.WaitDelay = os.TempDir(), inheritedEnv(), time.Second
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// findCompiler looks beside the launcher, so that each JDK compiles for itself.
func (r *Runtime) findCompiler() string {
	if r.Kind == catalog.Go {
		return r.Path
	}
	var places []string
	launcher, _ := exec.LookPath(r.Path) // The path may be a bare command, and is known to run.
	if resolved, err := filepath.EvalSymlinks(launcher); err == nil {
		places = append(places, filepath.Join(filepath.Dir(resolved), r.Kind.Compiler()))
	}
	if r.Kind == catalog.Mono {
		places = append(places, r.Kind.Compiler())
	}
	for _, place := range places {
		if path, err := exec.LookPath(place); err == nil {
			return path
		}
	}
	return ""
}

// major returns the first number of the version, which is 1 for JDK 8.
func (r *Runtime) major() int {
	n, _ := strconv.Atoi(strings.TrimSuffix(r.Version, strings.TrimLeft(r.Version, "0123456789")))
	return n
}

func jvmCollectorFlag(collector string) string {
	return "-XX:+Use" + map[string]string{
		"jvm/serial": "Serial", "jvm/parallel": "Parallel", "jvm/g1": "G1", "jvm/zgc": "Z", "jvm/shenandoah": "Shenandoah",
	}[collector] + "GC"
}
