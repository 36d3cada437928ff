package intercept

import (
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"
)

// Report sums up what a proxy has done so far.
type Report struct {
	// Calls counts the model calls.
	Calls int
	// Uninspected counts the calls that passed unread, such as signed ones.
	Uninspected int
	// Failures holds what should fail a test run, such as a call that the script
	// had no answer for. Warnings holds refusals and what hooks said or did wrong.
	// Each has the first hundred different messages.
	Failures, Warnings []string
}

// Report returns what has happened so far.
func (p *Proxy) Report() Report {
	r := &p.report
	r.mu.Lock()
	defer r.mu.Unlock()
	return Report{Calls: r.Calls, Uninspected: r.Uninspected, Failures: slices.Clone(r.Failures), Warnings: slices.Clone(r.Warnings)}
}

type reporter struct {
	log       zerolog.Logger
	onFailure func(string)
	mu        sync.Mutex
	Report
}

func (r *reporter) warn(message string) {
	r.log.Warn().Msg(message)
	r.add(&r.Warnings, message)
}

// warnOnce is for what a client's retries would otherwise repeat in the log.
func (r *reporter) warnOnce(message string) {
	if r.add(&r.Warnings, message) {
		r.log.Warn().Msg(message)
	}
}

func (r *reporter) uninspected(request string) {
	r.log.Info().Str("request", request).Msg("passed uninspected")
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Uninspected++
}

func (r *reporter) failed(f *failure) {
	if !f.failsRun {
		r.warn(f.message)
		return
	}
	r.log.Error().Msg(f.message)
	r.add(&r.Failures, f.message)
	if r.onFailure != nil {
		r.onFailure(f.message)
	}
}

func (r *reporter) add(list *[]string, message string) (added bool) {
	const most = 100
	r.mu.Lock()
	defer r.mu.Unlock()
	if added = len(*list) < most && !slices.Contains(*list, message); added {
		*list = append(*list, message)
	}
	return added
}

func (r *reporter) called(c *call, err error) {
	r.mu.Lock()
	r.Calls++
	r.mu.Unlock()
	line := r.log.Info().Str("session", c.session).Str("agent", c.who.Agent).Str("kind", string(c.who.Kind))
	if c.req != nil {
		line = line.Str("dialect", c.req.Dialect.Name()).Str("model", c.req.Model)
	}
	line.Str("source", string(c.source)).Int("status", c.status).Dur("ms", time.Since(c.start).Round(time.Millisecond)).Err(err).Msg("call")
}
