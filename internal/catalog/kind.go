package catalog

import "strings"

// Kind is a family of runtimes. But for Engine, it is the part of a collector's
// name before the slash.
type Kind string

// The kinds of runtime.
const (
	Engine Kind = "gcengine"
	JVM    Kind = "jvm"
	Mono   Kind = "mono"
	Go     Kind = "go"
)

// OldestJDK is the first long-term release with unified logging.
const OldestJDK = 11

// RuntimeKinds lists the kinds other than Engine.
func RuntimeKinds() []Kind { return []Kind{JVM, Mono, Go} }

// KindOf returns the kind of runtime that a collector belongs to.
func KindOf(collector string) Kind {
	if kind, _, found := strings.Cut(collector, "/"); found {
		return Kind(kind)
	}
	return Engine
}

// CompactCollector names the collector of this kind that defines a workload's
// minimum heap.
func (k Kind) CompactCollector() string {
	return map[Kind]string{Engine: "marksweep", JVM: "jvm/serial", Mono: "mono/sgen", Go: "go/gc"}[k]
}

// Launcher names the command that runs a program of this kind.
func (k Kind) Launcher() string { return map[Kind]string{JVM: "java", Mono: "mono", Go: "go"}[k] }

// Compiler names the command that builds the portable workloads for this kind.
func (k Kind) Compiler() string { return map[Kind]string{JVM: "javac", Mono: "mcs", Go: "go"}[k] }
