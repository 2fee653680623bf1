package sweep

import (
	"slices"
	"testing"

	"github.com/gcfarm/gcfarm/gcengine/workload"
	"github.com/gcfarm/gcfarm/internal/catalog"
)

func TestAWorkloadRunsOnTheBuildsThatDefineIt(t *testing.T) {
	own := catalog.Builtin(workload.Workload{Name: "lisp", DefaultHeap: 1 << 20})
	known := catalog.Builtin().Merge(catalog.FromBuild("base", catalog.Builtin()), catalog.FromBuild("mine", own), catalog.FromBuild("next", own))
	for builds, want := range map[string][]string{
		"": {"ring on ", "lisp on mine"},
		"builds: [base, next, absent]": {
			"ring on base", "ring on next", "ring on absent",
			"lisp on base" + "the build base has no workload lisp; mine has", "lisp on next", "lisp on absent",
		},
	} {
		s, err := Parse("sweep.yaml", []byte("collectors: g1\nworkloads: [ring, lisp]\n"+builds), known)
		if err != nil {
			t.Fatal(err)
		}
		cells, err := s.Cells(nil)
		var got []string
		for _, c := range cells {
			got = append(got, c.Workload+" on "+c.Build+c.Unsupported)
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("with %q the cells are %q, want %q; error %v", builds, got, want, err)
		}
	}
}
