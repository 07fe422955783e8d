package proxy

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"

	"toolsift/internal/telemetry"
	"toolsift/rewrite"
)

// passing returns the client's request, with its body still to come.
func (v *visit) passing() *http.Request {
	request := &http.Request{Method: v.report.Method, Header: v.upstreamHeader(), Body: v.body, ContentLength: int64(v.body.length)}
	if v.body.length == 0 {
		request.Body = nil
	}
	if upgrade := v.upgrade(); upgrade != "" {
		request.Header.Set("Connection", "Upgrade")
		request.Header.Set("Upgrade", upgrade)
	}
	return request
}

// upgrade returns the protocol that the client asks to switch to. An offer of
// HTTP/2 concerns only its own connection, and is declined by silence.
func (v *visit) upgrade() string {
	if upgrade := v.header.Get("Upgrade"); !strings.EqualFold(upgrade, "h2c") {
		return upgrade
	}
	return ""
}

// posting returns the client's request with another body.
func (v *visit) posting(body string, header http.Header) *http.Request {
	// With no GetBody, net/http cannot send it a second time.
	return &http.Request{Method: http.MethodPost, Header: header, Body: io.NopCloser(strings.NewReader(body)), ContentLength: int64(len(body))}
}

// call sends a request to where the upstream serves the client's path, unless it has a URL.
func (v *visit) call(request *http.Request) (response *http.Response, err error) {
	if request.URL == nil {
		anthropic := v.header.Get("Anthropic-Version") != "" || v.protocol == rewrite.Messages
		if request.URL, err = v.upstream.url(v.target, anthropic); err != nil {
			return nil, err
		}
	}
	return v.upstream.do(v.ctx, request)
}

// relay passes the upstream's reply on as it comes, unread.
func (v *visit) relay(request *http.Request) {
	response, err := v.call(request) //nolint:bodyclose // by relayed or tunnel
	if err != nil {
		v.refuse(v.explain(err))
		return
	}
	v.report.Outcome = telemetry.Relayed
	if response.StatusCode == http.StatusSwitchingProtocols {
		v.tunnel(response)
		return
	}
	body := &relayed{visit: v, source: response.Body}
	if v.shadow != nil {
		body.tee = v.shadow.expect(response)
	}
	v.stream(response.StatusCode, endToEnd(response.Header), body, int(response.ContentLength))
}

// relayed is a reply's body on its way to the client.
type relayed struct {
	visit  *visit
	source io.ReadCloser
	tee    io.Writer
}

func (r *relayed) Read(p []byte) (int, error) {
	n, err := r.source.Read(p)
	if r.tee != nil {
		_, _ = r.tee.Write(p[:n])
	}
	if err != nil && !errors.Is(err, io.EOF) {
		r.visit.report.Error = logged(r.visit.explain(err))
	}
	return n, err
}

func (r *relayed) Close() error {
	defer r.visit.end()
	return r.source.Close()
}

// tunnel joins the client to an upstream that has switched protocols.
func (v *visit) tunnel(response *http.Response) {
	upstream := response.Body.(io.ReadWriteCloser)
	v.body.finish()
	v.report.Status, v.streaming = response.StatusCode, true
	// Should fasthttp drop the connection and never start the tunnel, the visit still ends.
	abandon := context.AfterFunc(v.ctx, func() { _ = upstream.Close(); v.end() })
	v.http.HijackSetNoResponse(true)
	v.http.Hijack(func(client net.Conn) {
		if !abandon() {
			return
		}
		defer v.end()
		head := bufio.NewWriter(client)
		fmt.Fprintf(head, "HTTP/1.1 %s\r\n", response.Status)
		_ = response.Header.Write(head)
		_, _ = head.WriteString("\r\n")
		_ = head.Flush() // if the client is gone, the copies below say so

		closed := make(chan struct{})
		context.AfterFunc(v.ctx, func() { _, _ = upstream.Close(), v.conn.Close() })
		go func() {
			defer close(closed)
			_, _ = io.Copy(upstream, client)
			v.cancel(errClientLeft)
		}()
		_, _ = io.Copy(client, upstream)
		v.cancel(nil)
		<-closed
	})
}
