package runtimes

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/gclog"
	"github.com/gcfarm/gcfarm/store/trial"
)

// endBytes bounds each end that a failed trial's record holds.
const endBytes = 4 * kib

// printedLog is the file for the lines of a runtime's log that come with its output.
func (p *plan) printedLog() string { return filepath.Join(p.scratch, "printed.log") }

// openOutput sends what the program and its driver print to the user, and to the artifact.
func (e *execution) openOutput(user io.Writer) (done func(), err error) {
	e.output = user
	path := catalog.ArtifactPath(e.plan.spec, e.plan.artifactDir, trial.ArtifactOutput)
	if path == "" {
		return func() {}, nil
	}
	file, err := os.Create(path)
	if e.output = file; user != nil {
		e.output = io.MultiWriter(file, user)
	}
	return func() { _ = file.Close() }, err
}

func (e *execution) keepArtifacts(record *trial.Record) {
	kind := e.plan.runtime.Kind
	if wanted := e.plan.spec.Artifacts; len(wanted) > 0 && !slices.ContainsFunc(wanted, kind.Gives) {
		warn(record, "no-artifacts", "event logs and retainer profiles come from the engine's collectors only")
	}
	if path := catalog.ArtifactPath(e.plan.spec, e.plan.artifactDir, trial.ArtifactGCLog); path != "" && e.process != nil && e.adapter.logFile() != "" {
		if err := copyFile(e.adapter.logFile(), path); err != nil {
			warn(record, "artifact-lost", "the GC log was not kept: "+err.Error())
		}
	}
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}

// recordFailure keeps what shows how a trial failed. Its timeline covers the program's
// whole life, since the cause often lies in an earlier round.
func (e *execution) recordFailure(record *trial.Record, cause error) {
	record.Failure = &trial.Failure{Stage: e.stage}
	if _, refused := errors.AsType[refusal](cause); refused {
		record.Failure.Stage = trial.Starting
	}
	if e.process == nil {
		return
	}
	record.Failure.Output = lastLines(strings.Join(e.process.tail, "\n"))
	record.Failure.GCLog = endOf(e.adapter.logFile())
	life := trial.Record{Collector: record.Collector, HeapBytes: record.HeapBytes, Runtime: record.Runtime}
	if e.adapter.measure(gclog.Window{Start: e.started, End: e.process.ended}, &life) == nil {
		record.Timeline, record.Findings = life.Timeline, life.Findings
	}
}

// endOf returns the last lines of a file, or nothing if it cannot be read.
func endOf(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	_, _ = file.Seek(-2*endBytes, io.SeekEnd) // A shorter file is read from its start.
	text, _ := io.ReadAll(io.LimitReader(file, 2*endBytes))
	return lastLines(string(text))
}

// lastLines returns the whole lines that fit in endBytes, or the end of a longer one.
func lastLines(text string) string {
	if text = strings.TrimRight(text, "\n"); len(text) > endBytes {
		text = text[len(text)-endBytes:]
		text = text[strings.IndexByte(text, '\n')+1:]
	}
	return strings.ToValidUTF8(text, "?")
}
