package intercept

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"time"

	"github.com/modelhook/modelhook/internal/chain"
	"github.com/modelhook/modelhook/internal/wire/dialects"
)

func newTransport() *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second, KeepAlive: 30 * time.Second}).DialContext,
		TLSHandshakeTimeout: 30 * time.Second,
		IdleConnTimeout:     90 * time.Second,
		MaxIdleConnsPerHost: 128,
		ForceAttemptHTTP2:   true,
		DisableCompression:  true, // the client's own Accept-Encoding goes through
	}
}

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
	body := c.body
	if c.req.Root.Edited() {
		body = c.req.Root.Document()
		out.Header.Del("Content-Encoding")
	}
	out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(body)), nil }
	out.Body, _ = out.GetBody()
	out.ContentLength = int64(len(body))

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

// passThrough relays a request that is not a model call, without reading it.
func (c *call) passThrough() {
	if c.proxy.offline(cmp.Or(c.route.session, c.proxy.opts.Session)) {
		c.answerOffline()
		return
	}
	target, err := c.proxy.upstreams.target(c.route, c.r, c.route.endpoint.Model)
	if err != nil {
		c.writeError(&failure{status: http.StatusNotFound, message: err.Error(), final: true})
		return
	}
	// Otherwise the first write of the reply closes a body that is still being sent on.
	_ = http.NewResponseController(c.w).EnableFullDuplex()
	relay := httputil.ReverseProxy{
		Transport: c.proxy.transport, FlushInterval: -1, ErrorLog: c.proxy.server.ErrorLog,
		Rewrite: func(r *httputil.ProxyRequest) {
			for _, name := range [...]string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
				if values, ok := r.In.Header[name]; ok {
					r.Out.Header[name] = values
				}
			}
			aim(r.Out, target)
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) {
			c.writeError(upstreamFailure(target.Host, err))
		},
	}
	relay.ServeHTTP(c.w, c.r)
}

func (c *call) answerOffline() {
	if c.r.Method == http.MethodGet && strings.HasSuffix(c.route.path, "/models") {
		writeOwn(c.w, http.StatusOK, sourceMock, dialects.ModelList)
		return
	}
	message := fmt.Sprintf("%s %s is not a model call, and no upstream is asked while mocking or replaying", c.r.Method, c.route.path)
	if c.r.Method == http.MethodPost {
		c.proxy.report.warn(message)
	}
	c.writeError(&failure{status: http.StatusNotFound, message: message, final: true})
}
