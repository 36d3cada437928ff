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
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelhook/modelhook/internal/cassette"
	"github.com/modelhook/modelhook/internal/chain"
	"github.com/modelhook/modelhook/internal/cost"
	"github.com/modelhook/modelhook/internal/journal"
	"github.com/modelhook/modelhook/internal/ledger"
	"github.com/modelhook/modelhook/internal/metrics"
	"github.com/modelhook/modelhook/internal/script"
	"github.com/modelhook/modelhook/internal/session"
)

// Proxy is an [http.Handler] that stands between agents and their providers.
type Proxy struct {
	opts       Options
	upstreams  upstreams
	hooks      *chain.Chain
	transport  *http.Transport
	server     *http.Server
	own        *http.ServeMux // the routes under /_/
	report     reporter
	deck       *cassette.Deck
	prices     *cost.Table
	ledger     *ledger.Ledger
	budget     ledger.Budget
	metrics    func() *metrics.Metrics
	cacheWatch session.CacheWatch
	scripts    sessionScripts
	journal    journal.Journal
	active     atomic.Int64 // model calls under way
	abandoned  atomic.Bool
	retries    retries
}

// New returns a proxy. Call [Proxy.Shutdown] when done with it.
func New(opts Options) (*Proxy, error) {
	opts.IdleTimeout = cmp.Or(opts.IdleTimeout, 10*time.Minute)
	p := &Proxy{opts: opts, transport: newTransport(), own: http.NewServeMux(), report: reporter{log: opts.Log, onFailure: opts.OnFailure}}
	var err error
	if p.upstreams, err = parseUpstreams(opts.Upstreams); err != nil {
		return nil, err
	}
	if err = p.openLedger(); err != nil {
		return nil, err
	}
	p.metrics = sync.OnceValue(func() *metrics.Metrics { return metrics.New(p.prices) })
	if p.deck, err = cassette.Open(cassette.Options(opts.Cassette)); err != nil {
		return nil, err
	}
	if p.hooks, err = chain.New(opts.Hooks, p.report.warn); err != nil {
		_, closeErr := p.deck.Close(false)
		return nil, errors.Join(err, closeErr)
	}
	notes := p.deck.Notes()
	if opts.Mock != nil {
		notes = append(notes, (*script.Script)(opts.Mock).Notes()...)
	}
	for _, note := range notes {
		p.report.warn(note)
	}
	p.scripts.bySession = map[string]*script.Script{}
	p.addAPI()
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
	// Calls that were cut short still have their cost to record.
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	for p.active.Load() > 0 && pause(last, time.Millisecond) == nil {
		continue
	}
	p.transport.CloseIdleConnections()
	if err := p.prices.Err(); err != nil {
		p.report.warn(err.Error())
	}
	note, closeErr := p.deck.Close(err == nil && !p.abandoned.Load() && len(p.Report().Failures) == 0)
	if note != "" {
		p.report.warn(note)
	}
	return errors.Join(err, closeErr, p.hooks.Close(ctx), p.ledger.Close(last))
}

// Fail says that the run failed for a reason that the proxy cannot see, so that
// Shutdown does not replace an existing cassette with this run's recording.
func (p *Proxy) Fail() { p.abandoned.Store(true) }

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
