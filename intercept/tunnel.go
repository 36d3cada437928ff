package intercept

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"
)

// connListener is a net.Listener for connections that were accepted elsewhere.
type connListener struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func (l *connListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *connListener) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}

func (*connListener) Addr() net.Addr { return &net.TCPAddr{} }

// hijacker registers a hijacked connection, which the server no longer knows of.
type hijacker struct {
	http.ResponseWriter
	open *tunnels
}

func (h hijacker) Unwrap() http.ResponseWriter { return h.ResponseWriter }

func (h hijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(h.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	// The client may have sent more in the same write as its request.
	early, _ := buffers.Peek(buffers.Reader.Buffered())
	t := &tunnel{Conn: conn, open: h.open, reader: bufio.NewReader(io.MultiReader(bytes.NewReader(bytes.Clone(early)), conn))}
	h.open.add(t)
	return t, bufio.NewReadWriter(t.reader, buffers.Writer), nil
}

// A tunnel is the client's side of a CONNECT or a WebSocket.
type tunnel struct {
	net.Conn
	reader *bufio.Reader
	origin *url.URL
	open   *tunnels
}

func (t *tunnel) Read(p []byte) (int, error) { return t.reader.Read(p) }

func (t *tunnel) Close() error {
	t.open.remove(t)
	return t.Conn.Close()
}

// CloseWrite and CloseRead let goproxy pass on the end of one direction alone.
func (t *tunnel) CloseWrite() error {
	if conn, ok := t.Conn.(interface{ CloseWrite() error }); ok {
		return conn.CloseWrite()
	}
	return errors.ErrUnsupported
}

func (*tunnel) CloseRead() error { return nil }

// tunnels is the set of connections that Shutdown must close itself.
type tunnels struct {
	mu     sync.Mutex
	open   map[*tunnel]bool
	closed bool
}

func (s *tunnels) add(t *tunnel) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		_ = t.Conn.Close()
	}
	s.open[t] = true
}

func (s *tunnels) remove(t *tunnel) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.open, t)
}

func (s *tunnels) closeAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	for t := range s.open {
		_ = t.Conn.Close()
	}
}
