package llm

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"toolsift/internal/config"
	"toolsift/rewrite"
)

func TestAFailedConnectionNamesItsRemedy(t *testing.T) {
	hangsUp := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		panic(http.ErrAbortHandler)
	}))
	defer hangsUp.Close()
	stopped := httptest.NewServer(nil)
	stopped.Close()

	for baseURL, want := range map[string]string{
		stopped.URL: "that the server is running",
		hangsUp.URL: "the server closed the connection",
		strings.Replace(hangsUp.URL, "http:", "https:", 1): "http:// in place of https://",
	} {
		client, err := New(Target{BaseURL: baseURL, Model: "m", Protocol: "chat"}, config.Default())
		if err != nil {
			t.Fatal(err)
		}
		request, err := client.Request(Prompt{})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := client.Send(t.Context(), request, rewrite.Edit{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", baseURL, err, want)
		}
		client.Close()
	}
}
