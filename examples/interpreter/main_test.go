package main

import (
	"testing"

	"github.com/gcfarm/gcfarm/gcengine"
)

// Verify catches a Ref that was kept across a safepoint, and stress makes many of
// those collect.
func TestChecksumOnEveryCollector(t *testing.T) {
	in, err := lisp().Prepare(map[string]string{"requests": "16", "sessions": "3", "size": "5", "threads": "2"})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range gcengine.Collectors() {
		heap, err := gcengine.New(gcengine.Config{Collector: c.Name, HeapSize: 2 << 20, Verify: true, Options: map[string]string{"stress": "3KiB"}})
		if err != nil {
			t.Fatal(err)
		}
		result, err := in.Run(heap, true)
		if want, _ := in.Checksum(); err != nil || result.Checksum != want || len(result.Requests[1]) != 16 {
			t.Errorf("%s: the checksum is %d, want %d; error %v", c.Name, result.Checksum, want, err)
		}
		if err := heap.Close(); err != nil {
			t.Error(err)
		}
	}
}
