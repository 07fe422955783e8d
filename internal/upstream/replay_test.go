package upstream

import (
	"bufio"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"toolsift/internal/body"
)

// goAwayOnce ends its first connection with a GOAWAY that disowns the request on it.
type goAwayOnce struct {
	net.Listener
	config func() *tls.Config
	done   atomic.Bool
}

func (l *goAwayOnce) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil || l.done.Swap(true) {
		return conn, err
	}
	go disown(tls.Server(conn, l.config()))
	return l.Accept()
}

// disown speaks just enough HTTP/2 (RFC 9113) to answer the first DATA frame with GOAWAY.
func disown(conn net.Conn) {
	defer conn.Close()
	const prefaceBytes, data, settings, goAway = 24, 0, 4, 7
	frames := bufio.NewReader(conn)
	_, _ = frames.Discard(prefaceBytes)
	_, _ = conn.Write([]byte{0, 0, 0, settings, 0, 0, 0, 0, 0})
	for head := make([]byte, 9); ; {
		if _, err := io.ReadFull(frames, head); err != nil {
			return
		}
		_, _ = frames.Discard(int(binary.BigEndian.Uint32(head) >> 8))
		if head[3] == data {
			break
		}
	}
	_, _ = conn.Write(append([]byte{0, 0, 8, goAway, 0, 0, 0, 0, 0}, make([]byte, 8)...))
	_, _ = io.Copy(io.Discard, frames)
}

// echoAfterGoAway returns an HTTP/2 upstream that disowns one request, and echoes the rest.
func echoAfterGoAway(t *testing.T) *Upstream {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		received, _ := io.ReadAll(r.Body)
		_, _ = w.Write(received)
	}))
	server.Listener = &goAwayOnce{Listener: server.Listener, config: func() *tls.Config { return server.TLS }}
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Cleanup(server.Close)
	u, err := New("", server.URL, time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	u.transport.TLSClientConfig = server.Client().Transport.(*http.Transport).TLSClientConfig
	t.Cleanup(u.Close)
	return u
}

func relay(t *testing.T, u *Upstream, text string) (*http.Response, error) {
	request := &http.Request{Method: http.MethodPost, URL: u.base, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(text)), ContentLength: -1}
	return u.Do(t.Context(), request)
}

func TestARequestThatTheServerNeverBeganIsSentAgain(t *testing.T) {
	post := func(t *testing.T, u *Upstream, text string) (*http.Response, error) {
		return u.Post(t.Context(), u.base, http.Header{}, []string{text})
	}
	for name, send := range map[string]func(*testing.T, *Upstream, string) (*http.Response, error){"in memory": post, "relayed": relay} {
		// The longer body is past HTTP/2's first window, so only a part of it has left.
		for _, text := range []string{"short", strings.Repeat("0123456789", 100_000)} {
			u := echoAfterGoAway(t)
			response, err := send(t, u, text)
			if err != nil {
				t.Fatalf("%s, %d bytes: %v", name, len(text), err)
			}
			echo, err := io.ReadAll(response.Body)
			_ = response.Body.Close()
			if string(echo) != text || err != nil || u.copies.Used() != 0 {
				t.Errorf("%s: %d of %d bytes came back, with %v, and %d are still held", name, len(echo), len(text), err, u.copies.Used())
			}
		}
	}
}

func TestABodyWithNoCopyIsNotSentInPart(t *testing.T) {
	u := echoAfterGoAway(t)
	u.copies = body.NewBudget(4, false)
	response, err := relay(t, u, "longer than four bytes")
	if err == nil {
		_ = response.Body.Close()
	}
	if !errors.Is(err, errNoCopy) {
		t.Errorf("got %v", err)
	}
}
