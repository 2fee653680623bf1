package runtimes

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/store/trial"
)

// defaultProgramHeap is the heap of a program that declares none.
const defaultProgramHeap = 256 * mib

// Program is a user's program: a batch job, or a service if it has a Driver or a Load.
type Program struct {
	Name string       `json:"name"`
	Kind catalog.Kind `json:"kind"`
	// Args follow the runtime's flags. For a Go program, the first is the executable.
	Args []string `json:"args"`
	// Command, in place of Args, is a launcher with its arguments. FlagsEnv names the
	// variable in which it gets a JVM's flags, if not JAVA_TOOL_OPTIONS.
	Command  []string          `json:"command,omitempty"`
	FlagsEnv string            `json:"flags_env,omitempty"`
	Stdin    string            `json:"stdin,omitempty"`
	Setup    [][]string        `json:"setup,omitempty"`
	Teardown [][]string        `json:"teardown,omitempty"`
	Dir      string            `json:"dir"`
	Env      map[string]string `json:"env,omitempty"`
	Heap     int64             `json:"heap"`
	// Params hold their choices as the file spells them.
	Params []gcengine.Option `json:"params,omitempty"`
	Ready  string            `json:"ready,omitempty"`
	Driver []string          `json:"driver,omitempty"`
	Load   *Load             `json:"load,omitempty"`
	// Flags holds the named sets of flags, and Builds the program's versions, each whole.
	Flags  map[string][]string `json:"flags,omitempty"`
	Builds map[string]Program  `json:"builds,omitempty"`
	// Literal says that the program was typed in a shell, and has no placeholders.
	Literal bool `json:"literal,omitempty"`
}

func (p *Program) isService() bool { return len(p.Driver) > 0 || p.Load != nil }

// starts is false for a program that can be started only as one of its builds.
func (p *Program) starts() bool { return len(p.Args)+len(p.Command) > 0 }

// resolve makes a path count from the program's folder.
func (p *Program) resolve(path string) string { return inFolder(p.Dir, path) }

func (p *Program) offer() catalog.ProgramOffer {
	// Option tables match their words in lower case.
	params := slices.Clone(p.Params)
	for i, param := range params {
		params[i].Default, params[i].Choices = strings.ToLower(param.Default), nil
		for _, choice := range param.Choices {
			params[i].Choices = append(params[i].Choices, strings.ToLower(choice))
		}
	}
	return catalog.ProgramOffer{
		Name: p.Name, Kind: p.Kind, Service: p.isService(), Params: params, DefaultHeap: p.Heap,
		FlagSets: slices.Sorted(maps.Keys(p.Flags)), Builds: slices.Sorted(maps.Keys(p.Builds)), OnlyBuilds: !p.starts(),
	}
}

// HasTeardown reports whether a trial of this cell has commands to run when it is over.
func (h *Host) HasTeardown(cell trial.Cell) bool {
	return slices.ContainsFunc(h.Programs, func(p Program) bool {
		return p.Name == cell.Workload && len(p.Teardown)+len(p.Builds[cell.Build].Teardown) > 0
	})
}

// AddCommand declares a batch job from the arguments of its runtime, as the user
// typed them, to run in the current folder. It returns its name as a workload.
func (h *Host) AddCommand(kind catalog.Kind, args []string) (string, error) {
	return h.addTyped(Program{Name: commandName(kind, args), Kind: kind, Args: args})
}

// AddLauncher does the same for a whole command. flagsEnv may be empty.
func (h *Host) AddLauncher(kind catalog.Kind, command []string, flagsEnv string) (string, error) {
	p := Program{Name: commandName(catalog.Go, command), Kind: kind, Command: command, FlagsEnv: flagsEnv}
	if flagsEnv != "" {
		if _, err := parseFlagsEnv(flagsEnv); err != nil {
			return "", err
		}
		if !overridesTrial(flagsEnv) {
			p.Env = map[string]string{flagsEnv: os.Getenv(flagsEnv)}
		}
	}
	return h.addTyped(p)
}

func (h *Host) addTyped(p Program) (name string, err error) {
	switch {
	case p.Kind == catalog.Engine:
		return "", errors.New("a program needs a collector of its runtime, such as jvm/g1, mono/sgen or go/gc")
	case !p.starts():
		return "", errors.New("no program follows --")
	}
	if err := cmp.Or(p.checkArgs(p.Args...), p.checkStart()); err != nil {
		return "", err
	}
	if p.Dir, err = os.Getwd(); err != nil {
		return "", err
	}
	if catalog.IsBuiltin(p.Name) {
		p.Name = "./" + p.Name
	}
	p.Heap, p.Literal = defaultProgramHeap, true
	h.Programs = slices.Insert(h.Programs, 0, p)
	return p.Name, nil
}

// commandName names a command after its jar, class or executable.
func commandName(kind catalog.Kind, args []string) string {
	if n := len(runtimeFlags(kind, args)); n < len(args) {
		return filepath.Base(args[n])
	}
	return "program"
}

// runtimeFlags returns the leading arguments that the runtime reads itself.
// Those after the jar, class or assembly belong to the program.
func runtimeFlags(kind catalog.Kind, args []string) []string {
	if kind == catalog.Go {
		return nil
	}
	takesValue := []string{
		"-cp", "-classpath", "--class-path", "-p", "--module-path", "--upgrade-module-path", "--add-modules",
		"--add-opens", "--add-exports", "--add-reads", "--patch-module", "--limit-modules", "--enable-native-access",
		"--source", "--config",
	}
	for i := 0; i < len(args); i++ {
		switch {
		case slices.Contains(takesValue, args[i]):
			i++
		case strings.HasPrefix(args[i], "--module="):
			return args[:i]
		case !strings.HasPrefix(args[i], "-") && !strings.HasPrefix(args[i], "@"):
			return args[:i]
		}
	}
	return args
}

// reservedFlags match what a trial sets itself. A second such flag would
// silently win, and the record would name a heap or collector that never ran.
var reservedFlags = map[catalog.Kind]*regexp.Regexp{
	catalog.JVM: regexp.MustCompile(`^(-X?m[sx]\d|-Xm[sx]|-Xlog:disable|-XX:[+-]Use(Serial|Parallel|ParallelOld|G1|Z|Shenandoah|Epsilon|ConcMarkSweep)GC$|` +
		`-XX:((Max|Min|Initial)(HeapSize|RAM\w*)|ActiveProcessorCount)=|-XX:\+AggressiveHeap$|-XX:-ExitOnOutOfMemoryError$)`),
	catalog.Mono: regexp.MustCompile(`^--gc(=|-params|-debug)`),
}

func checkArgs(kind catalog.Kind, args []string) error {
	if kind != catalog.Go && filepath.Base(args[0]) == kind.Launcher() {
		return fmt.Errorf("leave out %q: give only the arguments that follow it", args[0])
	}
	for _, arg := range runtimeFlags(kind, args) {
		switch {
		case reservedFlags[kind].MatchString(arg):
			return fmt.Errorf("%s would override the heap, CPUs, collector or log of the trial; remove it, and choose those in the sweep or with --heap, --cpus and --collector", arg)
		case strings.HasPrefix(arg, "@"), strings.HasPrefix(arg, "-XX:Flags="), strings.HasPrefix(arg, "-XX:VMOptionsFile="):
			return fmt.Errorf("%s could override the heap or collector of the trial unseen; write its flags out as arguments", arg)
		}
	}
	return nil
}
