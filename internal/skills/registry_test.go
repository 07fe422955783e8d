package skills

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

	"toolsift/internal/profile"
	"toolsift/internal/text/watch"
	"toolsift/routing"
)

type files map[string]string

func (fs files) write(t *testing.T, dir string) string {
	t.Helper()
	for name, text := range fs {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(text), 0o644))
	}
	return dir
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func front(keys ...string) string { return "---\n" + strings.Join(keys, "\n") + "\n---\nText.\n" }

var quiet = slog.New(slog.DiscardHandler)

func open(t *testing.T, dir string) *profile.Set {
	t.Helper()
	r, err := Open(dir, nil, quiet)
	must(t, err)
	return r.Profiles()
}

func TestOpenFindsEverySkill(t *testing.T) {
	set := open(t, files{
		"a/skill.MD":          "\ufeff" + front("risk: write"),
		"a/Schema.json":       "\ufeff" + `{"required": ["x"]}` + "\r\n",
		"a/refs/schema.json":  "another format's file",
		"github/b/SKILL.md":   front("namespace: github", "risk: write"),
		"gitlab/b/SKILL.md":   front("namespace: gitlab"),
		".git/stale/SKILL.md": front("name: a"),
		"README.md":           "Our skills.",
	}.write(t, t.TempDir()))
	if a := set.For("", "a"); a.Risk != profile.Write || a.Schema != `{"required": ["x"]}` || set.For("github", "b").Risk != profile.Write {
		t.Errorf("got %+v and %+v", a, set.For("github", "b"))
	}
}

func TestWithoutAFolderTheRulesStillHold(t *testing.T) {
	r, err := Open("", []profile.Rule{{Match: "*", Traits: profile.Traits{Risk: profile.Write}}}, quiet)
	must(t, err)
	r.Watch(t.Context(), nil)
	if r.Profiles().For("", "a").Risk != profile.Write {
		t.Error("the rule is lost")
	}
}

func TestStartUpErrorsNameTheFiles(t *testing.T) {
	for want, fs := range map[string]files{
		"a/SKILL.md and b/SKILL.md: both are":        {"a/SKILL.md": front(), "b/SKILL.md": front("name: A")},
		"a/SKILL.md and b/SKILL.md: two versions":    {"a/SKILL.md": front("version: 1"), "b/SKILL.md": front("name: a", "version: 2")},
		"b/SKILL.md -> c/SKILL.md -> b/SKILL.md":     {"a/SKILL.md": front("requires: b"), "b/SKILL.md": front("requires: c"), "c/SKILL.md": front("steps: b@1")},
		"a: has SKILL.md.txt but no SKILL.md":        {"a/SKILL.md.txt": front()},
		"a: has schema.json but no SKILL.md":         {"a/schema.json": "{}"},
		"a/schema.json: not a JSON object":           {"a/SKILL.md": front(), "a/schema.json": ""},
		"a/schema.json: ":                            {"a/SKILL.md": front(), "a/schema.json": `{"$ref": "#/nowhere"}`},
		`a/schema.json: at #: "amount" is not`:       {"a/SKILL.md": front(), "a/schema.json": `{"amount": {"maximum": 5000}}`},
		`a/schema.json: at #: "title" is not`:        {"a/SKILL.md": front(), "a/schema.json": `{"title": {"maxLength": 50}}`},
		`at #/properties/amount: "max" is not`:       {"a/SKILL.md": front(), "a/schema.json": `{"properties": {"amount": {"max": 5000}}}`},
		`at #/anyOf/0: "require" is not`:             {"a/SKILL.md": front(), "a/schema.json": `{"anyOf": [{"require": ["a"]}]}`},
		`"maximum" does not apply`:                   {"a/SKILL.md": front(), "a/schema.json": `{"maximum": 5000}`},
		"a/SKILL.md: larger than the limit":          {"a/SKILL.md": strings.Repeat("x", maxFileBytes+1)},
		"a/SKILL.md: the file is empty\nb/SKILL.md:": {"a/SKILL.md": "", "b/SKILL.md": front("risk: x")},
	} {
		dir := fs.write(t, t.TempDir())
		_, err := Open(dir, nil, quiet)
		if err == nil || !strings.Contains(filepath.ToSlash(strings.ReplaceAll(err.Error(), dir+string(filepath.Separator), "")), want) {
			t.Errorf("got  %v\nwant %s", err, want)
		}
	}
	if _, err := Open(filepath.Join(t.TempDir(), "absent"), nil, quiet); err == nil {
		t.Error("a missing folder was accepted")
	}
}

func TestCompositesSpellOutStepsAndHonourPins(t *testing.T) {
	workflows := open(t, files{
		"a/SKILL.md":     front("version: v2.1", "namespace: x"),
		"inner/SKILL.md": front("steps: [a@2, b]"),
		"outer/SKILL.md": front("steps: [c, inner]"),
		"stale/SKILL.md": front("steps: [a@2.10]"),
	}.write(t, t.TempDir())).Apply([]routing.Tool{{Name: "x__a"}, {Name: "b"}, {Name: "c"}})
	if len(workflows) != 2 || !slices.Equal(workflows[1].Steps, []string{"c", "x__a", "b"}) {
		t.Errorf("got %+v", workflows)
	}
}

// lines is a log that a test can wait on.
type lines chan string

func (l lines) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

// await gives up well before a poll, so only an event can satisfy it.
func (l lines) await(t *testing.T, text string) {
	t.Helper()
	for deadline := time.After(watch.PollInterval / 2); ; {
		select {
		case line := <-l:
			if strings.Contains(line, text) {
				return
			}
		case <-deadline:
			t.Fatalf("the log never said %q", text)
		}
	}
}

func watched(t *testing.T, dir string) (*Registry, lines) {
	t.Helper()
	log := make(lines, 100)
	r, err := Open(dir, nil, slog.New(slog.NewTextHandler(log, nil)))
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	var watching sync.WaitGroup
	watching.Go(func() { r.Watch(ctx, func(error) {}) })
	t.Cleanup(func() { cancel(); watching.Wait() })
	return r, log
}

func TestEditsReloadAndABadOneKeepsTheLastGoodVersion(t *testing.T) {
	t.Parallel()
	dir := files{"a/SKILL.md": front()}.write(t, t.TempDir())
	r, log := watched(t, dir)
	first := r.Profiles()

	files{"new/b/SKILL.md": front()}.write(t, dir)
	log.await(t, "version=2 skills=2")
	files{"new/b/SKILL.md": front("risk: write")}.write(t, dir)
	log.await(t, "version=3")
	files{"new/b/SKILL.md": front("risks: write")}.write(t, dir)
	log.await(t, "did you mean")
	if now := r.Profiles(); now.For("", "b").Risk != profile.Write || first.For("", "b").Risk != profile.Undeclared {
		t.Errorf("the last good version has %+v", now.For("", "b"))
	}
	must(t, os.RemoveAll(filepath.Join(dir, "new")))
	log.await(t, "version=4 skills=1")
}

func TestASwappedLinkReloads(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("links need a privilege on Windows")
	}
	for name, tc := range map[string]struct{ link, root string }{"ConfigMap": {"..data", "."}, "checkout": {"current", "current"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			publish := func(version, risk string) {
				files{version + "/a/SKILL.md": front("risk: " + risk)}.write(t, dir)
				must(t, os.Symlink(version, filepath.Join(dir, "..tmp")))
				must(t, os.Rename(filepath.Join(dir, "..tmp"), filepath.Join(dir, tc.link)))
			}
			publish("..1", "read_only")
			must(t, os.Symlink(filepath.Join(tc.link, "a"), filepath.Join(dir, "a")))
			r, log := watched(t, filepath.Join(dir, tc.root))
			publish("..2", "write")
			must(t, os.RemoveAll(filepath.Join(dir, "..1")))
			log.await(t, "version=2")
			publish("..3", "confirm_required")
			log.await(t, "version=3")
			if got := r.Profiles().For("", "a").Risk; got != profile.ConfirmRequired {
				t.Errorf("got %s", got)
			}
		})
	}
}

func TestAnEmptyFolderLiftsNoRestriction(t *testing.T) {
	dir := files{"a/SKILL.md": front("risk: confirm_required")}.write(t, t.TempDir())
	r, err := Open(dir, nil, quiet)
	must(t, err)
	must(t, os.RemoveAll(filepath.Join(dir, "a")))
	if r.load(scan(dir)) == nil || r.Profiles().For("", "a").Risk != profile.ConfirmRequired {
		t.Error("the restriction is gone")
	}
}
