package gcengine_test

import (
	"testing"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/modeltest"
)

func TestModel(t *testing.T) {
	for _, c := range gcengine.Collectors() {
		t.Run(c.Name, func(t *testing.T) { modeltest.Matrix(t, modeltest.Config{Collector: c.Name}) })
	}
}
