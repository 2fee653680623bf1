package gclog

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/report/diagnosis"
	"github.com/gcfarm/gcfarm/store/trial"
)

// MaxRuns is how many runs a log may be split into.
const MaxRuns = 1000

// ErrMixedRuns says that the runs of a log cannot be counted together.
var ErrMixedRuns = errors.New("they cannot be counted together")

// account takes the events of one run. The relay's goroutine calls add; all else
// may look at its summary and watch only after a flush.
type account struct {
	emit func(Event)
	// anchor fixes shift and the origin of the watch, once the run has a time.
	anchor func()
	// summary is its own, or that of all runs together. shift puts its clock on that one's.
	summary *Summary
	shift   int64
	watch   watch
}

func (a *account) add(e *Event) {
	a.watch.add(e)
	e.End += a.shift
	a.summary.add(e)
}

// importer makes records of the runs that a reader finds.
type importer struct {
	reader
	events *relay
	// together counts all runs as one, and is nil if each gets a record.
	together *pool
	begun    int
	ended    []endedRun
	// unbroken says that no run so far lacks a collection.
	unbroken bool
	cutFiles []string
}

type endedRun struct {
	Run
	index int
}

// readLog reads files as one text. unbroken says that it is one run with no gap.
func readLog(ctx context.Context, from source, paths []string, each bool) (runs []Run, unbroken bool, err error) {
	im := &importer{events: newRelay(), unbroken: true}
	defer im.events.close()
	im.begin, im.end = im.beginRun, im.endRun
	if !each {
		im.together = &pool{summary: &Summary{pauseKind: Pause}}
	}
	var names []string
	for _, path := range paths {
		im.file = from.name(path)
		names = append(names, im.file)
		err := from.open(ctx, path, func(contents *bufio.Reader) error {
			if isRecording(contents) {
				if from.upload != "" {
					return errors.New("it is a flight recording, which needs the JDK's jfr; read it with gcfarm import")
				}
				record, err := importRecording(ctx, contents)
				runs = []Run{{Files: names, Record: record}}
				return err
			}
			return im.read(contents)
		})
		if err != nil || runs != nil {
			return runs, false, err
		}
	}
	if runs, err = im.finish(); err != nil {
		return nil, false, fmt.Errorf("%s: %w", strings.Join(names, ", "), err)
	}
	return runs, im.unbroken && im.begun == 1, nil
}

func (im *importer) read(contents *bufio.Reader) error {
	tooMany := func() bool { return im.together == nil && im.begun > MaxRuns }
	cut, err := readLines(contents, func(line []byte) bool { im.line(line); return !tooMany() })
	if cut && !im.whole {
		im.cutFiles = append(im.cutFiles, im.file)
	}
	if tooMany() {
		return fmt.Errorf("it holds more than %d runs, which is too many to split it into", MaxRuns)
	}
	return err
}

func (im *importer) beginRun() *run {
	a := &account{summary: &Summary{pauseKind: Pause}, watch: watch{pauseKind: Pause}}
	// Counted together, it goes on from where the log has got to, without the time between.
	var last int64
	var follows bool
	if im.together != nil {
		a.summary = im.together.summary
		last, follows = im.together.facts.Last, im.together.facts.Timed
		for _, open := range im.runs {
			open.account.anchor()
			if seen := open.parser.sofar(); seen.Timed && (!follows || seen.Last+open.account.shift > last) {
				last, follows = seen.Last+open.account.shift, true
			}
		}
	}
	im.begun++
	r := &run{account: a, index: im.begun}
	anchored := false
	a.anchor = func() {
		if seen := r.parser.sofar(); !anchored && seen.Timed {
			im.events.flush()
			if anchored, a.watch.origin = true, seen.First; follows {
				a.shift = last - seen.First
			}
		}
	}
	a.emit = func(e Event) {
		if !anchored {
			a.anchor()
		}
		im.whole = im.whole || e.Kind != Collection
		im.events.add(a, &e)
	}
	r.parser = im.format.newParser(a.emit)
	return r
}

func (im *importer) endRun(r *run) {
	facts := r.parser.Finish()
	r.account.anchor()
	im.events.flush()
	if !r.collected && facts.Collector == "" {
		// It is a few lines that say nothing of a collector.
		im.begun--
		return
	}
	im.unbroken = im.unbroken && facts.Missing == 0
	concluded := r.account.watch.conclude(facts, facts.Last-facts.First)
	if im.together != nil {
		im.together.add(r, facts, concluded)
		return
	}
	record := newRecord(facts, r.account.summary, concluded, r.outOfMemory)
	if r.guessed {
		warn(&record, "runs-guessed", guessedRuns)
	}
	im.ended = append(im.ended, endedRun{Run{Files: r.files, Record: record}, r.index})
	r.parser, r.account = nil, nil
}

const guessedRuns = "several processes wrote to the log at once, and only their numbers of collections tell them apart, " +
	"so some lines may have gone to the wrong one; add the pid decorator"

func (im *importer) finish() (runs []Run, err error) {
	if err := im.problem(); err != nil {
		return nil, err
	}
	for _, r := range im.runs {
		im.endRun(r)
	}
	switch {
	case im.begun == 0:
		return nil, fmt.Errorf("it is a JVM's log, but shows neither a collector nor a collection; %s", howToLog)
	case im.together != nil:
		run, err := im.together.finish()
		if err != nil {
			return nil, err
		}
		runs = []Run{run}
	default:
		slices.SortStableFunc(im.ended, func(a, b endedRun) int { return a.index - b.index })
		for _, r := range im.ended {
			runs = append(runs, r.Run)
		}
	}
	if len(im.cutFiles) > 0 {
		warn(&runs[len(runs)-1].Record, "cut-off", strings.Join(im.cutFiles, ", ")+" does not end with a whole line, so its last line was left out")
	}
	return runs, nil
}

// newRecord makes the record of an imported log.
func newRecord(facts Facts, summary *Summary, c conclusion, reportedOutOfMemory bool) trial.Record {
	collector := cmp.Or(facts.Collector, "jvm/unknown")
	kind, _, _ := strings.Cut(collector, "/")
	record := trial.Record{
		Attempt: 1, Status: trial.OK, Collector: collector, Options: map[string]string{}, Params: map[string]string{},
		Runtime:   trial.Runtime{Name: kind, Version: quote([]byte(facts.Version)), Flags: []string{}},
		HeapBytes: facts.HeapBytes, CPUs: facts.CPUs,
	}
	if facts.HeapBytes > 0 {
		record.Heap = gcengine.FormatSize(facts.HeapBytes)
	}
	if wall := facts.Last - facts.First; wall > 0 {
		record.WallNS = &wall
	}
	summary.Fill(&record, facts)
	c.fill(&record)
	warnOfGaps(&record, facts)
	if diagnosis.Has(record.Findings, trial.FindingOutOfMemory) {
		record.Status, record.Error = trial.OutOfMemory, record.Findings[0].Message
	}
	if reportedOutOfMemory {
		warn(&record, "out-of-memory", "the program's output in the log shows that it ran out of memory")
	}
	return record
}
