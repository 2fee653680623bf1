package gcengine_test

import (
	"testing"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/conformance"
)

func TestConformance(t *testing.T) {
	for _, c := range gcengine.Collectors() {
		t.Run(c.Name, func(t *testing.T) { conformance.Matrix(t, conformance.Config{Collector: c.Name}) })
	}
}
