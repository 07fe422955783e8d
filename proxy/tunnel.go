package proxy

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
)

// tunnel joins the client to an upstream that has switched protocols, until
// either of them closes its connection.
func (r *request) tunnel(reply *http.Response) {
	server := reply.Body.(io.ReadWriteCloser)
	context.AfterFunc(r.ctx, func() {
		_ = server.Close()
		_ = r.conn.Close()
	})
	r.response.hijack(r.ctx, func(client net.Conn) {
		// If the client is gone, the copies below find that out.
		head := bufio.NewWriter(client)
		fmt.Fprintf(head, "HTTP/1.1 %s\r\n", reply.Status)
		_ = reply.Header.Write(head)
		_, _ = head.WriteString("\r\n")
		_ = head.Flush()

		uploaded := make(chan struct{})
		go func() {
			defer close(uploaded)
			_, _ = io.Copy(server, client)
			r.cancel(errClientLeft)
		}()
		_, _ = io.Copy(client, server)
		r.cancel(nil)
		<-uploaded
	})
}
