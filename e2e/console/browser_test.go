//go:build integration

// Package console_test drives the console in headless Chromium, which it finds in
// $CHROMIUM or on the PATH. With $SCREENSHOTS set to a folder, it saves pictures there.
package console_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// A browser fails its test on any script error, or breach of the content security policy.
type browser struct {
	t   *testing.T
	ctx context.Context

	mu         sync.Mutex
	complaints []string
}

func newBrowser(t *testing.T) *browser {
	t.Helper()
	program, err := exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium"))
	if err != nil {
		t.Fatalf("install Chromium, or set CHROMIUM to its path or Chrome's: %v", err)
	}
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(program), chromedp.Headless, chromedp.DisableGPU, chromedp.NoFirstRun, chromedp.WindowSize(1200, 1400),
		chromedp.WSURLReadTimeout(time.Minute), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"),
	}
	for _, flag := range []string{"disable-quic", "disable-background-networking", "disable-component-update", "disable-sync", "disable-dev-shm-usage", "hide-scrollbars"} {
		options = append(options, chromedp.Flag(flag, true))
	}
	ctx, stopProcess := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	ctx, stopClock := context.WithTimeout(ctx, 3*time.Minute)
	b := &browser{t: t, ctx: ctx}
	t.Cleanup(func() {
		closeTab()
		stopClock()
		stopProcess()
		for _, complaint := range b.takeComplaints() {
			t.Errorf("the browser complained: %s", complaint)
		}
	})
	if err := chromedp.Listen(ctx, b.listen); err != nil {
		t.Fatal(err)
	}
	ok(chromedp.Call(ctx, log.Enable, cdp.Empty{}))
	return b
}

func (b *browser) listen(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		b.complaints = append(b.complaints, e.ExceptionDetails.Exception.Description)
	case *log.EventEntryAdded:
		if e.Entry.Level == log.EntryLevelError && e.Entry.Source != log.EntrySourceNetwork {
			b.complaints = append(b.complaints, e.Entry.Text)
		}
	}
}

func (b *browser) takeComplaints() (complaints []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	complaints, b.complaints = b.complaints, nil
	return complaints
}

func (b *browser) run(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, actions...); err != nil {
		b.t.Fatal(err)
	}
}

// eval returns an expression's value as a string.
func (b *browser) eval(expression string) string {
	return ok(chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")")))
}

// until waits, across navigations, for an expression to be true.
func (b *browser) until(expression string) {
	b.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+expression+")")); err == nil && holds {
			return
		}
	}
	b.t.Fatalf("never true: %s\nThe page says:\n%s", expression, b.eval("document.body.innerText"))
}

func element(selector string) string { return fmt.Sprintf("document.querySelector(%q)", selector) }

func (b *browser) see(selector, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf("%s.checkVisibility() && %[1]s.innerText.includes(%q)", element(selector), text))
}

func (b *browser) count(selector string, n int) {
	b.t.Helper()
	b.until(fmt.Sprintf("document.querySelectorAll(%q).length === %d", selector, n))
}

// centre waits for a control to be ready, and returns where it is.
func (b *browser) centre(selector string) (x, y float64) {
	b.t.Helper()
	b.until(element(selector) + ".checkVisibility() && !" + element(selector) + ".matches('.settling')")
	at := ok(chromedp.Run(b.ctx, chromedp.Evaluate[[2]float64]("(e => { e.scrollIntoView({block: 'center'}); const r = e.getBoundingClientRect(); return [r.x + r.width/2, r.y + r.height/2] })("+element(selector)+")")))
	return at[0], at[1]
}

// click clicks with the mouse, and takes the mouse away again.
func (b *browser) click(selector string) {
	b.t.Helper()
	b.run(chromedp.MouseClickXY(b.centre(selector)), chromedp.MouseEvent("mouseMoved", 1, 1))
}

func (b *browser) set(selector, value string) {
	b.t.Helper()
	b.until(element(selector) + ".checkVisibility()")
	b.eval(fmt.Sprintf("Object.assign(%s, {value: %q}).dispatchEvent(new Event('change'))", element(selector), value))
}

func (b *browser) signIn(base string) {
	b.t.Helper()
	b.run(chromedp.Navigate(base + "/console"))
	b.click("#sign-in")
	b.click("form[method=post] button")
	b.see("#me", "alice")
}

// look shows the page at a size and in a colour scheme, and checks that it fits.
func (b *browser) look(name string, width, height int64, scheme string) {
	b.t.Helper()
	b.run(chromedp.EmulateViewport(width, height))
	ok(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}))
	b.count(".settling", 0)
	if b.eval("document.documentElement.scrollWidth > document.documentElement.clientWidth") == "true" {
		b.t.Errorf("%s: the page is wider than %d pixels", name, width)
	}
	if dark := strings.HasPrefix(b.eval("getComputedStyle(document.body).backgroundColor"), "rgb(15,"); dark != (scheme == "dark") {
		b.t.Errorf("%s: the page is not %s", name, scheme)
	}
	if folder := os.Getenv("SCREENSHOTS"); folder != "" {
		picture := ok(chromedp.Run(b.ctx, chromedp.FullScreenshot(100)))
		if err := os.WriteFile(filepath.Join(folder, name+".png"), picture, 0o600); err != nil {
			b.t.Fatal(err)
		}
	}
}
