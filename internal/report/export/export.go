// Package export writes trial records in formats that other tools read. Every
// format streams: memory does not grow with the number of trials.
package export

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/gcfarm/gcfarm/store/trial"
)

// Source yields the trials of a sweep, anew for each reading.
type Source = iter.Seq2[trial.Record, error]

// each calls visit with each trial of a source, until either fails.
func each(trials Source, visit func(trial.Record) error) error {
	for record, err := range trials {
		if err == nil {
			err = visit(record)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Format is one way to write trials.
type Format struct {
	Name, MediaType, Extension string
	// Rereads says that Write calls its source twice.
	Rereads bool

	write func(io.Writer, Source) error
}

// Formats returns the formats, the default first.
func Formats() []Format {
	return []Format{
		{Name: "jsonl", MediaType: "application/jsonl", Extension: ".jsonl", write: writeLines},
		{Name: "csv", MediaType: "text/csv; charset=utf-8", Extension: ".csv", Rereads: true, write: writeCSV},
		{Name: "benchfmt", MediaType: "text/plain; charset=utf-8", Extension: ".txt", write: writeBenchfmt},
	}
}

// Lookup finds a format by name.
func Lookup(name string) (Format, error) {
	var names []string
	for _, f := range Formats() {
		if strings.EqualFold(f.Name, name) {
			return f, nil
		}
		names = append(names, f.Name)
	}
	return Format{}, fmt.Errorf("unknown format %q; choose from %s", name, strings.Join(names, ", "))
}

// Write writes all the trials of a source.
func (f Format) Write(w io.Writer, trials Source) error {
	buffered := bufio.NewWriterSize(w, 64<<10)
	if err := f.write(buffered, trials); err != nil {
		return err
	}
	return buffered.Flush()
}

func writeLines(w io.Writer, trials Source) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return each(trials, func(r trial.Record) error { return encoder.Encode(&r) })
}
