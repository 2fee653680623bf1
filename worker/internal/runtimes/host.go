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
	// ArtifactDir, if set, is the folder for the artifacts that a trial asks for.
	ArtifactDir string `json:"-"`
}

// Runtime is an installed runtime.
type Runtime struct {
	catalog.RuntimeOffer
	// Path is its java, mono or go.
	Path string `json:"path"`
	// Home is the folder above its bin.
	Home         string `json:"home,omitempty"`
	CompilerPath string `json:"compiler_path,omitempty"`
}

// probeTimeout bounds one question to a runtime, on a machine that may be busy.
const probeTimeout = time.Minute

// Discover reads the programs file, if one is named, and finds each kind's default
// runtime. With only, it looks at runtimes of those kinds alone. A runtime that the
// file declares must work; any other that does not is left out.
func Discover(ctx context.Context, programsFile string, only ...catalog.Kind) (*Host, error) {
	host, err := Declared(programsFile)
	if err != nil {
		return nil, err
	}
	var candidates []Runtime
	for _, kind := range catalog.RuntimeKinds() {
		if path := host.undeclaredDefault(kind); path != "" {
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

// Declared reads the programs file, if one is named, and looks for no runtime.
func Declared(programsFile string) (*Host, error) {
	if programsFile == "" {
		return &Host{}, nil
	}
	return readProgramsFile(programsFile)
}

// undeclaredDefault returns the runtime of a trial that names none, unless that is one
// of the file's. A user who has chosen a runtime never gets another from the PATH.
func (h *Host) undeclaredDefault(kind catalog.Kind) string {
	declared := slices.DeleteFunc(slices.Clone(h.Runtimes), func(r Runtime) bool { return r.Kind != kind })
	if len(declared) == 1 {
		return ""
	}
	if home := os.Getenv("JAVA_HOME"); kind == catalog.JVM && home != "" {
		return filepath.Join(home, "bin", kind.Launcher())
	}
	path, _ := exec.LookPath(kind.Launcher()) // There may be none.
	return path
}

// Offer describes the host without its paths and commands.
func (h *Host) Offer() catalog.Offer {
	var offer catalog.Offer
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
	out, err := r.ask(ctx, map[catalog.Kind][]string{
		catalog.JVM: {"-XshowSettings:properties", "-version"}, catalog.Mono: {"--version"}, catalog.Go: {"version"},
	}[r.Kind]...)
	if err != nil {
		return fmt.Errorf("%s does not run: %w", r.Path, err)
	}
	match := versionPatterns[r.Kind].FindStringSubmatch(out)
	if match == nil {
		return fmt.Errorf("%s is not a %s runtime: it does not answer as %s does", r.Path, r.Kind, r.Kind.Launcher())
	}
	r.Version, r.Home = match[1], r.findHome(out)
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

// javaHome matches where a JVM says that it lives, which the path of a shim does not show.
var javaHome = regexp.MustCompile(`(?m)^ +java\.home = (.+)$`)

func (r *Runtime) findHome(answer string) string {
	if match := javaHome.FindStringSubmatch(answer); match != nil {
		return match[1]
	}
	launcher, _ := exec.LookPath(r.Path) // The path may be a bare command, and is known to run.
	if resolved, err := filepath.EvalSymlinks(launcher); err == nil && filepath.Base(filepath.Dir(resolved)) == "bin" {
		return filepath.Dir(filepath.Dir(resolved))
	}
	return ""
}

// has tries the two collectors that some builds of HotSpot leave out.
func (r *Runtime) has(ctx context.Context, collector string) bool {
	if collector != "jvm/zgc" && collector != "jvm/shenandoah" {
		return true
	}
	_, err := r.ask(ctx, "-XX:+UnlockExperimentalVMOptions", catalog.JVMCollectorFlag(collector), "-Xms16m", "-Xmx256m", "-version")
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

func (r *Runtime) major() int { return catalog.MajorVersion(r.Version) }
