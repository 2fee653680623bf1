package runtimes

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/gclog"
	"github.com/gcfarm/gcfarm/store/trial"
	"github.com/gcfarm/gcfarm/worker/internal/machine"
)

// jvmAdapter runs HotSpot. Each JVM of a trial logs to a file of its own, on the
// monotonic clock.
type jvmAdapter struct {
	jvmOutput
	plan  *plan
	flags []string
	// worker is the JVM that did the work, if any took the flags.
	worker *member
}

// The variables from which a JVM takes flags, in the order in which it reads them.
// Its command line comes before the last.
const (
	toolOptions     = "JAVA_TOOL_OPTIONS"
	launcherOptions = "JDK_JAVA_OPTIONS"
	lastOptions     = "_JAVA_OPTIONS"
)

func (j *jvmAdapter) configure(ctx context.Context, p *plan) (catalog.Settings, error) {
	j.plan, j.launcher = p, len(p.program.Command) > 0
	flags := p.choice().Settings().Flags
	flags = append(flags, "-XX:ActiveProcessorCount="+strconv.Itoa(p.spec.CPUs), "-XX:+ExitOnOutOfMemoryError")
	if p.portable {
		// The times of requests are kept in direct buffers, which the heap would otherwise limit.
		flags = append(flags, "-XX:MaxDirectMemorySize=1t")
		if _, given := p.choice().Tuning()["UseTransparentHugePages"]; !given && hasHugePages {
			flags = append(flags, "-XX:+UseTransparentHugePages")
		}
	}
	if own, ours := overriding(flags, slices.Concat(flags, runtimeFlags(catalog.JVM, p.program.Args))); own != "" {
		return catalog.Settings{}, failf(trial.Unsupported, "the program's %s would override the option %s", own, ours)
	}
	log := filepath.Join(p.scratch, "gc-%p.log")
	if strings.Contains(log, ":") {
		log = `"` + log + `"`
	}
	j.flags = slices.Concat(flags, []string{
		"-XX:ErrorFile=" + filepath.Join(p.scratch, "crash.log"),
		// ZGC's pauses need gc+phases, Shenandoah's pacing gc+stats, and the others' stalls gc+jni.
		"-Xlog:gc*,gc+jni=debug,safepoint:file=" + log + ":timenanos,level,tags:filecount=0",
	})
	return catalog.Settings{Flags: j.flags}, j.readBack(ctx, flags)
}

// deliver passes the flags of a user's program in the environment, so that they
// also reach the JVMs that it starts.
func (j *jvmAdapter) deliver(s catalog.Settings) (catalog.Settings, error) {
	program := j.plan.program
	if j.plan.portable {
		return s, nil
	}
	name := launcherOptions
	if j.launcher {
		name = cmp.Or(program.FlagsEnv, toolOptions)
	}
	if i := slices.IndexFunc(s.Flags, needsQuotes); i >= 0 && !slices.Contains([]string{toolOptions, launcherOptions, lastOptions}, name) {
		return s, failf(trial.Unsupported, "%s holds a space or a quote, which scripts each split in their own way, so %s cannot carry it", s.Flags[i], name)
	}
	env := []string{name + "=" + strings.TrimSpace(program.Env[name]+" "+joinOptions(s.Flags))}
	if choice := j.plan.choice(); (name == toolOptions || name == lastOptions) && choice.JVMVariable() == launcherOptions {
		env = append(env, launcherOptions+"="+joinOptions(choice.Settings().Flags))
	}
	return catalog.Settings{Env: env}, nil
}

func (j *jvmAdapter) logOf(pid int) string {
	return filepath.Join(j.plan.scratch, fmt.Sprintf("gc-%d.log", pid))
}

func (j *jvmAdapter) logFile() string {
	if j.worker == nil {
		return ""
	}
	return j.logOf(j.worker.pid)
}

// logged returns the JVMs that left a log, the busiest last. Where CPU times are
// unknown, the size of the log decides.
func (j *jvmAdapter) logged(w work) []*member {
	var jvms []*member
	sizes := map[int]int64{}
	entries, _ := os.ReadDir(j.plan.scratch) // It is this trial's own.
	for _, entry := range entries {
		var pid int
		info, err := entry.Info()
		if n, _ := fmt.Sscanf(entry.Name(), "gc-%d.log", &pid); n == 1 && err == nil {
			jvms, sizes[pid] = append(jvms, cmp.Or(w.tree.members[pid], &member{pid: pid})), info.Size()
		}
	}
	slices.SortFunc(jvms, func(a, b *member) int {
		return cmp.Or(cmp.Compare(w.cpuOf(a.pid), w.cpuOf(b.pid)), cmp.Compare(sizes[a.pid], sizes[b.pid]))
	})
	return jvms
}

func (j *jvmAdapter) attribute(w work, record *trial.Record) (*member, error) {
	jvms, busiest := j.logged(w), w.busiest()
	if len(jvms) > 0 {
		j.worker = jvms[len(jvms)-1]
	}
	switch {
	case busiest != j.worker && filepath.Base(busiest.executable) == "java":
		return busiest, failf(trial.Unsupported, "the JVM that did the work ran without the trial's flags, or with its log turned off; "+
			"if a launcher starts it, name the variable that it passes on in flags_env")
	case j.worker == nil && j.launcher:
		return busiest, errNoJVM
	case j.worker == nil:
		return busiest, nil
	}
	if own, ours := overriding(j.flags, j.worker.jvmFlags()); own != "" {
		return j.worker, failf(trial.Unsupported, "the launcher's own %s wins over the trial's %s; remove it from the launcher, "+
			"or name in flags_env a variable that it puts later", own, ours)
	}
	share := w.share(j.worker)
	switch {
	case share >= 0.99 && j.worker.cpu >= leastTellingCPU:
		// Many scripts run java -version first, which is no reason for doubt.
	case len(jvms) > 1:
		warn(record, "several-jvms", fmt.Sprintf("%d JVMs ran; collections and pauses are those of the busiest, which used %.0f%% of the "+
			"CPU time, while wall time, CPU time and RSS cover them all", len(jvms), 100*share))
	case share < 0.5:
		warn(record, "other-processes", fmt.Sprintf("the JVM used only %.0f%% of the CPU time; wall time, CPU time and RSS include the program's other processes", 100*share))
	}
	asked := slices.ContainsFunc(slices.Concat(j.flags, j.worker.jvmFlags()), func(flag string) bool {
		return flag == "-XX:+UseTransparentHugePages" || flag == "-XX:+UseLargePages"
	})
	if had := j.worker.hugePages; asked && had != nil && *had == 0 {
		setting := "enabled"
		if w.tree.heapInFile {
			setting = "shmem_enabled"
		}
		record.Warnings = append(record.Warnings, machine.NoHugePages(setting))
	}
	return j.worker, nil
}

func (j *jvmAdapter) measure(window gclog.Window, record *trial.Record) error {
	file, err := os.Open(j.logFile())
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
	if err := j.checkLog(facts); err != nil {
		return err
	}
	// This log would have shown waits for JNI critical sections, though it cannot say so.
	facts.StallsLogged = facts.StallsLogged || record.Collector != "jvm/shenandoah"
	summary.Fill(record, facts)
	if facts.HeapBytes > record.HeapBytes {
		warn(record, "heap-rounded-up", "the JVM rounded the heap up to whole regions or pages, and had "+gcengine.FormatSize(facts.HeapBytes))
	}
	return nil
}

// checkLog holds what a JVM says of itself against what was asked for. It sees
// what a process's arguments do not show, and all that macOS does not.
func (j *jvmAdapter) checkLog(facts gclog.Facts) error {
	spec, version := j.plan.spec, j.plan.runtime.Version
	// Beyond rounding, which is to the size of a region at most.
	slack := max(spec.HeapBytes/16, 8*mib, j.plan.size("G1HeapRegionSize"))
	switch {
	case facts.Collector == "":
		return failf(trial.Unsupported, "the JVM's log names no collector; the program's own -Xlog may have turned it off")
	case facts.Collector != spec.Collector:
		return failf(trial.Unsupported, "the launcher's own collector wins: the trial asked for %s, and %s ran", spec.Collector, facts.Collector)
	case facts.Version != "" && !strings.HasPrefix(facts.Version, version):
		return failf(trial.Unsupported, "the program ran Java %s and not the trial's %s; have its launcher use JAVA_HOME, or declare that runtime",
			facts.Version, version)
	case j.launcher && facts.HeapBytes > 0 && max(facts.HeapBytes-spec.HeapBytes, spec.HeapBytes-facts.HeapBytes) > slack:
		return failf(trial.Unsupported, "the launcher's own -Xmx wins: the trial asked for a heap of %s, and the JVM had %s",
			gcengine.FormatSize(spec.HeapBytes), gcengine.FormatSize(facts.HeapBytes))
	}
	return nil
}
