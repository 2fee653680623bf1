package runtimes

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/gclog"
	"github.com/gcfarm/gcfarm/store/trial"
)

// jvmAdapter runs HotSpot. Its log goes to a file, on the monotonic clock.
type jvmAdapter struct {
	logFile     string
	options     map[string]string
	multiMapped bool
	// lines counts the lines of output, and opening holds the first ones.
	lines   int
	opening []string
}

// jvmHeapAlignment is the unit in which HotSpot sizes a heap, unless its regions are larger.
const jvmHeapAlignment = 2 * mib

func (j *jvmAdapter) configure(p *plan) (flags, env []string, err error) {
	j.logFile = filepath.Join(p.scratch, "gc.log")
	// HotSpot would round the heap up, and so have more than the record says.
	heap := strconv.FormatInt(cmp.Or(p.spec.HeapBytes&^(jvmHeapAlignment-1), p.spec.HeapBytes), 10)
	flags = []string{
		"-XX:+UnlockExperimentalVMOptions", jvmCollectorFlag(p.spec.Collector), "-Xms" + heap, "-Xmx" + heap,
		"-XX:ActiveProcessorCount=" + strconv.Itoa(p.spec.CPUs), "-XX:+ExitOnOutOfMemoryError",
	}
	options := p.tuning()
	j.options = options
	generational := cmp.Or(options["ZGenerational"], strconv.FormatBool(p.runtime.major() >= 23))
	j.multiMapped = p.spec.Collector == "jvm/zgc" && generational == "false"
	if p.portable {
		// The times of requests are kept in direct buffers, which the heap would otherwise limit.
		flags = append(flags, "-XX:MaxDirectMemorySize=1t")
		if _, given := options["UseTransparentHugePages"]; !given && hasHugePages {
			options["UseTransparentHugePages"] = "true"
		}
	}
	for _, name := range slices.Sorted(maps.Keys(options)) {
		for _, arg := range runtimeFlags(catalog.JVM, p.program.Args) {
			if own, _, _ := strings.Cut(strings.TrimLeft(strings.TrimPrefix(arg, "-XX:"), "+-"), "="); own == name {
				return nil, nil, failf(trial.Unsupported, "the program's %s would override the option %s", arg, name)
			}
		}
		switch value := options[name]; value {
		case "true":
			flags = append(flags, "-XX:+"+name)
		case "false":
			flags = append(flags, "-XX:-"+name)
		default:
			flags = append(flags, "-XX:"+name+"="+value)
		}
	}
	return append(flags,
		"-XX:ErrorFile="+filepath.Join(p.scratch, "crash.log"),
		// ZGC's pauses need gc+phases, and Shenandoah's pacing gc+stats.
		`-Xlog:gc*,safepoint:file="`+j.logFile+`":timenanos,level,tags:filecount=0`,
	), nil, nil
}

var (
	// ExitOnOutOfMemoryError misses direct buffers, and such an error on a thread
	// other than main leaves the exit status 0: only the output tells.
	jvmOutOfMemory = regexp.MustCompile(
		`(^|Terminating due to |Exception in thread ".*" |Caused by: |^Exception: )java\.lang\.OutOfMemoryError`)
	// Each collector has its own words for a heap in which the JVM cannot start.
	jvmTinyHeap = regexp.MustCompile(
		`Too small (maximum|initial) heap|GC triggered before VM initialization|Max heap size \(\w+\) is too low|` +
			`heap too small|OutOfMemoryError`)
	jvmIgnored = regexp.MustCompile(`VM warning: Ignoring option (\w+); support was removed`)
)

// openingLines is how many lines a JVM may print to say why it will not start.
const openingLines = 8

func (j *jvmAdapter) observe(line []byte, _ int64) (bool, error) {
	if j.lines++; j.lines <= openingLines {
		if err := j.refusal(string(line)); err != nil {
			return false, err
		}
	}
	if containsAny(line, "OutOfMemoryError") && jvmOutOfMemory.Match(line) {
		return false, failf(trial.OutOfMemory, "%s", line)
	}
	return false, nil
}

// refusal looks at one of the first lines of output for a JVM that will not
// start, or will not do as it was asked.
func (j *jvmAdapter) refusal(line string) error {
	const heading = "Error occurred during initialization of VM"
	var reason string
	switch ignored := jvmIgnored.FindStringSubmatch(line); {
	case slices.Contains(j.opening, heading),
		ignored != nil && j.options[ignored[1]] != "",
		strings.HasPrefix(line, "\tjava.lang.UnsupportedClassVersionError"):
		reason = strings.TrimSpace(line)
	case line == "Error: Could not create the Java Virtual Machine.":
		reason = strings.Join(j.opening, " ")
	default:
		j.opening = append(j.opening, line)
	}
	switch {
	case reason == "":
		return nil
	case jvmTinyHeap.MatchString(reason):
		return failf(trial.OutOfMemory, "the JVM cannot start in this heap: %s", reason)
	default:
		return failf(trial.Unsupported, "this JVM cannot run the trial: %s", reason)
	}
}

func (j *jvmAdapter) measure(window gclog.Window, record *trial.Record) error {
	file, err := os.Open(j.logFile)
	if err != nil {
		return fmt.Errorf("the JVM left no GC log: %w", err)
	}
	defer func() { _ = file.Close() }()
	// One safepoint can hold two Pause lines, and those leave out the time to safepoint.
	summary := gclog.NewSummary(gclog.Safepoint, &window)
	parser := gclog.NewHotSpot(summary.Add)
	if _, err := gclog.EachLine(file, func(line []byte) bool { parser.Line(line); return true }); err != nil {
		return fmt.Errorf("reading the GC log: %w", err)
	}
	facts := parser.Finish()
	if facts.Collector != record.Collector {
		return fmt.Errorf("the JVM was asked for %s, but its log shows %q", record.Collector, facts.Collector)
	}
	summary.Fill(record, facts)
	if facts.HeapBytes > record.HeapBytes {
		warn(record, "heap-rounded-up", "the JVM rounded the heap up to whole regions or pages, and had "+gcengine.FormatSize(facts.HeapBytes))
	}
	if j.multiMapped {
		warn(record, "inflated-rss", "ZGC without generations maps its heap three times, and the peak RSS counts each mapping; "+
			"the memory that it really uses is about the heap plus the JVM's own")
	}
	return nil
}
