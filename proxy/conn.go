package proxy

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
)

// listener hands out clientConns, and knows which are open.
type listener struct {
	net.Listener
	writeTimeout time.Duration
	open         sync.Map // Its keys are of type *clientConn.
}

func newListener(l net.Listener, writeTimeout time.Duration) *listener {
	return &listener{Listener: l, writeTimeout: writeTimeout}
}

func (l *listener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &clientConn{Conn: conn, listener: l}
	l.open.Store(c, nil)
	return c, nil
}

// closeWithin closes the connections that are still open after a delay.
func (l *listener) closeWithin(delay time.Duration) {
	time.AfterFunc(delay, func() {
		for c := range l.open.Range {
			_ = c.(*clientConn).Conn.Close()
		}
	})
}

// clientConn is a client's connection. fasthttp does not read from one while a
// request is served, and so never learns that the client has left.
type clientConn struct {
	net.Conn
	listener *listener
	// early holds bytes of the next request, which were read while watching.
	early []byte
	// unread is set if the client may still be sending a body that nobody wants.
	unread atomic.Bool
	// hijacked is set once the connection has become a tunnel.
	hijacked atomic.Bool
	// endWatch ends the watch for the client's leaving. It is nil while there is none.
	endWatch func()
	// pending is the work that afterResponse has put off.
	pending func()
}

// afterResponse runs work that the client need not wait for, on the connection's
// goroutine, once the reply has been sent.
func (c *clientConn) afterResponse(work func()) {
	if c.hijacked.Load() {
		work() // fasthttp reports nothing more of this connection.
		return
	}
	c.pending = work
}

// connChanged is fasthttp's ConnState hook.
func connChanged(conn net.Conn, state fasthttp.ConnState) {
	c, ok := conn.(*clientConn)
	if !ok || state == fasthttp.StateActive || c.hijacked.Load() {
		return
	}
	c.stopWatching()
	if work := c.pending; work != nil {
		c.pending = nil
		work()
	}
}

func (c *clientConn) Read(p []byte) (int, error) {
	if len(c.early) > 0 && len(p) > 0 {
		n := copy(p, c.early)
		c.early = c.early[n:]
		return n, nil
	}
	return c.Conn.Read(p)
}

// Write gives up on a client that has stopped reading.
func (c *clientConn) Write(p []byte) (int, error) {
	_ = c.SetWriteDeadline(time.Now().Add(c.listener.writeTimeout)) // It fails only if Write will.
	return c.Conn.Write(p)
}

// Close first lets a client that is still sending finish, for a while. Closing
// on unread bytes resets the connection, and the client would lose the reply
// that says why it was refused.
func (c *clientConn) Close() error {
	defer c.listener.open.Delete(c)
	if tcp, ok := c.Conn.(*net.TCPConn); ok && c.unread.Load() && tcp.CloseWrite() == nil {
		_ = tcp.SetReadDeadline(time.Now().Add(10 * time.Second))
		_, _ = io.Copy(io.Discard, tcp)
	}
	return c.Conn.Close()
}

// watchDelay spares the requests that are answered at once a goroutine.
const watchDelay = 2 * time.Millisecond

// watch calls left if the client hangs up. Nothing else may read from c until the
// reply has been sent, or stopWatching has returned.
func (c *clientConn) watch(left func()) {
	_ = c.SetReadDeadline(time.Time{})
	done := make(chan struct{})
	timer := time.AfterFunc(watchDelay, func() {
		defer close(done)
		next := make([]byte, 1)
		n, err := c.Conn.Read(next)
		c.early = append(c.early, next[:n]...)
		if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			left()
		}
	})
	c.endWatch = func() {
		if !timer.Stop() {
			c.interruptRead()
			<-done
			_ = c.SetReadDeadline(time.Time{})
		}
	}
}

func (c *clientConn) stopWatching() {
	if c.endWatch != nil {
		c.endWatch()
		c.endWatch = nil
	}
}

func (c *clientConn) interruptRead() { _ = c.SetReadDeadline(time.Unix(1, 0)) }
