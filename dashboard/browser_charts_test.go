//go:build slow

package dashboard

import (
	"fmt"
	"net/http"
	"strconv"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/gcfarm/gcfarm/internal/measure"
	tt "github.com/gcfarm/gcfarm/internal/testing/trialtest"
	"github.com/gcfarm/gcfarm/store/trial"
)

// clashes lists the texts of the page's charts that touch another, or leave their chart.
const clashes = `all(".chart").flatMap(chart => {
	const frame = chart.getBoundingClientRect(), texts = [...chart.querySelectorAll("text")].map(text => [text.textContent, text.getBoundingClientRect()]);
	return texts.filter(([, a], i) => a.left < frame.left || a.right > frame.right || a.bottom > frame.bottom ||
		texts.slice(i + 1).some(([, b]) => a.left < b.right + 2 && b.left < a.right + 2 && a.top < b.bottom - 4 && b.top < a.bottom - 4)).map(([text]) => text);
})`

func barsKeepTheirNames(_ *testing.T, s *site, b *browser) {
	var records [][]trial.Record
	for i, goal := range []string{"1ms", "2ms", "5ms"} {
		records = append(records, tt.Cell("g1", tt.From([]float64{2, 30, 140}[i]), func(r *trial.Record) {
			r.Options = map[string]string{"adaptive-ihop": "false", "pause-goal": goal, "region-size": "256KiB"}
		}))
	}
	b.open("/sweeps/" + s.store("bars", records...))
	b.finds(`all("#charts .chart")[0].textContent.match(/pause-goal=\w+|…/g)`, "pause-goal=1ms,pause-goal=2ms,pause-goal=5ms")
	b.finds(clashes, "")
}

func everySeriesAndNoteIsThere(_ *testing.T, s *site, b *browser) {
	const series = 26
	var records [][]trial.Record
	for i := range series {
		for heap := 2; heap <= 4; heap++ {
			changes := []tt.Change{tt.Heap(heap), tt.Option("n", strconv.Itoa(i)), func(r *trial.Record) { r.Stalls = measure.NewDistribution([]int64{int64(i+1) * 1e6}) }}
			if heap == 3 && i >= 16 {
				changes = append(changes, tt.Failed(trial.OutOfMemory))
			}
			records = append(records, tt.Cell("g1", []float64{100 - float64(i/2)/2}, changes...))
		}
	}
	path := "/sweeps/" + s.store("many", records...)
	b.open(path + "?chart=metric&y=pause_max")
	b.finds(`all("#charts [data-series]:has(text)").length`, strconv.Itoa(series))
	b.has("#charts .chart", "g1 n=25 (fails, stalls)")
	b.finds(clashes, "")
	b.finds(`all("#charts a.mark").filter(mark => {
		mark.scrollIntoView({block: "center"});
		const glyph = mark.querySelector("path:has(+ .area)").getBoundingClientRect(), x = glyph.left + glyph.width / 2;
		// A triangle's centre is not that of its box.
		return ![-1.5, 0, 1.5].some(dy => document.elementFromPoint(x, glyph.top + glyph.height / 2 + dy).closest(".mark") === mark);
	}).map(mark => mark.ariaLabel)`, "")
	lines := `all('#charts [data-series="g1 n=%d"]:has(.mark) > path').length`
	b.finds(fmt.Sprintf(lines, 15), "1")
	b.finds(fmt.Sprintf(lines, 16), "0")

	const last = "g1 n=25 also stalls: 26.0 ms a trial"
	b.click("#charts .notes summary")
	b.until(fmt.Sprintf(`document.querySelector("#charts .notes").innerText.includes(%q)`, last))
	s.get(path+"/charts/metric.svg?y=pause_max").is(http.StatusOK, last, "out-of-memory")

	b.click("#alert-out-of-memory summary")
	b.has("#alerts a.more", "and 2 more")
	b.click("#alerts a.more")
	b.count("#alert-out-of-memory[open] li a", 10)
}

func timelineTakesFocus(_ *testing.T, s *site, b *browser) {
	b.open("/trials/" + s.store("timeline", tt.Cell("sgen", []float64{100}, tt.Detailed)) + "-0-0")
	b.finds(`all('#timeline .mark[tabindex="0"]').length`, "2")
	b.do(chromedp.Focus(chromedp.CSS("#timeline .mark")), chromedp.KeyEvent(kb.ArrowRight))
	b.has("#tip:not([hidden])", "long, at 5.00 ms")
	b.do(chromedp.KeyEvent(kb.Tab))
	b.has("#tip:not([hidden])", "Heap in use")
}
