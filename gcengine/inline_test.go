//go:build !race

package gcengine_test

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

// TestFastPathsInline reads the compiler's verdicts. A program that uses the
// engine as a library has no profile to raise the inlining budget.
func TestFastPathsInline(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("the budget is tuned for amd64, where slots need no atomic stores")
	}
	build := exec.CommandContext(t.Context(), "go", "build", "-pgo=off", "-gcflags=-m=2", "-o", filepath.Join(t.TempDir(), "engine.a"), ".")
	output, err := build.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	names := []string{"Frame.Get", "Frame.get", "Frame.Set", "Frame.set"}
	for name := range strings.FieldsSeq("New new NewPair newPair NewTwo newTwo bumpTwo takeTwo Load load Store store storeFiltered storeUnless filter filterBy filterZone filterWord Word SetWord word Poll poll Push push Peek Pop pop Leave leave") {
		names = append(names, "(*Mutator)."+name)
	}
	for _, name := range names {
		if !strings.Contains(string(output), "can inline "+name+" ") {
			_, reason, _ := strings.Cut(string(output), "cannot inline "+name+":")
			reason, _, _ = strings.Cut(reason, "\n")
			t.Errorf("%s does not inline:%s", name, reason)
		}
	}
	// Fill calls Store, and must get all of the filter with it.
	for _, name := range []string{"filterZone", "filterWord"} {
		if !regexp.MustCompile(`array\.go:.*inlining call to \(\*Mutator\)\.` + name).Match(output) {
			t.Errorf("%s does not end up in the callers of Store", name)
		}
	}
}
