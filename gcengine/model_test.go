package gcengine_test

import (
	"testing"

	"github.com/gcfarm/gcfarm/gcengine/internal/testing/conformance"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/modeltest"
)

func TestModel(t *testing.T) {
	everyCollector(t, func(t *testing.T, collector string) { modeltest.Matrix(t, modeltest.Config{Collector: collector}) })
}

func TestModelDiscoveringByReferent(t *testing.T) {
	everyRealCollector(t, func(t *testing.T, collector string) {
		modeltest.Run(t, modeltest.Config{Collector: collector, Options: "ref-discovery=referent stress=32KiB", Verify: true, Threads: 2, FirstSeed: 6})
	})
}

func TestModelWithStrayWords(t *testing.T) {
	everyRealCollector(t, func(t *testing.T, collector string) {
		modeltest.Run(t, modeltest.Config{Collector: collector, StrayWords: true, Verify: true, Threads: 2, FirstSeed: 9})
	})
}

func TestModelOnTheInlinedPaths(t *testing.T) {
	everyRealCollector(t, func(t *testing.T, collector string) {
		modeltest.Run(t, modeltest.Config{Collector: collector, Options: "stress=32KiB", Verify: true, Threads: 2, FirstSeed: 12, Prepare: heaptest.Inline})
	})
}

func TestConformance(t *testing.T) {
	everyCollector(t, func(t *testing.T, collector string) { conformance.Matrix(t, conformance.Config{Collector: collector}) })
}
