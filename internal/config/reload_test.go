package config

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"toolsift/internal/text/watch"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// follow watches a source, and returns a function that waits for the next reload. That
// gives up before a poll, so only an event can satisfy it.
func follow(t *testing.T, source Source) func() Reload {
	t.Helper()
	r, err := source.Open()
	must(t, err)
	reloads := make(chan Reload, 16)
	ctx, cancel := context.WithCancel(t.Context())
	var watching sync.WaitGroup
	watching.Go(func() { r.Watch(ctx, slog.New(slog.DiscardHandler), func(reload Reload) { reloads <- reload }) })
	t.Cleanup(func() { cancel(); watching.Wait() })
	return func() (reload Reload) {
		t.Helper()
		select {
		case reload = <-reloads:
		case <-time.After(watch.PollInterval - time.Second):
			t.Fatal("there was no reload")
		}
		return reload
	}
}

func replace(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.WriteFile(path+".new", []byte(text), 0o600))
	must(t, os.Rename(path+".new", path))
}

const confirming = "tools:\n- match: pay\n  risk: confirm_required\n"

func TestEveryWayOfReplacingTheFileReloads(t *testing.T) {
	swap := func(link string) func(t *testing.T, dir, text string) {
		return func(t *testing.T, dir, text string) {
			if runtime.GOOS == "windows" {
				t.Skip("links need a privilege on Windows")
			}
			old, _ := os.Readlink(filepath.Join(dir, link))
			folder, err := os.MkdirTemp(dir, "..version")
			must(t, err)
			must(t, os.WriteFile(filepath.Join(folder, "c.yaml"), []byte(text), 0o600))
			must(t, os.Symlink(folder, filepath.Join(dir, "..tmp")))
			must(t, os.Rename(filepath.Join(dir, "..tmp"), filepath.Join(dir, link)))
			if old == "" {
				must(t, os.Symlink(filepath.Join(link, "c.yaml"), filepath.Join(dir, "c.yaml")))
			} else {
				must(t, os.RemoveAll(old))
			}
		}
	}
	for name, way := range map[string]struct {
		path    string
		publish func(t *testing.T, dir, text string)
	}{
		"rename":    {"c.yaml", func(t *testing.T, dir, text string) { replace(t, filepath.Join(dir, "c.yaml"), text) }},
		"ConfigMap": {"c.yaml", swap("..data")},
		"checkout":  {"current/c.yaml", swap("current")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			way.publish(t, dir, "version: 1\n")
			next := follow(t, Source{Path: filepath.Join(dir, way.path), Getenv: func(string) string { return "" }})
			// Such a file is known to be whole, so it may also drop a restriction from its end.
			for i, rules := range []string{confirming, "", confirming, ""} {
				way.publish(t, dir, "version: 1\n"+rules)
				if got := next(); got.Err != nil || len(got.Settings.Tools) != (i+1)%2 {
					t.Fatalf("version %d: %v, with the rules %v", i, got.Err, got.Settings.Tools)
				}
			}
		})
	}
}

func TestABadFileKeepsTheLastGoodSettings(t *testing.T) {
	t.Parallel()
	path := write(t, "version: 1\n"+confirming)
	next := follow(t, Source{Path: path, Getenv: func(string) string { return "" }})
	expect := func(want string) {
		t.Helper()
		// On a busy machine, the empty file that a write begins with may be seen too.
		for got := next(); got.Err == nil || !strings.Contains(got.Err.Error(), want); got = next() {
			if got.Err == nil {
				t.Fatalf("the file was taken; want an error with %q", want)
			}
		}
	}
	for text, want := range map[string]string{"tools: [": "c.yaml: yaml:", "": "no settings", "toolz: []\n": "did you mean", "version: 1\ntools:\n- match: pay\n": "half written"} {
		must(t, os.WriteFile(path, []byte(text), 0o600))
		expect(want)
	}
	must(t, os.Remove(path))
	expect("open ")
	replace(t, path, "log_level: warn\n"+confirming)
	if got := next(); got.Err != nil || got.Settings.LogLevel != "warn" {
		t.Errorf("after the repair: %v, with the level %s", got.Err, got.Settings.LogLevel)
	}
}

func TestOverridesAndSettingsThatNeedARestartStay(t *testing.T) {
	t.Parallel()
	path := write(t, "listen: :1\n")
	next := follow(t, Source{
		Path: path, Flags: values{"state": "memory"},
		Getenv: func(name string) string { return values{"TOOLSIFT_ROUTING_TOP_K": "3"}[name] },
		Finish: func(c *Config) error { _, err := c.AddUpstream("http://flag"); return err },
	})
	replace(t, path, "listen: :2\nstate: s\nupstream: http://file\nupstreams: {}\ntrace: {text: true}\nrouting: {top_k: 9, guidance: true}\n")
	got := next()
	if c := got.Settings; c.Listen != ":1" || c.State != "memory" || c.Upstream != "http://flag" || c.Trace.Text || c.Routing.TopK != 3 || !c.Routing.Guidance {
		t.Errorf("got %+v", c)
	}
	if !slices.Equal(got.NeedRestart, []string{"listen", "trace.text"}) {
		t.Errorf("%q need a restart", got.NeedRestart)
	}
	replace(t, path, "listen: :1\nlimits: {body_bytes: 512MiB, in_flight_bytes: 1GiB}\n")
	if got := next(); got.Err == nil || got.Settings.Limits != Default().Limits {
		t.Errorf("a body may be larger than all bodies together: %+v", got.Settings.Limits)
	}
	replace(t, path, "listen: :1\n")
	if got := next(); got.Err != nil || got.NeedRestart != nil {
		t.Errorf("back at the start: %v, and %q need a restart", got.Err, got.NeedRestart)
	}
}
