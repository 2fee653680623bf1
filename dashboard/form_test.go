package dashboard

import (
	"errors"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/sweep"
	"github.com/gcfarm/gcfarm/internal/yamlfile"
)

// formFile fills in a form with one more field, and returns the file that it writes.
func formFile(t *testing.T, id, value string) []byte {
	t.Helper()
	values := defaultFormValues()
	values["collectors"], values["workloads"] = []string{"g1", "jvm/g1"}, []string{"splay"}
	values.Set(id, value)
	text, err := newSweepForm(catalog.Builtin(), values).text()
	if err != nil {
		t.Fatal(err)
	}
	return []byte(text)
}

func TestTheFormWritesAFileAsAPersonWould(t *testing.T) {
	const want = `collectors:
  - name: g1
    options:
      pause-goal: [5ms, 50ms]
  - jvm/g1
workloads:
  - splay
heaps: [2x, 3x, 4x]
cpus: [1]
repeats: 10
`
	if got := string(formFile(t, "collectors:g1:pause-goal", "5ms,50ms")); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestTheFormKeepsTextAsText(t *testing.T) {
	for _, name := range []string{"null", "~", "<<", "007", "a: b # c", "x\"]\nverify: true", "*a", "- é😀", "a\x00\u2028b", strings.Repeat("word ", 50) + "end"} {
		file := formFile(t, "name", name)
		if s, err := sweep.Parse("", file, catalog.Builtin()); err != nil || s.Name != name {
			t.Errorf("%q is written as\n%s%v", name, file, err)
		}
	}
}

func TestAnErrorLeadsBackToItsField(t *testing.T) {
	for _, id := range []string{
		"name", "collectors:g1:pause-goal", "runtime:jvm/g1", "workloads:splay:size",
		"heaps", "cpus", "hardware", "artifacts", "repeats", "max", "precision", "decide", "baseline", "warmup", "timeout",
	} {
		length := 200
		if id == "name" {
			length = 5000
		}
		_, err := sweep.Parse("", formFile(t, id, strings.Repeat("x", length)), catalog.Builtin())
		if problem, ok := errors.AsType[*yamlfile.Error](err); !ok || fieldOf(problem) != id {
			t.Errorf("%s: %.80v", id, err)
		}
	}
}
