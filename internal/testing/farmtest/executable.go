package farmtest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
)

// executable builds gcfarm, once for each test binary, and with the race detector
// if that has it. Main removes it. FARMTEST_EXECUTABLE names one to test in its place.
var executable = sync.OnceValues(func() (string, error) {
	const pkg = "github.com/gcfarm/gcfarm/cmd/gcfarm"
	if other := os.Getenv("FARMTEST_EXECUTABLE"); other != "" {
		return other, nil
	}
	if err := noticeSources(pkg); err != nil {
		return "", err
	}
	path := filepath.Join(executableDir(), "gcfarm")
	args := []string{"build", "-pgo=off", "-buildvcs=false", "-ldflags=-s -w", "-o", path}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	if out, err := exec.Command("go", append(args, pkg)...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("build gcfarm: %w\n%s", err, out)
	}
	return path, nil
})

func executableDir() string { return filepath.Join(os.TempDir(), fmt.Sprint("farmtest-", os.Getpid())) }

// noticeSources looks at the folders of a package and of all that it needs from
// this module, since the test cache sees only the files that a test looks at.
func noticeSources(pkg string) error {
	dirs, err := exec.Command("go", "list", "-pgo=off", "-deps", "-f", "{{if and .Module .Module.Main}}{{.Dir}}{{end}}", pkg).Output()
	for dir := range strings.Lines(string(dirs)) {
		_, readErr := os.ReadDir(strings.TrimSpace(dir))
		err = errors.Join(err, readErr)
	}
	return err
}

// Command runs a gcfarm command to its end, and fails the test unless it exits with
// wantStatus. It returns the standard output if that is 0, and else the standard error.
func Command(t testing.TB, wantStatus int, args ...string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), Must(executable())(t), args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{"TMPDIR=" + t.TempDir()}, &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != wantStatus {
		t.Fatalf("gcfarm %s: %v, want exit status %d\n%s", strings.Join(args, " "), err, wantStatus, &stderr)
	}
	if wantStatus != 0 {
		return stderr.String()
	}
	return stdout.String()
}
