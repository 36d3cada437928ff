// Package intercept is the proxy itself: an HTTP server that reads the model
// calls passing through it and fires hooks on them.
package intercept

import (
	"cmp"
	"context"
	"errors"
	"log"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/modelhook/modelhook/internal/chain"
)

// Proxy is an [http.Handler] that stands between agents and their providers.
type Proxy struct {
	opts      Options
	upstreams upstreams
	hooks     *chain.Chain
	transport *http.Transport
	server    *http.Server
	own       *http.ServeMux // the routes under /_/
	report    reporter
	retries   retries
}

// New returns a proxy. Call [Proxy.Shutdown] when done with it.
func New(opts Options) (*Proxy, error) {
	opts.IdleTimeout = cmp.Or(opts.IdleTimeout, 10*time.Minute)
	p := &Proxy{opts: opts, transport: newTransport(), own: http.NewServeMux(), report: reporter{log: opts.Log}}
	var err error
	if p.upstreams, err = parseUpstreams(opts.Upstreams); err != nil {
		return nil, err
	}
	if p.hooks, err = chain.New(opts.Hooks, p.report.warn); err != nil {
		return nil, err
	}
	p.own.HandleFunc("GET /_/health", func(w http.ResponseWriter, _ *http.Request) {
		writeOwn(w, http.StatusOK, sourceProxy, `{"status":"ok"}`)
	})
	p.server = &http.Server{Handler: p, ReadHeaderTimeout: time.Minute, IdleTimeout: 10 * time.Minute,
		ErrorLog: log.New(opts.Log, "", 0)}
	return p, nil
}

// Serve accepts connections until [Proxy.Shutdown], and then returns nil.
func (p *Proxy) Serve(listener net.Listener) error {
	if err := p.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Shutdown lets calls and async hooks that are under way finish, cutting them
// short when ctx ends, and closes the hooks' handlers.
func (p *Proxy) Shutdown(ctx context.Context) error {
	err := p.server.Shutdown(ctx)
	if err != nil {
		err = errors.Join(err, p.server.Close())
	}
	p.transport.CloseIdleConnections()
	return errors.Join(err, p.hooks.Close(ctx))
}

// ServeHTTP handles one request from an agent.
func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/_" || strings.HasPrefix(r.URL.Path, "/_/") {
		p.own.ServeHTTP(w, r)
		return
	}
	c := &call{proxy: p, w: w, r: r, route: p.route(r), start: time.Now()}
	switch {
	case c.route.isModel && r.Header.Get("Upgrade") != "" && r.Method == http.MethodGet:
		// A socket would carry calls past the hooks. On a 426 clients use HTTP at once.
		c.writeError(&failure{status: http.StatusUpgradeRequired, message: "WebSocket is not supported; use HTTP", final: true})
	case c.route.isModel && r.Method == http.MethodPost:
		c.serve()
	default:
		c.passThrough()
	}
}
