package proxy_test

import (
	"net/http"
	"testing"
)

func TestOnlyAnUpgradeToWebSocketIsForwarded(t *testing.T) {
	t.Parallel()
	r := start(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		rawJSON(w, r.Header.Get("Connection")+":"+r.Header.Get("Upgrade"))
	}))
	for offer, want := range map[string]string{"TLS/1.2": ":", "h2c": ":", "WebSocket": "Upgrade:WebSocket", "TLS/1.2, websocket": "Upgrade:websocket"} {
		_, reply := rawDial(t, r, "GET /v1/models HTTP/1.1\r\nHost: proxy\r\nConnection: Upgrade\r\nUpgrade: "+offer+"\r\n\r\n")
		if got := rawRead(t, reply).body; got != want {
			t.Errorf("offered %s, the upstream got %q", offer, got)
		}
	}
}
