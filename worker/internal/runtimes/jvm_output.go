package runtimes

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/store/trial"
)

// jvmOutput reads a JVM's output for a failure, which its exit status may not show.
type jvmOutput struct {
	// launcher says that a user's command stands between the trial and the JVM.
	launcher bool
	// recent holds the latest lines, of which a JVM that will not start prints a few.
	recent []string
}

const recentLines = 3

// errNoJVM is the failure of a command that ended well. One that did not has a better cause.
var errNoJVM = errors.New("the command started no JVM that took the trial's flags; " +
	"if it clears JAVA_TOOL_OPTIONS, name the variable that it passes on in flags_env")

var (
	// ExitOnOutOfMemoryError misses direct buffers, and such an error on a thread
	// other than main leaves the exit status 0: only the output tells.
	jvmOutOfMemory = regexp.MustCompile(
		`(^|Terminating due to |Exception in thread ".*" |Caused by: |^Exception: )java\.lang\.OutOfMemoryError`)
	// Each collector has its own words for a heap in which the JVM cannot start.
	jvmTinyHeap = regexp.MustCompile(
		`Too small (maximum|initial) heap|GC triggered before VM initialization|Max heap size \(\w+\) is too low|` +
			`heap too small|OutOfMemoryError`)
)

func (j *jvmOutput) observe(line []byte, _ int64) (bool, error) {
	if containsAny(line, "Picked up "+toolOptions+":", "Picked up "+launcherOptions+":") || bytes.HasPrefix(line, []byte("Picked up "+lastOptions)) {
		return true, nil
	}
	if reason := j.refusal(string(line)); reason != "" {
		return false, j.explain(reason)
	}
	if containsAny(line, "OutOfMemoryError") && jvmOutOfMemory.Match(line) {
		return false, failf(trial.OutOfMemory, "%s", line)
	}
	return false, nil
}

// refusal returns the reason why a JVM will not start, if this line completes one.
func (j *jvmOutput) refusal(line string) string {
	hint, gaveUp := strings.CutSuffix(line, "Error: Could not create the Java Virtual Machine.")
	switch {
	case slices.Contains(j.recent, "Error occurred during initialization of VM"),
		strings.HasPrefix(line, "\tjava.lang.UnsupportedClassVersionError"):
		return strings.TrimSpace(line)
	case gaveUp:
		return strings.TrimSpace(strings.Join(j.recent, " ") + " " + hint)
	}
	j.recent = append(j.recent[max(len(j.recent)-recentLines+1, 0):], line)
	return ""
}

func (j *jvmOutput) explain(reason string) error {
	whose := "program's"
	if j.launcher {
		whose = "launcher's"
	}
	switch {
	case strings.Contains(reason, "Multiple garbage collectors selected"), strings.Contains(reason, "Conflicting collector combinations"):
		return refusal{failf(trial.Unsupported, "the %s own collector clashes with the trial's (%s); remove its -XX:+Use…GC", whose, reason)}
	case strings.Contains(reason, "Initial heap size set to a larger value"), strings.Contains(reason, "Incompatible minimum and"):
		return refusal{failf(trial.Unsupported, "the %s own -Xmx or -Xms wins over the trial's heap (%s); remove it", whose, reason)}
	case jvmTinyHeap.MatchString(reason):
		return refusal{failf(trial.OutOfMemory, "the JVM cannot start in this heap: %s", reason)}
	}
	return refusal{failf(trial.Unsupported, "this JVM cannot run the trial: %s", reason)}
}
