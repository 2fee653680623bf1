// Package deploy turns a measured configuration into settings that can be pasted:
// flags, variables, or a piece of a Kubernetes container.
package deploy

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/shell"
	"github.com/gcfarm/gcfarm/store/trial"
)

const (
	mib = 1 << 20
	// headroom is the share by which a memory limit exceeds what was seen, and
	// limitStep what the limit is rounded up to.
	headroom  = 0.25
	limitStep = 16 * mib
)

// Settings is how to run a program as one cell ran it.
type Settings struct {
	// Flags follow java or mono, or for the engine 'gcfarm run'. Env holds NAME=VALUE.
	Flags []string `json:"flags"`
	Env   []string `json:"env,omitempty"`
	// Runtime names the runtime and the version that the flags were measured on.
	Runtime string `json:"runtime,omitempty"`
	CPUs    int    `json:"cpus,omitempty"`
	// MemoryLimitBytes is the larger of the heap and the worst RSS, plus Headroom.
	// All three are absent if no trial measured its RSS.
	MemoryLimitBytes int64   `json:"memory_limit_bytes,omitempty"`
	WorstRSSBytes    int64   `json:"worst_rss_bytes,omitempty"`
	Headroom         float64 `json:"headroom,omitempty"`

	choice catalog.Choice
}

// For returns the settings of the trials of one cell. It returns nil if they do not
// say enough, as with a log that names no heap.
func For(trials []*trial.Record) *Settings {
	first := slices.IndexFunc(trials, func(r *trial.Record) bool { return r.HeapBytes > 0 })
	if first < 0 {
		return nil
	}
	// A trial that failed may not have learnt its runtime's version.
	r := trials[max(first, slices.IndexFunc(trials, func(r *trial.Record) bool { return r.Status == trial.OK }))]
	s := &Settings{Flags: []string{}, CPUs: r.CPUs, choice: choiceOf(r)}
	switch written := s.choice.Settings(); {
	case s.kind() == catalog.Engine:
		s.Flags = engineFlags(r)
	case s.kind() == catalog.JVM && catalog.JVMCollectorFlag(r.Collector) == "":
		return nil
	default:
		s.Flags, s.Env = append(s.Flags, written.Flags...), written.Env
		s.Runtime = strings.TrimSpace(string(s.kind()) + " " + r.Runtime.Version)
	}
	for _, r := range trials {
		if r.Status == trial.OK && r.MaxRSSBytes != nil {
			s.WorstRSSBytes = max(s.WorstRSSBytes, *r.MaxRSSBytes)
		}
	}
	if s.WorstRSSBytes > 0 {
		// A short trial may not touch all of its heap, as a long run will.
		need := int64(float64(max(s.WorstRSSBytes, s.choice.HeapBytes)) * (1 + headroom))
		s.MemoryLimitBytes, s.Headroom = (need+limitStep-1)/limitStep*limitStep, headroom
	}
	return s
}

func (s *Settings) kind() catalog.Kind { return catalog.KindOf(s.choice.Collector) }

// choiceOf adds to a trial's options the huge pages that the portable workloads
// get on a JVM without asking.
func choiceOf(r *trial.Record) catalog.Choice {
	const huge = "UseTransparentHugePages"
	choice := catalog.ChoiceOf(r)
	if _, portable := catalog.Portable(r.Workload); portable && r.Options[huge] == "" && r.HugePageBytes != nil && *r.HugePageBytes > 0 {
		choice.Options = map[string]string{}
		maps.Copy(choice.Options, r.Options)
		choice.Options[huge] = "true"
	}
	return choice
}

func engineFlags(r *trial.Record) []string {
	flags := []string{"--collector", r.Collector}
	for _, pair := range shell.Pairs(r.Options) {
		flags = append(flags, "--option", pair)
	}
	return append(flags, "--heap", gcengine.FormatSize(r.HeapBytes), "--cpus", strconv.Itoa(r.CPUs))
}

// Memory gives the memory limit with its reason. It is empty if there is none.
func (s *Settings) Memory() string {
	if s.MemoryLimitBytes == 0 {
		return ""
	}
	rss := fmt.Sprintf("%d MiB", (s.WorstRSSBytes+mib-1)/mib)
	basis := "the worst RSS of " + rss
	if s.choice.HeapBytes > s.WorstRSSBytes {
		basis = fmt.Sprintf("the heap, which the trials did not fill (worst RSS %s)", rss)
	}
	return fmt.Sprintf("%d MiB: %s, plus %.0f%% headroom, rounded up", s.MemoryLimitBytes/mib, basis, 100*s.Headroom)
}

// variable is one entry of an environment.
type variable struct {
	Name  string `yaml:"name"`
	Value string `yaml:"value"`
}

// environment returns the settings as variables.
func (s *Settings) environment() (variables []variable) {
	for _, word := range s.Env {
		name, value, _ := strings.Cut(word, "=")
		variables = append(variables, variable{name, value})
	}
	if len(s.Flags) == 0 {
		return variables
	}
	words := slices.Clone(s.Flags)
	for i, flag := range words {
		// A runtime splits its variable at the spaces outside quotes.
		if strings.ContainsAny(flag, " \t\r\n'\"") {
			words[i] = `"` + strings.ReplaceAll(flag, `"`, `"'"'"`) + `"`
		}
	}
	name := "MONO_ENV_OPTIONS"
	if s.kind() == catalog.JVM {
		name = s.choice.JVMVariable()
	}
	return append(variables, variable{name, strings.Join(words, " ")})
}
