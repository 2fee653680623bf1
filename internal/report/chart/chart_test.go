package chart

import (
	"bytes"
	"compress/zlib"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/internal/measure"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	tt "github.com/gcfarm/gcfarm/internal/testing/trialtest"
	"github.com/gcfarm/gcfarm/store/trial"
)

func sweepOf(changes ...tt.Change) []*analysis.Cell {
	var records []trial.Record
	for cpus := 1; cpus <= 2; cpus++ {
		for heap := 2; heap <= 4; heap++ {
			place := append([]tt.Change{tt.CPUs(cpus), tt.Heap(heap)}, changes...)
			wall := 1200 / float64(heap*cpus)
			records = slices.Concat(records,
				tt.Cell("g1", tt.From(wall), append(slices.Clone(place), tt.Detailed, tt.Option("pause-goal", "5ms"))...),
				tt.Cell("g1", tt.From(wall/2), append(slices.Clone(place), tt.Detailed, tt.Option("pause-goal", "50ms"))...),
				tt.Cell("zgc", tt.From(wall*2), append(slices.Clone(place), tt.Detailed)...),
				tt.Cell("nogc", tt.From(1), append(slices.Clone(place), tt.Failed(trial.OutOfMemory))...))
		}
	}
	return analysis.Group(records)
}

func first(t *testing.T, cells []*analysis.Cell, request Request) *Figure {
	t.Helper()
	plan, err := NewPlan(cells, request)
	if err != nil {
		t.Fatal(err)
	}
	f, err := plan.Figure(0)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// parse checks that SVG is well formed and holds only drawing, and returns its text.
func parse(t *testing.T, svg string) string {
	t.Helper()
	if strings.Contains(svg, "NaN") || strings.Contains(svg, "Inf") {
		t.Error("a coordinate is not a number")
	}
	var text strings.Builder
	for decoder := xml.NewDecoder(strings.NewReader(svg)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return text.String()
		}
		if err != nil {
			t.Fatal(err)
		}
		switch token := token.(type) {
		case xml.CharData:
			text.WriteString(string(token) + "\n")
		case xml.StartElement:
			if !slices.Contains([]string{"svg", "g", "a", "path", "rect", "text", "title"}, token.Name.Local) {
				t.Errorf("an element %s", token.Name.Local)
			}
		}
	}
}

func svgText(t *testing.T, f *Figure) string {
	t.Helper()
	var out bytes.Buffer
	if err := WriteSVG(&out, f); err != nil {
		t.Fatal(err)
	}
	return parse(t, out.String())
}

func TestEveryKindHasUnitsValuesAndFailures(t *testing.T) {
	axes := map[string]string{
		"time": "Wall time (s)", "overhead": "Time overhead (×)", "pauses": "1 ms", "stalls": "10 ms", "latency": "99.9", "metered": "Metered latency (log scale)",
		"mmu": "Utilisation (%)", "pareto": "Throughput (kops/s)", "speedup": "Speed-up (×)", "metric": "1x is the minimum, 64.0 MiB",
	}
	cells := sweepOf()
	for _, kind := range Kinds() {
		f := first(t, cells, Request{Kind: kind.Name, Link: func(c *analysis.Cell) string { return "/cells/" + analysis.ID(c.Cell) }})
		text := svgText(t, f)
		for _, want := range []string{axes[kind.Name], "g1 pause-goal=50ms", "out-of-memory", ": nogc\n", "6 trials"} {
			if want == "" || !strings.Contains(text, want) {
				t.Errorf("%s lacks %q in:\n%s", kind.Name, want, text)
			}
		}
		if inline := Inline(f); !strings.Contains(inline, `href="/cells/`) || !strings.Contains(inline, "#d55e00") || strings.Contains(inline, hex(ink)) {
			t.Errorf("%s: a page needs links, the collector's colour and no fixed text colour", kind.Name)
		}
	}
}

func TestPointsAreMediansWithIntervals(t *testing.T) {
	f := first(t, sweepOf(), Request{Kind: "time"})
	want := Point{X: exactly(128 << 20), Y: Value{602.5e6, 600e6, 605e6}}
	if s := f.Series[0]; s.Name != "g1 pause-goal=5ms" || len(s.Points) != 3 || s.Points[0].X != want.X || s.Points[0].Y != want.Y {
		t.Errorf("the first series is %+v", s)
	}
	if a, b := f.Series[0].Style, f.Series[1].Style; a.Color != b.Color || a.glyph == b.glyph || a.dash == b.dash {
		t.Errorf("variants of one collector have the styles %v and %v", a, b)
	}
}

func TestACounterAgainstAnOption(t *testing.T) {
	f := first(t, sweepOf(), Request{Kind: "metric", Metric: "counters.young", X: "pause-goal"})
	if len(f.Series) != 1 || f.Series[0].Name != "g1" || !slices.Equal(f.X.Ticks, []Tick{{5e6, "5ms"}, {50e6, "50ms"}}) || f.Series[0].Points[1].Y.At != 20 {
		t.Errorf("ticks %v, series %+v", f.X.Ticks, f.Series)
	}
}

func TestOneHeapGivesBars(t *testing.T) {
	f := first(t, analysis.Filter(sweepOf(), []analysis.Selector{{Axis: trial.HeapAxis, Value: "3x"}}), Request{Kind: "time"})
	if text := svgText(t, f); !f.bars || len(f.Series) != 3 || !strings.Contains(text, "3x") {
		t.Errorf("%d series, bars: %v, in:\n%s", len(f.Series), f.bars, text)
	}
}

func TestEachCollectorHasItsOwnColour(t *testing.T) {
	seen := map[string]string{}
	for name := range strings.FieldsSeq("nogc semispace marksweep markcompact immix sticky-immix sgen g1 zgc genzgc jvm/serial jvm/parallel jvm/g1 jvm/zgc jvm/shenandoah mono/sgen go/gc") {
		if other, ok := seen[StyleOf(name).Hex()]; ok {
			t.Errorf("%s has the colour of %s", name, other)
		}
		seen[StyleOf(name).Hex()] = name
	}
}

func TestNamesStayText(t *testing.T) {
	cells := analysis.Group(tt.Cell(tt.Hostile, tt.From(100), tt.Workload(tt.Hostile), tt.Detailed))
	record := cells[0].Trials[0]
	link := func(*analysis.Cell) string { return `/"><script>` }
	for _, f := range []*Figure{
		first(t, cells, Request{Kind: "time", Link: link}), first(t, cells, Request{Kind: "mmu", Link: link}), Timeline(record), Retainers(record),
		History(analysis.Follow([]analysis.Run{{Cell: cells[0], Commit: tt.Hostile}}, analysis.MustMetric("wall"), 0),
			func(analysis.Run) (string, string) { return tt.Hostile, link(nil) }),
	} {
		parse(t, Inline(f))
		if text := svgText(t, f); !strings.Contains(text, `=1+1 <script>alert("x")</script>`) {
			t.Errorf("%s lost the name:\n%s", f.Title, text)
		}
		if err := WritePDF(io.Discard, f); err != nil {
			t.Error(err)
		}
	}
}

func TestDegenerateFiguresDraw(t *testing.T) {
	zero := func(r *trial.Record) { r.Pauses, r.WallNS = measure.NewDistribution([]int64{0}), new(int64(0)) }
	bare := func(r *trial.Record) { *r = trial.Record{Status: trial.OK, Collector: r.Collector} }
	for _, records := range [][]trial.Record{
		tt.Cell("g1", []float64{1}), tt.Cell("g1", tt.From(1), zero), tt.Cell("g1", tt.From(1), bare), tt.Cell("g1", tt.From(1), tt.Failed(trial.Crashed)),
		slices.Concat(tt.Cell("a", []float64{1}, zero, tt.CPUs(2)), tt.Cell("b", []float64{1e-5}, tt.Heap(3)), tt.Cell("c", []float64{1e9}, tt.Heap(4))),
	} {
		for _, kind := range Kinds() {
			cells := analysis.Group(records)
			if _, err := NewPlan(cells, Request{Kind: kind.Name}); err != nil && kind.Name == "speedup" {
				continue
			}
			if text := svgText(t, first(t, cells, Request{Kind: kind.Name})); !strings.Contains(text, "\n") {
				t.Errorf("%s has no title", kind.Name)
			}
		}
	}
}

func TestPDFSpellsItsUnitsAndHasEveryNote(t *testing.T) {
	f := first(t, sweepOf(), Request{Kind: "mmu"})
	f.Notes = append(slices.Repeat(f.Notes, 5), strings.Repeat("long ", 40)+"middle"+strings.Repeat(" long", 40))
	var out bytes.Buffer
	if err := WritePDF(&out, f); err != nil {
		t.Fatal(err)
	}
	_, stream, _ := bytes.Cut(out.Bytes(), []byte("stream\n"))
	z, err := zlib.NewReader(bytes.NewReader(stream))
	if err != nil {
		t.Fatal(err)
	}
	page, err := io.ReadAll(z)
	if err != nil || !bytes.HasPrefix(out.Bytes(), []byte("%PDF-")) || !bytes.Contains(page, []byte("(100 \xb5s)")) {
		t.Errorf("the page lacks 100 µs in its font's code page (%v)", err)
	}
	if !bytes.Contains(page, []byte("middle")) {
		t.Error("the page lacks a part of its last note")
	}
}
