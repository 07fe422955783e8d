package trace

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"toolsift/routing"
)

var (
	quiet   = slog.New(slog.DiscardHandler)
	catalog = &Catalog{"c1", []routing.Tool{{Name: "weather", Description: "secret description", Schema: `{"secret":1}`}}}
	sample  = Record{
		Time: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), ID: "r1", Catalog: catalog,
		Candidates: []Candidate{{Name: "weather", Keywords: Standing{1.5, 1}}},
		Sent:       []string{"weather"}, Called: []Call{{Name: "weather", Sent: true}},
		Searches: []Search{{Query: "secret query"}}, Messages: []Message{{"user", "secret 北京"}}, Cost: 10,
	}
)

func record(t *testing.T, path string, text bool, maxBytes int64, records ...Record) {
	t.Helper()
	w, err := Open(path, text, maxBytes, quiet)
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range records {
		w.Write(r)
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
}

func readAll(t *testing.T, path string) (records []Record, skipped int) {
	t.Helper()
	skipped, err := Read(path, func(r Record) { records = append(records, r) })
	if err != nil {
		t.Fatal(err)
	}
	return records, skipped
}

func tempPath(t *testing.T) string { return filepath.Join(t.TempDir(), "trace.jsonl") }

func TestRecordsComeBackAndShareOneCatalogLine(t *testing.T) {
	path := tempPath(t)
	record(t, path, true, 1<<20, sample, sample)
	if got, _ := readAll(t, path); !reflect.DeepEqual(got, []Record{sample, sample}) {
		t.Errorf("got %+v", got)
	}
	if content, _ := os.ReadFile(path); bytes.Count(content, []byte("\n")) != 3 {
		t.Errorf("got %s", content)
	}
	if info, _ := os.Stat(path); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("mode %v", info.Mode())
	}
}

func TestTextIsKeptOnlyOnRequest(t *testing.T) {
	path := tempPath(t)
	record(t, path, false, 1<<20, sample)
	if content, _ := os.ReadFile(path); bytes.Contains(content, []byte("secret")) || !bytes.Contains(content, []byte("weather")) {
		t.Errorf("got %s", content)
	}
}

func TestTextIsBounded(t *testing.T) {
	path, r := tempPath(t), Record{}
	for range 20 {
		r.Messages = append(r.Messages, Message{"user", "head" + strings.Repeat("北", 9000) + "tail"}, Message{"tool", "result"})
	}
	record(t, path, true, 1<<20, r)
	got, _ := readAll(t, path)
	messages := got[0].Messages
	last := messages[len(messages)-1].Content
	if len(messages) != maxMessages || len(last) > maxTextBytes+10 || !strings.HasPrefix(last, "head") || !strings.HasSuffix(last, "tail") {
		t.Errorf("got %d messages, the last of %d bytes", len(messages), len(last))
	}
}

func TestRotationKeepsTheLimitAndEachFileWhole(t *testing.T) {
	const limit = 8 << 10
	path := tempPath(t)
	records := make([]Record, 200)
	for i := range records {
		records[i] = sample
		records[i].ID = fmt.Sprint(i)
	}
	record(t, path, true, limit, records...)
	var size int64
	var kept []Record
	for _, name := range []string{Rotated(path), path} {
		info, err := os.Stat(name)
		if err != nil {
			t.Fatal(err)
		}
		got, _ := readAll(t, name)
		size, kept = size+info.Size(), append(kept, got...)
	}
	if size > limit || len(kept) < 5 || !reflect.DeepEqual(kept, records[len(records)-len(kept):]) {
		t.Errorf("%d bytes hold %+v", size, kept)
	}
}

func TestATornLineCostsOnlyItself(t *testing.T) {
	path := tempPath(t)
	record(t, path, false, 1<<20, sample, sample)
	info, _ := os.Stat(path)
	if err := os.Truncate(path, info.Size()-20); err != nil {
		t.Fatal(err)
	}
	record(t, path, false, 1<<20, sample)
	if got, skipped := readAll(t, path); len(got) != 2 || skipped != 1 {
		t.Errorf("got %d records and skipped %d", len(got), skipped)
	}
}

func TestAFailingDiskDropsRecordsAndWarnsOnce(t *testing.T) {
	var log bytes.Buffer
	path := tempPath(t)
	w, err := Open(path, false, 2<<10, slog.New(slog.NewTextHandler(&log, nil)))
	if err != nil {
		t.Fatal(err)
	}
	if err := os.MkdirAll(filepath.Join(Rotated(path), "in the way"), 0o700); err != nil {
		t.Fatal(err)
	}
	var writers sync.WaitGroup
	for range 50 {
		writers.Go(func() { w.Write(sample) })
	}
	writers.Wait()
	if err := w.Close(); err != nil || strings.Count(log.String(), "dropping") != 1 {
		t.Errorf("got %v and the log %q", err, &log)
	}
	w.Write(sample) // a request that outlives the shutdown
}

func TestWritingResumesAfterAFailure(t *testing.T) {
	f := &file{path: tempPath(t), limit: 1 << 20}
	line, _ := encode(line{Version: Version, CatalogID: catalog.ID, Record: &sample})
	if err := f.open(); err != nil {
		t.Fatal(err)
	}
	f.out.Close()
	if f.append(catalog, line) == nil || f.append(catalog, line) != nil || f.close() != nil {
		t.Fatal("want one failure, then success")
	}
	if got, _ := readAll(t, f.path); len(got) != 1 || got[0].Catalog == nil {
		t.Errorf("got %+v", got)
	}
}

func TestAStalledDiskDoesNotBlock(t *testing.T) {
	w := &Writer{logger: quiet, queue: make(chan entry, 2)}
	for range 10 {
		w.Write(sample)
	}
	if len(w.queue) != 2 {
		t.Errorf("%d queued", len(w.queue))
	}
}

func TestNoPathMeansNoTrace(t *testing.T) {
	folder := t.TempDir()
	t.Chdir(folder)
	record(t, "", true, 1<<20, sample)
	if files, err := os.ReadDir(folder); err != nil || len(files) > 0 {
		t.Errorf("the working folder holds %v, %v", files, err)
	}
	if w, _ := Open("", true, 1<<20, quiet); w != nil {
		t.Error("there is a writer")
	}
}

func TestReadRefusesOtherFiles(t *testing.T) {
	for text, want := range map[string]string{`{"v":2}`: "newer toolsift", `{"level":"INFO"}`: "not a toolsift trace", "text": "not a toolsift trace"} {
		if _, err := read(strings.NewReader(text), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(`{"v":1,"catalog":"c","tools":[{"name":"a"}]}` + "\n" + `{"v":1,"catalog":"c","id":"r"}` + "\n{")
	f.Fuzz(func(t *testing.T, text string) {
		records := 0
		skipped, _ := read(strings.NewReader(text), func(Record) { records++ })
		if records+skipped > strings.Count(text, "\n")+1 {
			t.Errorf("%d records and %d skipped", records, skipped)
		}
	})
}
