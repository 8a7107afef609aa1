//go:build browser

package page_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

// otherSite is the only name that the browser can resolve. It leads to loopback.
const otherSite = "other.test"

// browser is one tab of a Chromium of its own. Its methods fail the test on any error.
type browser struct {
	t   *testing.T
	tab context.Context

	mu       sync.Mutex
	requests []string
	// blocked has what a Content-Security-Policy kept from loading or running.
	blocked []string
}

func startBrowser(t *testing.T) *browser {
	t.Helper()
	program, err := exec.LookPath("chromium")
	require.NoError(t, err, "this test needs Chromium, such as Debian's package chromium")
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(program),
		chromedp.Flag("disable-gpu", true),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("no-first-run", true),
		chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-sync", true),
		chromedp.Flag("no-sandbox", os.Getuid() == 0),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP "+otherSite+" 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("hide-scrollbars", true),
		chromedp.Flag("disable-lcd-text", true),
	)
	allocator, stop := chromedp.NewExecAllocator(t.Context(), options...)
	t.Cleanup(stop)
	b := &browser{t: t}
	tab, closeTab := chromedp.NewContext(allocator, chromedp.WithListener(b.record))
	t.Cleanup(closeTab)
	// The browser lives as long as the context of the first action, so that one has no timeout.
	require.NoError(t, chromedp.Do(tab))
	b.tab = tab
	b.setWindow(wideLight)
	return b
}

// openPage shows the front page. When the test ends, it expects that no view has asked anything of another origin or broken its own policy.
func openPage(t *testing.T, origin string) *browser {
	t.Helper()
	b := startBrowser(t)
	t.Cleanup(func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		assert.Contains(t, b.requests, origin+"/static/style.css")
		assert.Empty(t, slices.DeleteFunc(b.requests, func(url string) bool { return strings.HasPrefix(url, origin+"/") }), "requests to other origins")
		assert.Empty(t, b.blocked)
	})
	b.open(origin)
	return b
}

func (b *browser) record(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch event := event.(type) {
	case *network.EventRequestWillBeSent:
		b.requests = append(b.requests, event.Request.URL)
	case *log.EventEntryAdded:
		if event.Entry.Source == "security" {
			b.blocked = append(b.blocked, event.Entry.Text)
		}
	}
}

func run[T any](b *browser, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.tab, lab.Patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	require.NoError(b.t, err)
	return result
}

// call runs a JavaScript function in the page, whose policy does not bind the debugger.
func call[T any](b *browser, function string, args ...any) T {
	b.t.Helper()
	list, err := json.Marshal(append([]any{}, args...))
	require.NoError(b.t, err)
	return run(b, chromedp.Evaluate[T](fmt.Sprintf("(%s)(...%s)", function, list), chromedp.EvalAwaitPromise))
}

// load waits for the page that an action leads to, and gives its HTTP status.
func (b *browser) load(action chromedp.Action[chromedp.Void]) int {
	b.t.Helper()
	response := run(b, func(ctx context.Context, _ *chromedp.Target) (*network.Response, error) {
		return chromedp.RunResponse(ctx, action)
	})
	require.NotNil(b.t, response, "no new page was loaded")
	return int(response.Status)
}

func (b *browser) open(url string) (status int) {
	b.t.Helper()
	return int(run(b, chromedp.NavigateResponse(url)).Status)
}

// enter fills in fields by their names, and presses Enter in the last.
func (b *browser) enter(namesAndValues ...string) (status int) {
	b.t.Helper()
	for field := range slices.Chunk(namesAndValues, 2) {
		call[bool](b, `(name, value) => {
			const input = document.querySelector('input[name=' + name + ']:not([type=hidden])');
			input.value = value;
			input.focus();
			return true;
		}`, field[0], field[1])
	}
	return b.load(chromedp.KeyEvent(kb.Enter))
}

func (b *browser) search(name, at string) (status int) {
	b.t.Helper()
	return b.enter("at", at, "name", name)
}

// submit fills in a field, and presses the button of its form.
func (b *browser) submit(field, value, button string) (status int) {
	b.t.Helper()
	call[bool](b, `(field, value) => { document.querySelector(field).value = value; return true; }`, field, value)
	return b.click("form:has("+field+")", button)
}

func (b *browser) searchText() string {
	b.t.Helper()
	return call[string](b, `() => document.querySelector('[role=search] [name=name]').value`)
}

// click follows, with the mouse, the first link or button inside an element that has the text.
func (b *browser) click(inside, text string) (status int) {
	b.t.Helper()
	center := call[[]float64](b, `(inside, text) => {
		const target = [...document.querySelectorAll(inside + ' :is(a, button)')].find(e => e.textContent.includes(text));
		if (!target) return [];
		target.scrollIntoView({block: 'center', inline: 'center'});
		const box = target.getClientRects()[0];
		return [box.x + box.width / 2, box.y + box.height / 2];
	}`, inside, text)
	require.NotEmpty(b.t, center, "%s has no link %q in %s", b.url(), text, inside)
	return b.load(chromedp.MouseClickXY(center[0], center[1]))
}

func (b *browser) url() string {
	b.t.Helper()
	return run(b, chromedp.Location())
}

// texts gives what a reader sees in each element that matches a CSS selector, with single spaces.
func (b *browser) texts(selector string) []string {
	b.t.Helper()
	return call[[]string](b, `selector => [...document.querySelectorAll(selector)].map(e => (e.innerText ?? e.textContent).replace(/\s+/g, ' ').trim())`, selector)
}

// text is texts for a selector that matches one element.
func (b *browser) text(selector string) string {
	b.t.Helper()
	texts := b.texts(selector)
	require.Len(b.t, texts, 1, "%s in %s", selector, b.url())
	return texts[0]
}
