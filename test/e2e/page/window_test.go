//go:build browser

package page_test

import (
	"context"
	"os"
	"path/filepath"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type window struct {
	name, colorScheme string
	width             int64
}

var (
	wideLight = window{"light", "light", 1200}
	wideDark  = window{"dark", "dark", 1200}
	narrow    = window{"narrow", "light", 400}
)

func (b *browser) setWindow(w window) {
	b.t.Helper()
	run(b, chromedp.Steps(chromedp.EmulateViewport(w.width, 800), chromedp.Func(func(ctx context.Context, tab *chromedp.Target) error {
		_, err := cdp.Call(ctx, tab, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: w.colorScheme}},
		})
		return err
	})))
}

// checkLayout expects the view to fit each window, with nothing cut off, and takes a screenshot in each.
func (b *browser) checkLayout(view string) {
	b.t.Helper()
	for _, w := range []window{narrow, wideDark, wideLight} {
		b.setWindow(w)
		assert.Empty(b.t, call[[]string](b, `() => [...document.querySelectorAll('html, section')].filter(e => e.scrollWidth > e.clientWidth).map(e => e.id || e.tagName)`),
			"too wide in the %s window of %s", w.name, b.url())
		b.screenshot(view+"-"+w.name, "html")
	}
}

// screenshot writes the page from its top to the end of an element into the folder SCREENSHOTS, if that is set.
func (b *browser) screenshot(name, downTo string) {
	b.t.Helper()
	folder := os.Getenv("SCREENSHOTS")
	if folder == "" {
		return
	}
	size := call[[]float64](b, `selector => [innerWidth, Math.ceil(scrollY + document.querySelector(selector).getBoundingClientRect().bottom) + 12]`, downTo)
	png := run(b, func(ctx context.Context, tab *chromedp.Target) (page.CaptureScreenshotResult, error) {
		return cdp.Call(ctx, tab, page.CaptureScreenshot, page.CaptureScreenshotParams{
			Clip: &page.Viewport{Width: size[0], Height: size[1], Scale: 1}, CaptureBeyondViewport: new(true),
		})
	})
	require.NoError(b.t, os.MkdirAll(folder, 0o755))
	require.NoError(b.t, os.WriteFile(filepath.Join(folder, name+".png"), png.Data, 0o644))
}
