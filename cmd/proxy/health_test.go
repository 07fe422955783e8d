package main

import (
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// adminAnswering starts an admin listener whose /readyz has a status.
func adminAnswering(t *testing.T, status int) *httptest.Server {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	return server
}

func TestHealthFindsTheAdminListenerAsServeDoes(t *testing.T) {
	_, port, _ := net.SplitHostPort(adminAnswering(t, http.StatusOK).Listener.Addr().String())
	for _, host := range []string{"127.0.0.1", "", "0.0.0.0", "::"} {
		t.Setenv("TOOLSIFT_ADMIN_LISTEN", net.JoinHostPort(host, port))
		if out, err := outputOf(newHealthCommand()); err != nil || out != "ready\n" {
			t.Errorf("host %q: got %q, %v", host, out, err)
		}
	}
}

func TestHealthWithAnAddressReadsNoConfig(t *testing.T) {
	t.Setenv("TOOLSIFT_CONFIG", "no-such-file.yaml")
	if _, err := outputOf(newHealthCommand(), "--admin-listen", adminAnswering(t, http.StatusOK).Listener.Addr().String()); err != nil {
		t.Error(err)
	}
}

func TestHealthFailsWithTheCause(t *testing.T) {
	draining := adminAnswering(t, http.StatusServiceUnavailable)
	address := draining.Listener.Addr().String()
	if _, err := outputOf(newHealthCommand(), "--admin-listen", address); err == nil || !strings.Contains(err.Error(), "status 503") {
		t.Errorf("draining: got %v", err)
	}
	draining.Close()
	if _, err := outputOf(newHealthCommand(), "--admin-listen", address); err == nil || !strings.Contains(err.Error(), address) {
		t.Errorf("stopped: got %v", err)
	}
}
