//go:build slow

package dashboard

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/gcfarm/gcfarm/internal/testing/farmtest"
)

// holds waits until an input has a value.
func (b *browser) holds(selector, value string) {
	b.t.Helper()
	b.until(fmt.Sprintf("document.querySelector(%q)?.value === %q", selector, value))
}

func (b *browser) forgetSession() {
	b.t.Helper()
	farmtest.Must(chromedp.Call(b.ctx, network.ClearBrowserCookies, cdp.Empty{}))(b.t)
}

func (b *browser) signIn() {
	b.t.Helper()
	b.has("h1", "Sign in")
	b.enter("#token", testToken)
	b.follow(".login .primary")
}

func (b *browser) back(path string) {
	b.t.Helper()
	b.do(chromedp.Evaluate[chromedp.Void]("history.back()"))
	b.until(fmt.Sprintf(`location.pathname === %q && document.readyState === "complete"`, path))
}

func TestBrowserKeepsWhatWasTyped(t *testing.T) {
	s := newSite(t, Config{Token: testToken})
	s.addWorkers("alpha")
	shared := newBrowser(t, s, "401 (Unauthorized)")
	shared.open("/login")
	shared.signIn()
	shared.has("h1", "Sweeps")
	run := func(name string, test func(b *browser)) {
		t.Run(name, func(t *testing.T) { test(&browser{t, shared.ctx, shared.url}) })
	}
	// No worker has so many CPUs, so these sweeps cost nothing.
	const goal, counted = `[name="collectors:g1:pause-goal"]`, "14 trials: 2 cells × 7 repeats"
	fill := func(b *browser) {
		b.open("/new")
		b.click(`input[value="g1"]`)
		b.click(`input[value="splay"]`)
		b.click(`.entry:has(input[value="g1"]) summary`)
		for selector, text := range map[string]string{"#name": "typed", goal: "5ms, 50ms", "#heaps": "32MiB", "#cpus": "4000", "#repeats": "7"} {
			b.enter(selector, text)
		}
		b.has("#summary", counted)
	}
	filled := func(b *browser) {
		b.t.Helper()
		b.holds("#name", "typed")
		b.holds(goal, "5ms, 50ms")
		b.count(".steps:not([hidden]) :checked", 2)
		b.has("#summary", counted)
	}

	run("Enter, Back, a reload and Edit", func(b *browser) {
		fill(b)
		b.has("#warnings", `2 cells will wait for a worker of hardware "alpha": the largest live worker`)
		b.until(`window.neverReloaded = true`)
		b.enter(`[name="collectors:g1:region-size"]`, "3MiB"+kb.Enter)
		b.has(`[id="problem-collectors:g1:region-size"]`, "not a power of two")
		b.enter(`[name="collectors:g1:region-size"]`, kb.Backspace+kb.Enter)
		b.count("[aria-invalid]", 0)
		b.until(`neverReloaded`)
		b.follow("#submit-sweep")
		b.has("#progress", "the largest live worker of that class has")
		b.back("/new")
		filled(b)
		b.do(chromedp.Reload())
		filled(b)
		b.open("/sweeps/latest")
		b.click("#more summary")
		b.follow(`#more a[href^="/new"]`)
		filled(b)

		b.open("/workers")
		b.until(`document.getElementById("queues").textContent.split("4000 CPUs").length === 2`)
	})

	run("the two tabs", func(b *browser) {
		fill(b)
		b.follow("#show-file")
		b.until(`document.getElementById("file").value.includes("pause-goal: [5ms, 50ms]")`)
		b.follow("#show-form")
		filled(b)

		const file = "{collectors: [zgc, sgen], workloads: ring, hardware: [absent]} # mine"
		b.follow("#show-file")
		b.enter("#file", file)
		b.follow("#show-form")
		b.has("#as-file", "  - zgc\n  - sgen\n")
		b.has("#warnings", `hardware "absent"`)
		b.follow("#show-file")
		b.holds("#file", file)

		const unfit = "{collectors: g1, workloads: ring, verify: true}"
		b.enter("#file", unfit)
		b.follow("#show-form")
		b.has("#unfit", "cannot show your file")
		b.follow("#show-file")
		b.follow(`.top a[href="/workers"]`)
		b.back("/new")
		b.holds("#file", unfit)
		b.has("#summary", "10 trials")
	})

	run("signing in", func(b *browser) {
		before := len(farmtest.Must(s.Sweeps("", 0))(b.t).Sweeps)
		fill(b)
		b.forgetSession()
		b.follow("#submit-sweep")
		b.enter("#token", "wrong")
		b.follow(".login .primary")
		b.signIn()
		filled(b)
		b.has(".top", "Sign out")
		if after := len(farmtest.Must(s.Sweeps("", 0))(b.t).Sweeps); after != before {
			b.t.Error("signing in started the sweep")
		}

		b.open("/import")
		b.enter("#workload", "my shop")
		b.click("#each")
		b.has(".command", "--workload 'my shop' --each --server "+s.url)
		b.attach(gcLogs + "generate.sh")
		b.forgetSession()
		b.follow("#read-log")
		b.signIn()
		b.holds("#workload", "my shop")
		b.count("#each:checked", 1)
	})

	path := "/sweeps/" + s.store("varied", varied("5ms"))
	run("a filter of Recommend", func(b *browser) {
		b.open(path + "/recommend?heap=2X")
		b.enter("#require", "wall<=96ms")
		b.enter(`[name="cpu.small"]`, "2")
		b.click("#filter-cpus-1")
		b.has("#picks", "nothing meets wall<=96ms")
		b.holds("#require", "wall<=96ms")
		b.holds(`[name="cpu.small"]`, "2")
		b.count(".chip[aria-current]", 2)
	})

	run("letters in a menu", func(b *browser) {
		b.open(path)
		b.until("window.entries = history.length")
		b.do(chromedp.Focus(chromedp.CSS("#menu-metric")), chromedp.KeyEvent("Peak"))
		b.has("#menu-metric [selected]", "Peak")
		b.until("history.length === entries + 1") // the entries on the way were not applied
	})

	run("nothing is out of view on a phone", func(b *browser) {
		b.do(chromedp.EmulateViewport(320, 640))
		defer b.do(chromedp.EmulateViewport(1280, 900))
		for _, page := range []string{"/", "/workers", path + "/recommend"} {
			b.open(page)
			b.until(`document.querySelector(".scroll") && [...document.querySelectorAll(".scroll")].every(table => table.scrollWidth <= table.clientWidth)`)
		}
		b.until(`(link => {
			const box = link.getBoundingClientRect();
			return link.contains(document.elementFromPoint(box.right - 2, box.top + box.height / 2));
		})(document.querySelector('.top a[href="/new"]'))`)
	})

	run("Cancel and Delete ask once", func(b *browser) {
		file := strings.Replace(tinySweep, "repeats: 2", "repeats: 400\nhardware: absent", 1)
		id := farmtest.Must(s.Submit(b.t.Context(), []byte(file), ""))(b.t).ID
		b.open("/sweeps/" + id)
		b.until("window.confirm = () => true")
		b.follow("#cancel")
		b.has("#state", "cancelled")
		b.open("/")
		b.has("#list tr:has(#sweep-"+id+")", "0 of 400 trials")

		farmtest.Must(chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true}))(b.t)
		b.open("/sweeps/" + id)
		b.click("#more summary")
		b.follow("#more .danger")
		b.has("h1", "Delete this sweep?")
		farmtest.Must(s.Sweep(id))(b.t)
		b.follow("#confirm")
		b.has("h1", "Sweeps")
		b.count("#sweep-"+id, 0)
	})
}
