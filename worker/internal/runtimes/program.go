package runtimes

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/catalog"
)

// defaultProgramHeap is the heap of a program that declares none.
const defaultProgramHeap = 256 * mib

// Program is a user's program: a batch job, or a service if it has a Driver.
type Program struct {
	Name string       `json:"name"`
	Kind catalog.Kind `json:"kind"`
	// Args follow the runtime's flags. For a Go program, the first is the executable.
	Args []string          `json:"args"`
	Dir  string            `json:"dir"`
	Env  map[string]string `json:"env,omitempty"`
	Heap int64             `json:"heap"`
	// Params hold their choices as the file spells them.
	Params []gcengine.Option `json:"params,omitempty"`
	Ready  string            `json:"ready,omitempty"`
	Driver []string          `json:"driver,omitempty"`
	// Literal says that braces in Args are not placeholders.
	Literal bool `json:"literal,omitempty"`
}

func (p Program) offer() catalog.ProgramOffer {
	// Option tables match their words in lower case.
	params := slices.Clone(p.Params)
	for i, param := range params {
		params[i].Default, params[i].Choices = strings.ToLower(param.Default), nil
		for _, choice := range param.Choices {
			params[i].Choices = append(params[i].Choices, strings.ToLower(choice))
		}
	}
	return catalog.ProgramOffer{Name: p.Name, Kind: p.Kind, Service: len(p.Driver) > 0, Params: params, DefaultHeap: p.Heap}
}

// AddCommand declares a batch job from arguments that the user typed, to run in
// the current folder, and returns its name as a workload.
func (h *Host) AddCommand(kind catalog.Kind, args []string) (string, error) {
	if kind == catalog.Engine {
		return "", errors.New("a program needs a collector of its runtime, such as jvm/g1, mono/sgen or go/gc")
	}
	if len(args) == 0 {
		return "", errors.New("no program follows --")
	}
	if err := checkArgs(kind, args); err != nil {
		return "", err
	}
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	name := commandName(kind, args)
	if isBuiltin(name) {
		name = "./" + name
	}
	program := Program{Name: name, Kind: kind, Args: args, Dir: dir, Heap: defaultProgramHeap, Literal: true}
	h.Programs = slices.Insert(h.Programs, 0, program)
	return name, nil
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

// placeholder matches {name}. Other braces, as in JSON, and ${NAME}, which
// belongs to a shell, are left alone.
var placeholder = regexp.MustCompile(`\$?\{[A-Za-z][\w-]*\}`)

// portParam is the placeholder for the port that the worker picks.
const portParam = "port"

// expand replaces the placeholders of one argument. The result stays one argument.
func expand(text string, values map[string]string) string {
	return placeholder.ReplaceAllStringFunc(text, func(match string) string {
		if value, ok := values[match[1:len(match)-1]]; ok {
			return value
		}
		return match
	})
}

// isBuiltin reports whether a name is taken by any of the engine's workloads.
func isBuiltin(name string) bool {
	_, err := catalog.Builtin().Workload(name)
	return err == nil
}
