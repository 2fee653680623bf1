package catalog

import (
	"maps"

	"github.com/gcfarm/gcfarm/store/trial"
)

// NewRecord returns a record that says what was asked for, and nothing else.
func NewRecord(spec trial.Spec) trial.Record {
	record := trial.Record{
		Runtime:   trial.Runtime{Name: string(KindOf(spec.Collector)), Label: spec.Runtime, Flags: []string{}},
		Collector: spec.Collector, Options: map[string]string{},
		Workload: spec.Workload, Params: map[string]string{},
		Heap: spec.Heap, HeapBytes: spec.HeapBytes, MinHeapBytes: spec.MinHeapBytes,
		CPUs: spec.CPUs, Warmup: spec.Warmup, Hardware: spec.Hardware, Build: spec.Build,
	}
	maps.Copy(record.Options, spec.Options)
	maps.Copy(record.Params, spec.Params)
	return record
}
