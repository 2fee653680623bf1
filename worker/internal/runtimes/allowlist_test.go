package runtimes

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gcfarm/gcfarm/internal/catalog"
	_ "github.com/gcfarm/gcfarm/internal/testing/seeded"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/store/trial"
)

// A sweep is data. Whatever it says, the worker must refuse it before it starts
// anything, rather than run a command, load an agent or write a file.
func TestSweepCannotReachTheCommandLine(t *testing.T) {
	dir := t.TempDir()
	// The runtimes are scripts that leave this file, to show that they were started.
	started, launcher := filepath.Join(dir, "started"), filepath.Join(dir, "launcher")
	if err := os.WriteFile(launcher, []byte("#!/bin/sh\n: >"+started+"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	host := &Host{}
	params := []gcengine.Option{{Name: "rate", Kind: "int", Default: "1"}, {Name: "mode", Kind: "choice", Default: "a", Choices: []string{"a"}}}
	for _, c := range catalog.RuntimeCollectors() {
		offer := catalog.RuntimeOffer{Name: c.Name, Kind: catalog.KindOf(c.Name), Collectors: []string{c.Name}, Compiler: true}
		host.Runtimes = append(host.Runtimes, Runtime{RuntimeOffer: offer, Path: launcher, CompilerPath: launcher})
		host.Programs = append(host.Programs, Program{Name: c.Name, Kind: catalog.KindOf(c.Name), Dir: dir, Args: []string{launcher, "{rate}", "{mode}"}, Params: params})
	}
	file := filepath.Join(dir, "written")
	texts := []string{
		"OnError", "OnOutOfMemoryError", "HeapDumpPath", "ErrorFile", "Flags", "GODEBUG", "LD_PRELOAD", "binary-protocol", "port",
		"-javaagent:" + file, "-Xlog:gc:file=" + file, "@" + file, file, launcher, "../splay", "{port}",
		"1 -XX:OnError=true", "1\n-agentlib:jdwp", "1,binary-protocol=" + file, "1;true", "$(true)", "1\x00", "-1",
	}
	for _, c := range catalog.RuntimeCollectors() {
		base := specOf(c.Name, c.Name, 64*mib)
		if catalog.KindOf(c.Name) != catalog.Go {
			base.Runtime = c.Name
		}
		refused := func(change func(*trial.Spec)) {
			t.Helper()
			spec := base
			change(&spec)
			if r := host.Run(t.Context(), spec, nil); r.Status != trial.Unsupported {
				t.Errorf("%+v: %s", spec, r.Status)
			}
		}
		for _, text := range texts {
			refused(func(s *trial.Spec) { s.Options = map[string]string{text: "1"} })
			refused(func(s *trial.Spec) { s.Params = map[string]string{text: "1"} })
			refused(func(s *trial.Spec) { s.Workload = text })
			refused(func(s *trial.Spec) { s.Runtime = text })
			refused(func(s *trial.Spec) { s.Collector += text })
			refused(func(s *trial.Spec) { s.Workload, s.Params = "splay", map[string]string{"steps": text} })
			for _, o := range c.Options {
				refused(func(s *trial.Spec) { s.Options = map[string]string{o.Name: text} })
			}
			for _, o := range params {
				refused(func(s *trial.Spec) { s.Params = map[string]string{o.Name: text} })
			}
		}
		if err := os.Remove(started); err == nil {
			t.Errorf("%s: a refused trial started its runtime", c.Name)
		}
		host.Run(t.Context(), base, nil)
		if err := os.Remove(started); err != nil {
			t.Errorf("%s: the unchanged trial did not start its runtime: %v", c.Name, err)
		}
	}
}

func TestAcceptedValuesAreNumbersOrListedWords(t *testing.T) {
	number := regexp.MustCompile(`^-?[0-9]+(\.[0-9]+|[kmg])?$`)
	rapid.Check(t, func(t *rapid.T) {
		c := rapid.SampledFrom(catalog.RuntimeCollectors()).Draw(t, "collector")
		o := rapid.SampledFrom(c.Options).Draw(t, "option")
		text := rapid.OneOf(rapid.String(), rapid.StringMatching(`[ +-]?[0-9]{1,3}(\.[0-9]|e1|x1p1)? ?([kmg]i?b?|[,; ].*)?`),
			rapid.SampledFrom(append([]string{"TRUE", "f"}, o.Choices...))).Draw(t, "text")
		options, err := normalize("option", c.Option, map[string]string{strings.ToUpper(o.Name): text})
		if err != nil {
			return
		}
		for name, value := range (&plan{collector: c, options: options}).choice().Tuning() {
			if word := slices.Contains(o.Choices, value) || value == "true" || value == "false"; name != o.Name || !word && !number.MatchString(value) {
				t.Fatalf("%s=%q became %s=%q", o.Name, text, name, value)
			}
		}
	})
}

func TestParametersStayOneArgument(t *testing.T) {
	var out output
	host := &Host{Output: &out, Programs: []Program{{
		Name: "echo", Kind: catalog.Go, Dir: t.TempDir(), Args: []string{self(t), asProgram, "print", "n={n}", "{mode}", "{\"a\":1} ${n}"},
		Params: []gcengine.Option{
			{Name: "n", Kind: "int", Default: "1"},
			{Name: "mode", Kind: "choice", Default: "Plain", Choices: []string{"Plain", "Two Words; {n}"}},
		},
	}}}
	expect(t, host.Run(t.Context(), specOf("go/gc", "echo", 64*mib, "N= +12", "mode=two words; {n}"), nil), trial.OK, "")
	if got, want := out.text.String(), "n=12\nTwo Words; {n}\n{\"a\":1} ${n}\n"; got != want {
		t.Errorf("the program got %q, want %q", got, want)
	}
}
