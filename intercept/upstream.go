package intercept

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/modelhook/modelhook/internal/chain"
)

var errSilent = errors.New("it sent nothing for too long (see --idle-timeout)")

// forward sends the call upstream, as the bytes that came in unless a hook changed them.
func (c *call) forward(ctx context.Context) (*http.Response, error) {
	target, err := c.proxy.upstreams.target(c.route, c.r, c.req.Endpoint.Model)
	if err != nil {
		return nil, chain.Refusal(err.Error())
	}
	ctx, cancel := context.WithCancelCause(ctx)
	out := (&http.Request{Method: c.r.Method, Header: endToEnd(c.r.Header)}).WithContext(ctx)
	aim(out, target)
	pieces := []string{c.body}
	if c.req.Root.Edited() {
		pieces = c.req.Root.Pieces()
		out.Header.Del("Content-Encoding")
	}
	for _, piece := range pieces {
		out.ContentLength += int64(len(piece))
	}
	out.GetBody = func() (io.ReadCloser, error) { return &pieceReader{rest: pieces}, nil }
	out.Body, _ = out.GetBody()

	idle := c.proxy.opts.IdleTimeout
	timer := time.AfterFunc(idle, func() { cancel(errSilent) })
	resp, err := c.proxy.transport.RoundTrip(out)
	timer.Stop()
	if err != nil {
		defer cancel(nil)
		return nil, upstreamFailure(target.Host, errors.Join(context.Cause(ctx), err))
	}
	resp.Body = &watchedBody{resp.Body, ctx, cancel, timer, idle}
	return resp, nil
}

// pieceReader reads strings one after another, which saves joining them.
type pieceReader struct {
	current string
	rest    []string
}

func (r *pieceReader) Read(p []byte) (n int, _ error) {
	for n < len(p) {
		if r.current == "" {
			if len(r.rest) == 0 {
				return n, io.EOF
			}
			r.current, r.rest = r.rest[0], r.rest[1:]
		}
		copied := copy(p[n:], r.current)
		r.current, n = r.current[copied:], n+copied
	}
	return n, nil
}

func (*pieceReader) Close() error { return nil }

// aim points a request at its upstream and takes out what was meant for the proxy.
func aim(out *http.Request, target *url.URL) {
	out.URL, out.Host = target, ""
	for name := range out.Header {
		if strings.HasPrefix(name, "X-Modelhook-") {
			delete(out.Header, name)
		}
	}
	if _, ok := out.Header["User-Agent"]; !ok {
		out.Header.Set("User-Agent", "") // or Go would add its own
	}
	if password, _ := target.User.Password(); target.User != nil && out.Header.Get("Authorization") == "" {
		out.SetBasicAuth(target.User.Username(), password)
	}
}

// endToEnd returns the headers that are not about one connection.
func endToEnd(h http.Header) http.Header {
	h = h.Clone()
	for _, listed := range h["Connection"] {
		for name := range strings.SplitSeq(listed, ",") {
			h.Del(strings.TrimSpace(name))
		}
	}
	for _, name := range [...]string{"Connection", "Keep-Alive", "Proxy-Connection", "Proxy-Authorization", "Proxy-Authenticate",
		"Te", "Trailer", "Transfer-Encoding", "Upgrade", "Expect"} {
		delete(h, name)
	}
	return h
}

func upstreamFailure(host string, err error) *failure {
	if errors.Is(err, errSilent) {
		return &failure{status: http.StatusGatewayTimeout, message: fmt.Sprintf("the upstream %s failed: %v", host, errSilent)}
	}
	if errors.Is(err, errLoop) {
		return &failure{status: http.StatusLoopDetected, message: fmt.Sprintf("cannot reach %s: %v", host, errLoop), final: true}
	}
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		err = fmt.Errorf("%w; if its CA is a private one, pass it with --upstream-ca", err)
	}
	return &failure{status: http.StatusBadGateway, message: fmt.Sprintf("the upstream %s failed: %v", host, err)}
}

// watchedBody ends the upstream call when one read waits too long.
type watchedBody struct {
	io.ReadCloser
	ctx    context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer
	idle   time.Duration
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.idle)
	n, err := b.ReadCloser.Read(p)
	b.timer.Stop()
	if err != nil && b.ctx.Err() != nil {
		err = context.Cause(b.ctx)
	}
	return n, err
}

func (b *watchedBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}
