package runtimes

import (
	"os"
	"slices"
	"strings"
)

// inheritedEnv is this process's environment without the farm's own settings,
// which hold its tokens, and without what would override a trial's.
func inheritedEnv() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return strings.HasPrefix(name, "GCFARM_") || overridesTrial(name) || name == "GODEBUG"
	})
}

// overridesTrial reports whether a variable silently changes a runtime's heap,
// collector or log.
func overridesTrial(name string) bool {
	switch name {
	case "GOGC", "GOMEMLIMIT", "GOMAXPROCS",
		"MONO_GC_PARAMS", "MONO_GC_DEBUG", "MONO_ENV_OPTIONS", "MONO_LOG_LEVEL", "MONO_LOG_MASK", "MONO_LOG_DEST":
		return true
	}
	return strings.Contains(name, "JAVA") && strings.HasSuffix(name, "_OPTIONS")
}

// lookup returns the value of a variable, of which the last entry counts.
func lookup(environ []string, name string) string {
	for _, entry := range slices.Backward(environ) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}
