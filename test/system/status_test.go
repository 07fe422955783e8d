package system

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

const hostile = `</bdi><img src=x onerror="document.title='owned'"><script>document.title='owned'</script>`

// openBrowser returns a tab of headless Chromium.
func openBrowser(t *testing.T) context.Context {
	path, err := exec.LookPath("chromium")
	if err != nil {
		lacking(t, "chromium on the PATH")
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return ctx
}

func evaluate[T any](tab context.Context, t *testing.T, expression string) T {
	t.Helper()
	value, err := chromedp.Run(tab, chromedp.Evaluate[T](expression))
	check(t, err)
	return value
}

func wantWords(tab context.Context, t *testing.T, words string) {
	t.Helper()
	if text := evaluate[string](tab, t, `document.body.innerText`); !strings.Contains(text, words) {
		t.Errorf("no %q in:\n%s", words, text)
	}
}

// serveStatus starts a proxy, and returns its page and a function that gives it traffic.
func serveStatus(t *testing.T, mode string) (page string, send func()) {
	cmd := toolsift(t, "serve", "--mode", mode, "--upstream", startUpstream(t), "--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0")
	p := serve(t, cmd)
	page = "http://" + p.Admin + "/"
	return page, func() {
		for _, tool := range []string{"weather", hostile, hostile, "air", "air", "air"} {
			ask(t, p.Listen, "What is the forecast?", tool, "Gets the forecast.")
		}
		eventually(t, "all are counted", func() bool { return strings.Contains(get(t, page), "6 requests") })
	}
}

func TestStatusPage(t *testing.T) {
	tab := openBrowser(t)
	page, send := serveStatus(t, "enforce")
	check(t, chromedp.Do(tab, chromedp.Navigate(page)))
	wantWords(tab, t, "No request with tools yet")
	send()
	check(t, chromedp.Do(tab, chromedp.Navigate(page)))

	t.Run("draws the saving", func(t *testing.T) {
		wantWords(tab, t, "Net saving, estimated")
		if !evaluate[bool](tab, t, `[...document.querySelectorAll("svg rect.gain")].some(bar => bar.getBoundingClientRect().height > 50)`) {
			t.Error("no bar shows")
		}
	})
	t.Run("keeps a name as text", func(t *testing.T) {
		wantWords(tab, t, hostile)
		if got := evaluate[string](tab, t, `document.title + " " + document.querySelectorAll("img, script").length`); got != "toolsift status 0" {
			t.Errorf("title and planted elements: %s", got)
		}
	})
	t.Run("would run no script", func(t *testing.T) {
		const plant = `document.head.append(Object.assign(document.createElement("script"), {text: "window.ran = true"})), window.ran === true`
		if evaluate[bool](tab, t, plant) {
			t.Error("the policy let a script run")
		}
	})
	t.Run("sorts", func(t *testing.T) {
		for _, step := range []struct {
			column, order string
			want          []string
		}{
			{"Called", "ascending", []string{"weather", hostile, "air"}},
			{"Called", "descending", []string{"air", hostile, "weather"}},
			{"Tool", "ascending", []string{hostile, "air", "weather"}},
			{"Tool", "descending", []string{"weather", "air", hostile}},
		} {
			_, err := chromedp.RunResponse(tab, chromedp.Click(chromedp.CSS(fmt.Sprintf(`th a[href*="sort=%s"]`, strings.ToLower(step.column)))))
			check(t, err)
			names := evaluate[[]string](tab, t, `[...document.querySelectorAll("#tools tbody th")].map(cell => cell.textContent)`)
			names = slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, "ledger_") })
			sorted := evaluate[string](tab, t, `[...document.querySelectorAll("[aria-sort]")].map(th => th.textContent + " " + th.ariaSort).join()`)
			if !slices.Equal(names, step.want) || sorted != step.column+" "+step.order {
				t.Errorf("%s %s: got %q, marked as %q", step.column, step.order, names, sorted)
			}
		}
	})
	t.Run("is light or dark", func(t *testing.T) {
		var backgrounds []string
		for _, scheme := range []string{"light", "dark"} {
			_, err := chromedp.Call(tab, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
			})
			check(t, err)
			backgrounds = append(backgrounds, evaluate[string](tab, t, `getComputedStyle(document.body).backgroundColor`))
		}
		if backgrounds[0] == backgrounds[1] {
			t.Errorf("both are %s: does the policy refuse the style?", backgrounds[0])
		}
	})
	t.Run("fits a phone", func(t *testing.T) {
		check(t, chromedp.Do(tab, chromedp.EmulateViewport(375, 700)))
		if width := evaluate[int](tab, t, `document.documentElement.scrollWidth`); width > 375 {
			t.Errorf("it is %d pixels wide", width)
		}
	})
	t.Run("links to a request, whose page fits too", func(t *testing.T) {
		_, err := chromedp.RunResponse(tab, chromedp.Click(chromedp.CSS(`#recent section:last-child li:first-child a`)))
		check(t, err)
		wantWords(tab, t, "Sent in the first round")
		if width := evaluate[int](tab, t, `document.documentElement.scrollWidth`); width > 375 {
			t.Errorf("it is %d pixels wide", width)
		}
	})
	t.Run("in shadow mode", func(t *testing.T) {
		page, send := serveStatus(t, "shadow")
		send()
		check(t, chromedp.Do(tab, chromedp.Navigate(page)))
		wantWords(tab, t, "Would save, estimated")
	})
}
