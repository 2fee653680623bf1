package dashboard

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
)

// patience is generous, for a machine that runs other tests too.
const patience = 3 * time.Minute

// browser is a headless Chromium on a site. When its test ends, it checks that
// the console had no error and that no request went to another host.
type browser struct {
	t   *testing.T
	ctx context.Context
	url string
}

// newBrowser tolerates the console messages that contain one of expected.
func newBrowser(t *testing.T, s *site, expected ...string) *browser {
	t.Helper()
	if testing.Short() {
		t.Skip("it drives a browser")
	}
	path := findChromium(t)
	// Chromium leaves a socket in its temporary folder, and the name of t.TempDir
	// can be too long for one.
	scratch, err := os.MkdirTemp("", "b")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(scratch) })
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.Env("TMPDIR="+scratch),
		// Containers lack what the sandbox needs, and it only ever opens these pages.
		chromedp.NoSandbox, chromedp.DisableGPU, chromedp.WindowSize(1280, 900), chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, cancel := context.WithTimeout(context.Background(), 2*patience)
	ctx, release := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	console, requests := chromedp.Console(ctx), chromedp.Events(ctx, network.RequestWillBeSent)
	var watchers sync.WaitGroup
	watchers.Go(func() {
		for message, err := range console {
			if err != nil {
				return
			}
			tolerated := false
			for _, text := range expected {
				tolerated = tolerated || strings.Contains(message.Text, text)
			}
			if kind := string(message.Type); !tolerated && kind != "debug" && kind != "info" {
				t.Errorf("the console says: %v", message)
			}
		}
	})
	sent := 0
	watchers.Go(func() {
		for event, err := range requests {
			if err != nil {
				return
			}
			if sent++; !strings.HasPrefix(event.Request.URL, s.url+"/") {
				t.Errorf("a request went to %s", event.Request.URL)
			}
		}
	})
	t.Cleanup(func() {
		closeTab()
		release()
		cancel()
		watchers.Wait()
		if sent == 0 {
			t.Error("no request was seen, so none was checked")
		}
	})
	return &browser{t, ctx, s.url}
}

func findChromium(t *testing.T) string {
	t.Helper()
	for _, name := range []string{"chromium", "google-chrome", "chromium-browser"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv("CI") != "" {
		t.Fatal("chromium is not on the PATH")
	}
	t.Skip("chromium is not on the PATH")
	return ""
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func (b *browser) open(path string) {
	b.t.Helper()
	b.do(chromedp.Navigate(b.url + path))
}

func (b *browser) click(selector string) {
	b.t.Helper()
	b.has(selector, "")
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

// follow clicks something that loads another page. chromedp.RunResponse would take
// a form's change of its own address for that.
func (b *browser) follow(selector string) {
	b.t.Helper()
	b.has(selector, "")
	b.until("window.leaving = true")
	b.click(selector)
	b.until(`!window.leaving && document.readyState === "complete"`)
}

// enter types text in place of what an input holds.
func (b *browser) enter(selector, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf("(input => (input.focus(), input.select(), true))(document.querySelector(%q))", selector))
	b.do(chromedp.KeyEvent(text))
}

// choose picks an option as the keyboard would, since the list that a select
// opens is no part of the page.
func (b *browser) choose(selector, label string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`(menu => {
		menu.value = [...menu.options].find(option => option.text === %q).value;
		return menu.dispatchEvent(new Event("change", {bubbles: true}));
	})(document.querySelector(%q))`, label, selector))
}

// until waits for a condition, across page loads.
func (b *browser) until(condition string) {
	b.t.Helper()
	deadline := time.Now().Add(patience)
	for {
		ok, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("!!("+condition+")"))
		if ok {
			return
		}
		if time.Now().After(deadline) || b.ctx.Err() != nil {
			text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string](`location + "\n" + document.body.innerText`))
			b.t.Fatalf("never true: %s (%v), on %s", condition, err, text)
		}
		time.Sleep(25 * time.Millisecond)
	}
}

// has waits until an element exists and contains a text.
func (b *browser) has(selector, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf("document.querySelector(%q)?.textContent.includes(%q)", selector, text))
}

func (b *browser) count(selector string, want int) {
	b.t.Helper()
	b.until(fmt.Sprintf("document.querySelectorAll(%q).length === %d", selector, want))
}

// finds checks at once what a script makes of a page that has loaded.
func (b *browser) finds(script, want string) {
	b.t.Helper()
	const all = `const all = (selector) => [...document.querySelectorAll(selector)];`
	got, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("{"+all+"String("+script+")}"))
	if err != nil || got != want {
		b.t.Errorf("%s\nis %q (%v), want %q", script, got, err, want)
	}
}

// onFirstScreen checks that the first match of each selector needs no scrolling.
func (b *browser) onFirstScreen(selectors ...string) {
	b.t.Helper()
	for _, selector := range selectors {
		b.finds(fmt.Sprintf(`(box => box.width > 0 && box.left >= 0 && box.right <= innerWidth && box.top >= 0 && box.bottom <= innerHeight)(all(%q)[0].getBoundingClientRect())`, selector), "true")
	}
}
