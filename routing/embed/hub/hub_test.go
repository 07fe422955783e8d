package hub

import (
	"crypto/sha256"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// The embed package tests whole models against a fake hub.

func fetchFrom(t *testing.T, stall time.Duration, handler http.HandlerFunc) error {
	server := httptest.NewServer(handler)
	defer server.Close()
	r := &Repo{name: "acme/tiny", dir: t.TempDir(), endpoint: server.URL, token: "expired", stall: stall, log: slog.Default()}
	_, err := r.Fetch(t.Context(), "file")
	return err
}

func TestASilentHubTimesOut(t *testing.T) {
	for _, method := range []string{http.MethodHead, http.MethodGet} {
		err := fetchFrom(t, 50*time.Millisecond, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("X-Repo-Commit", strings.Repeat("a", 40))
			w.Header().Set("ETag", strings.Repeat("a", 64))
			if r.Method == http.MethodGet {
				fmt.Fprint(w, "a start")
				w.(http.Flusher).Flush()
			}
			if r.Method == method {
				<-r.Context().Done()
			}
		})
		if err == nil || !strings.Contains(err.Error(), "sent nothing") {
			t.Errorf("silence on %s gave error %v", method, err)
		}
	}
}

func TestHeadersCannotNameAPath(t *testing.T) {
	for _, name := range []string{"X-Repo-Commit", "ETag"} {
		err := fetchFrom(t, time.Minute, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Repo-Commit", strings.Repeat("a", 40))
			w.Header().Set("ETag", fmt.Sprintf("%x", sha256.Sum256(nil)))
			w.Header().Set(name, "../"+w.Header().Get(name))
		})
		if err == nil || !strings.Contains(err.Error(), "no commit or no digest") {
			t.Errorf("a bad %s gave error %v", name, err)
		}
	}
}

func TestFilesAreCheckedWithoutLinks(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	for name, content := range map[string]string{"": "content", digestSuffix: fmt.Sprintf("%x", sha256.Sum256([]byte("content")))} {
		if err := WriteFile(path+name, strings.NewReader(content)); err != nil {
			t.Fatal(err)
		}
	}
	if err := verify(path); err != nil {
		t.Error(err)
	}
	if err := os.Truncate(path, 3); err != nil || verify(path) == nil {
		t.Errorf("a damaged file passed (error %v)", err)
	}
}

func TestOnlyAbandonedTempFilesAreRemoved(t *testing.T) {
	dir := t.TempDir()
	old := time.Now().Add(-2 * abandonedAfter)
	abandoned, live, blob := tempName(dir), tempName(dir), filepath.Join(dir, "blob")
	for path, modified := range map[string]time.Time{abandoned: old, live: time.Now(), blob: old} {
		if os.WriteFile(path, nil, 0o644) != nil || os.Chtimes(path, modified, modified) != nil {
			t.Fatal("cannot write", path)
		}
	}
	removeAbandoned(dir)
	for _, path := range []string{abandoned, live, blob} {
		if _, err := os.Stat(path); (err != nil) != (path == abandoned) {
			t.Errorf("%s: got error %v", path, err)
		}
	}
}

func TestAnExpiredLoginStillGetsAPublicModel(t *testing.T) {
	err := fetchFrom(t, time.Minute, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		w.Header().Set("X-Repo-Commit", strings.Repeat("a", 40))
		w.Header().Set("ETag", fmt.Sprintf("%x", sha256.Sum256(nil)))
	})
	if err != nil {
		t.Error(err)
	}
}
