package dashboard

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/gcfarm/gcfarm/internal/testing/farmtest"
	"github.com/gcfarm/gcfarm/internal/testing/slow"
	tt "github.com/gcfarm/gcfarm/internal/testing/trialtest"
)

func TestBrowserRunsASweepFromTheForm(t *testing.T) {
	slow.Test(t)
	s := newSite(t, Config{})
	b := newBrowser(t, s)
	s.addWorkers("alpha", "beta")

	b.open("/")
	b.follow(".empty .primary")
	b.enter("#name", "From the form")
	for _, value := range []string{"semispace", "marksweep", "binary-trees"} {
		b.click(`input[value="` + value + `"]`)
	}
	b.click(`.entry:has(input[value="binary-trees"]) summary`)
	b.enter(`[name="workloads:binary-trees:depth"]`, "12")
	b.enter("#repeats", "6")
	b.enter("#heaps", "4MiB, 8")
	b.has("#problem-heaps", "unit")
	b.enter("#heaps", "4MiB, 8MiB")
	b.has("#summary", "48 trials: 8 cells × 6 repeats")
	b.count(`[aria-invalid]`, 0)

	// The sweep waits behind this hold, so the page is sure to open before it ends.
	release := s.holdCores()
	b.follow("#submit-sweep")
	b.has("h1", "From the form")
	b.has("#state", "running")
	b.until("window.neverReloaded = true")
	release()
	b.has("#state", "done")
	b.count("#comparison tbody tr", 8)
	b.count(".finding", 6)
	b.count("main[data-live]", 0)

	b.click("#filter-heap-8MiB")
	b.count("#comparison tbody tr", 4)
	b.has("#comparison tr.baseline", "marksweep")
	b.choose("#menu-baseline", "semispace")
	b.has("#comparison tr.baseline", "semispace")
	b.until(`neverReloaded && location.search.includes("heap=8MiB") && location.search.includes("baseline=collector%3Dsemispace")`)
	b.do(chromedp.Reload())
	b.has("#comparison tr.baseline", "semispace")
	b.count("#comparison tbody tr", 4)

	b.follow(`#views a[href*="/hardware"]`)
	b.has("#hardware thead", "alphabeta")
	b.count("#hardware tbody a.median", 4)
	b.enter(`[name="cpu.alpha"]`, "2")
	b.enter(`[name="cpu.beta"]`, "3"+kb.Enter)
	b.has("#hardware", " a run")

	b.follow("#views a")
	b.click("#chart-pauses")
	b.has("#charts .chart", "Pause by percentile")
	b.until(`document.querySelector("#charts a.mark").dispatchEvent(new PointerEvent("pointerover", {bubbles: true}))`)
	b.has("#tip:not([hidden])", "Pause p50 of all trials")
	b.follow("#charts a.mark .area")
	b.count("#trials tbody tr", 6)
	b.follow("a.trial")
	b.has("#timeline", "Heap in use")
	b.has("#repeat", "--param depth=12 --heap 8MiB")

	b.open("/workers")
	b.count("#workers tbody tr", 2)
}

func TestBrowserByKeyboardInTheDarkOnAPhone(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	s := newSite(t, Config{Token: testToken})
	b := newBrowser(t, s, "401 (Unauthorized)")
	s.store("earlier", varied(tt.Hostile))
	id := s.store(tt.Hostile, varied(tt.Hostile))
	b.do(chromedp.EmulateViewport(360, 740))
	dark := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}}
	if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, dark); err != nil {
		t.Fatal(err)
	}

	b.open("/sweeps/" + id + "?cpus=1")
	b.enter("#token", testToken+kb.Enter)
	b.has("h1", `<script>alert("x")</script>`)
	b.until(`document.readyState === "complete" && location.search === "?cpus=1"`)
	brightness := `+getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]`
	b.until(brightness + " < 64")

	b.do(chromedp.KeyEvent(kb.Tab))
	b.has(":focus", "Skip to the content")
	b.do(chromedp.Focus(chromedp.CSS("#filter-heap-2x")), chromedp.KeyEvent(kb.Tab+kb.Enter))
	b.has(`#filter-heap-3x[aria-current]:focus`, "3x")
	b.do(chromedp.Focus(chromedp.CSS("#charts a.mark")))
	b.has("#tip:not([hidden])", `<script>alert("x")</script>`)
	b.until("history.back() ?? true")
	b.has(`#filter-heap-3x:not([aria-current])`, "3x")

	b.click("#theme")
	for _, path := range []string{
		"/", "/sweeps/" + id, "/sweeps/" + id + "/hardware", "/sweeps/" + id + "/recommend", "/trials/" + id + "-0-0", "/trials/" + id + "-0-0/cell",
		"/compare", "/workers", "/new", "/new?mode=file",
	} {
		b.open(path)
		b.until(brightness + " > 192")
		b.count("script:not([src])", 0)
		if width, err := chromedp.Run(b.ctx, chromedp.Evaluate[int]("document.documentElement.scrollWidth")); err != nil || width > 360 {
			t.Errorf("%s is %d pixels wide (%v)", path, width, err)
		}
	}
}

// holdCores keeps the workers from starting any trial until it is released.
func (s *site) holdCores() (release func()) {
	s.t.Helper()
	var locks []*os.File
	for _, cpu := range s.Workers()[0].CPUList {
		lock := farmtest.Must(os.Create(filepath.Join(s.locks, fmt.Sprint("core-", cpu))))(s.t)
		farmtest.Check(s.t, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))
		locks = append(locks, lock)
	}
	return func() {
		for _, lock := range locks {
			farmtest.Check(s.t, lock.Close())
		}
	}
}
