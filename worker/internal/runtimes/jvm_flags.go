package runtimes

import (
	"context"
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
	"github.com/gcfarm/gcfarm/store/trial"
)

// settingsOf returns the values that a flag gives to HotSpot's settings, with sizes
// in bytes.
func settingsOf(flag string) map[string]string {
	canonical := func(value string) string {
		if bytes, err := gcengine.ParseSize(value); err == nil && !strings.Contains(value, ".") {
			return strconv.FormatInt(bytes, 10)
		}
		return value
	}
	for prefix, names := range map[string][]string{
		"-Xmx": {"MaxHeapSize"}, "-mx": {"MaxHeapSize"}, "-Xms": {"InitialHeapSize"}, "-ms": {"InitialHeapSize"},
		"-Xmn": {"NewSize", "MaxNewSize"},
	} {
		if size, ok := strings.CutPrefix(flag, prefix); ok {
			return map[string]string{names[0]: canonical(size), names[len(names)-1]: canonical(size)}
		}
	}
	setting, ok := strings.CutPrefix(flag, "-XX:")
	switch name, value, _ := strings.Cut(setting, "="); {
	case !ok || name == "":
		return nil
	case name[0] == '+', name[0] == '-':
		return map[string]string{name[1:]: strconv.FormatBool(name[0] == '+')}
	default:
		return map[string]string{name: canonical(value)}
	}
}

// overriding finds, among all of a JVM's flags in their order, one that has the last
// word on a setting and differs from the first of ours that gives it.
func overriding(ours, all []string) (own, lost string) {
	last := map[string]string{}
	for _, flag := range all {
		for name := range settingsOf(flag) {
			last[name] = flag
		}
	}
	for _, flag := range ours {
		for name, value := range settingsOf(flag) {
			// Where a crash's report goes changes no figure.
			if winner := last[name]; winner != "" && name != "ErrorFile" && settingsOf(winner)[name] != value {
				return winner, flag
			}
		}
	}
	return "", ""
}

// jvmFlags returns the flags of a JVM in the order in which it read them.
func (id identity) jvmFlags() []string {
	flags := slices.Concat(splitOptions(id.variable(toolOptions)), splitOptions(id.variable(launcherOptions)))
	return slices.Concat(flags, runtimeFlags(catalog.JVM, id.javaArgs()), splitOptions(id.variable(lastOptions)))
}

// javaArgs returns what follows java, with its argument files read.
func (id identity) javaArgs() []string {
	var args []string
	for _, arg := range id.argv[min(len(id.argv), 1):] {
		path, isFile := strings.CutPrefix(arg, "@")
		if !isFile || len(runtimeFlags(catalog.JVM, args)) < len(args) {
			args = append(args, arg)
			continue
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(id.dir, path)
		}
		text, _ := os.ReadFile(path) // One that is gone leaves the check to the log.
		args = append(args, splitOptions(argumentComment.ReplaceAllString(string(text), ""))...)
	}
	return args
}

var (
	argumentComment = regexp.MustCompile(`(?m)(^|\s)#.*`)
	optionWord      = regexp.MustCompile(`("[^"]*"|'[^']*'|\S)+`)
	quotedPart      = regexp.MustCompile(`"([^"]*)"|'([^']*)'`)
)

// splitOptions reads flags as a JVM does from a variable: quotes group, and nothing escapes.
func splitOptions(text string) []string {
	words := optionWord.FindAllString(text, -1)
	for i, word := range words {
		words[i] = quotedPart.ReplaceAllString(word, "$1$2")
	}
	return words
}

func needsQuotes(flag string) bool { return strings.ContainsAny(flag, " \t\n\r\v\f\"'") }

// joinOptions is the inverse of splitOptions.
func joinOptions(flags []string) string {
	words := slices.Clone(flags)
	for i, flag := range flags {
		if needsQuotes(flag) {
			words[i] = "'" + strings.ReplaceAll(flag, "'", `'"'"'`) + "'"
		}
	}
	return strings.Join(words, " ")
}

// finalFlag matches a line of -XX:+PrintFlagsFinal.
var finalFlag = regexp.MustCompile(`(?m)^ *\w+ (\w+) += (\S*) +\{`)

// readBack starts a JVM with the trial's flags and no program, and fails unless each
// option has the value that was asked for. That JVM gets only flags of the collector's
// table, since any other may do something.
func (j *jvmAdapter) readBack(ctx context.Context, flags []string) error {
	p := j.plan
	choice := p.choice()
	choice.FlagSet = nil
	probe, asked := choice.Settings().Flags, map[string]string{}
	for _, flag := range flags {
		for name, value := range settingsOf(flag) {
			_, err := p.collector.Option(name)
			// The huge pages of a portable workload are a wish, and not an option.
			if err == nil && (!p.portable || p.options[name] != "" && p.options[name] != catalog.RuntimeDefault) {
				asked[name] = value
			}
			if err == nil || name == "ActiveProcessorCount" || name == "UnlockExperimentalVMOptions" {
				probe = append(probe, flag)
			}
		}
	}
	// This one always takes effect, and would make the JVM touch its whole heap.
	if delete(asked, "AlwaysPreTouch"); len(asked) == 0 {
		return nil
	}
	out, err := p.runtime.ask(ctx, append(probe, "-XX:-AlwaysPreTouch", "-XX:+PrintFlagsFinal", "-version")...)
	if ctx.Err() != nil {
		return interrupted(ctx, "while the JVM was asked about its options")
	} else if err != nil {
		var output jvmOutput
		for line := range strings.SplitSeq(out, "\n") {
			if _, err := output.observe([]byte(line), 0); err != nil {
				return err
			}
		}
		return fmt.Errorf("the JVM does not start with these options: %w: %.500s", err, out)
	}
	final := map[string]string{}
	for _, match := range finalFlag.FindAllStringSubmatch(out, -1) {
		final[match[1]] = match[2]
	}
	for _, name := range slices.Sorted(maps.Keys(asked)) {
		if err := j.compare(name, asked, final); err != nil {
			return err
		}
	}
	return nil
}

func (j *jvmAdapter) compare(name string, asked, final map[string]string) error {
	option, _ := j.plan.collector.Option(name)
	spell := func(value string) string {
		n, err := strconv.ParseFloat(value, 64)
		switch {
		case err != nil:
			return value
		case option.Kind == "size":
			return gcengine.FormatSize(int64(n))
		}
		return strconv.FormatFloat(n, 'g', 6, 64)
	}
	want, heap := spell(asked[name]), j.plan.spec.HeapBytes
	got, known := final[name]
	bytes, _ := strconv.ParseInt(got, 10, 64)
	switch {
	case !known:
		return failf(trial.Unsupported, "%s=%s was asked for, and Java %s has no such option", name, want, j.plan.runtime.Version)
	case spell(got) != want:
		return changed(name, want, "the JVM", spell(got))
	case option.Kind == "size" && bytes > heap:
		// G1 keeps the number, and cannot keep to it.
		return changed(name, want, "the JVM", "at most the heap of "+gcengine.FormatSize(heap))
	}
	// These keep their values too, while another option sizes the young generation.
	stronger := map[string][]string{
		"NewRatio": {"MaxNewSize"}, "G1NewSizePercent": {"NewSize", "NewRatio"}, "G1MaxNewSizePercent": {"MaxNewSize", "NewRatio"},
	}[name]
	if name == "NewRatio" && j.plan.spec.Collector == "jvm/g1" {
		stronger = append(stronger, "NewSize")
	}
	if i := slices.IndexFunc(stronger, func(other string) bool { return asked[other] != "" }); i >= 0 {
		return failf(trial.Unsupported, "%s=%s was asked for, and the JVM ignores it beside %s", name, want, stronger[i])
	}
	return nil
}
