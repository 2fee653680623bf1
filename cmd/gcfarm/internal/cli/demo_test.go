//go:build slow

package cli

import (
	"slices"
	"testing"

	"github.com/gcfarm/gcfarm/cmd/gcfarm/internal/local"
	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/store/trial"
)

func TestDemoComparesEveryCollector(t *testing.T) {
	engineOnly(t)
	data := t.TempDir()
	demo := invoke(t, "", "demo --exit --listen 127.0.0.1:0 --data "+data).exits(0, "http://127.0.0.1:")
	f, err := local.Start(t.Context(), local.Config{Data: data})
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	records, err := f.Coordinator.Summaries("latest")
	if err != nil {
		t.Fatal(err)
	}
	for _, collector := range gcengine.Collectors() {
		demo.prints(collector.Name)
		if !slices.ContainsFunc(records, func(r trial.Record) bool { return r.Collector == collector.Name && r.Status == trial.OK }) {
			t.Errorf("no trial of %s completed", collector.Name)
		}
	}
}
