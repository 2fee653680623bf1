package analysis

import (
	"slices"
	"testing"

	"github.com/gcfarm/gcfarm/store/trial"
)

func TestTwoProgramsUnderOneNameAreNeverPooled(t *testing.T) {
	record := func(workload, build, id string, status trial.Status) trial.Record {
		return trial.Record{Collector: "jvm/g1", Workload: workload, Build: build, ProgramID: id, Status: status, WallNS: new(int64(1))}
	}
	var names []string
	for _, c := range Group([]trial.Record{
		record("a", "", "1111111111111111", trial.OK), record("a", "", "2222222222222222", trial.OK), record("a", "", "", trial.Crashed),
		record("b", "base", "1111111111111111", trial.OK), record("b", "new", "2222222222222222", trial.OK),
	}) {
		names = append(names, c.Workload+" "+c.Build)
		if mixed := slices.ContainsFunc(c.Warnings, func(w Warning) bool { return w.Code == "mixed-builds" }); mixed != (c.Workload == "a") {
			t.Errorf("%s has the warnings %v", c.Cell, c.Warnings)
		}
	}
	if want := []string{"a @11111111", "a @22222222", "b base", "b new"}; !slices.Equal(names, want) {
		t.Errorf("cells %q, want %q", names, want)
	}
}

func TestRuntimesOfNamesEachRealRuntimeOnce(t *testing.T) {
	got := RuntimesOf(Group([]trial.Record{
		{Collector: "g1", Runtime: trial.Runtime{Name: "gcengine", Version: "v1"}},
		{Collector: "jvm/g1", Runtime: trial.Runtime{Name: "jvm"}},
		{Collector: "jvm/g1", Runtime: trial.Runtime{Name: "jvm", Version: "17"}},
		{Collector: "jvm/zgc", Runtime: trial.Runtime{Name: "jvm", Version: "17"}},
		{Collector: "jvm/zgc", Runtime: trial.Runtime{Name: "jvm", Version: "25", Label: "new"}},
	}))
	if want := []string{"jvm 17", "jvm 25 (new)"}; !slices.Equal(got, want) {
		t.Errorf("%q, want %q", got, want)
	}
}
