package chain

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/modelhook/modelhook/hooks"
	"github.com/modelhook/modelhook/internal/conv"
	"github.com/modelhook/modelhook/internal/redact"
	"github.com/modelhook/modelhook/internal/wire"
	"github.com/modelhook/modelhook/llm"
)

// Call is one model call on its way through the hooks.
type Call struct {
	chain  *Chain
	req    *wire.Request
	host   Host
	policy toolPolicy
}

// Host is what a call needs of the proxy.
type Host struct {
	// Input holds the fields that every hook of the call gets.
	Input hooks.Input
	// Mask, if not nil, takes credentials out of the raw JSON that hooks get.
	Mask func(string) string
	// SessionCost and ReplyCost are asked only when a hook is there to be told.
	SessionCost, ReplyCost func() string
	// Passed is told when a hook is done with the request.
	Passed func(hook string)
}

// Begin starts a call.
func (c *Chain) Begin(req *wire.Request, host Host) *Call {
	return &Call{chain: c, req: req, host: host}
}

func (c *Call) masked(text string) string {
	if c.host.Mask == nil {
		return text
	}
	return c.host.Mask(text)
}

// Scrub takes out of a text the credentials and what any redact hook matches.
func (c *Call) Scrub(text string) string {
	pieces := []string{c.masked(text)}
	for _, h := range c.chain.hooks {
		if r, ok := h.Handler.(hooks.Redact); ok {
			pieces = rewriter(r)(pieces)
		}
	}
	return pieces[0]
}

// Before fires BeforeModel and BeforeToolSelection, which edit the request. It
// returns a hook's mock, if there is one.
func (c *Call) Before(ctx context.Context) (mock *llm.Reply, err error) {
	for _, event := range []hooks.Event{hooks.BeforeModel, hooks.BeforeToolSelection} {
		for _, h := range c.chain.hooks {
			if !c.applies(h, event) {
				continue
			}
			out, err := c.before(ctx, h)
			if err != nil {
				return nil, err
			}
			c.host.Passed(h.Name)
			if event == hooks.BeforeModel && out.Reply != nil {
				if mock = out.Reply; out.Deny {
					break
				}
			}
		}
	}
	if len(c.policy.allow) > 0 {
		c.filterTools(c.policy.allows)
		c.host.Passed("tool allow-list")
	}
	c.forceTools()
	return mock, nil
}

func (c *Call) applies(h *hook, event hooks.Event) bool {
	_, patch := h.Handler.(hooks.Patch)
	return h.Event == event && (h.Matcher == nil || h.Matcher.MatchString(c.req.Model)) &&
		(c.host.Input.Call.Kind != string(conv.Side) || h.SideCalls || isGuard(h.Handler) || patch && c.req.Endpoint.Purpose == wire.Generate)
}

func (c *Call) before(ctx context.Context, h *hook) (*hooks.Output, error) {
	if r, ok := h.Handler.(hooks.Redact); ok {
		c.req.RewriteText(rewriter(r))
		return &hooks.Output{}, nil
	}
	out, err := c.fire(ctx, h, nil)
	if err != nil {
		return nil, err
	}
	if out.ToolConfig != nil {
		c.policy.add(*out.ToolConfig)
	}
	if h.Event == hooks.BeforeModel {
		if err := c.edit(h, out); err != nil {
			return out, c.failed(h, err)
		}
	}
	// Allow-lists add up, so they wait for the last hook. A deny is final at once.
	c.filterTools(func(t toolName) bool { return !c.policy.denies(t) })
	return out, nil
}

func (c *Call) edit(h *hook, out *hooks.Output) error {
	if edit := out.Request; edit != nil {
		if err := wire.CheckEdit(edit); err != nil {
			return err
		}
		if config := edit.ToolConfig; config != nil && (config.Mode != c.req.Choice.Mode || len(config.Deny) > 0 || !slices.Equal(config.Allow, c.req.Choice.Allow)) {
			c.policy.add(*config)
		}
		declared := *edit
		declared.Tools = c.noteOmitted(edit.Tools)
		if err := c.req.Apply(&declared); err != nil {
			c.warnf("hook %q: %v", h.Name, err)
		}
	}
	if out.Patch != nil {
		return c.req.Patch(out.Patch.Set, out.Patch.Delete)
	}
	return nil
}

// fire runs one hook. The output is nil only with an error, which ends the call.
func (c *Call) fire(ctx context.Context, h *hook, after func(*hooks.Input)) (*hooks.Output, error) {
	switch h.Handler.(type) {
	case hooks.Tools, hooks.Patch: // they read no input, so none is built
		return h.Handler.Handle(ctx, nil)
	}
	in := c.host.Input
	in.Event, in.Time, in.Request = h.Event, time.Now(), View(c.req)
	in.SessionCostUSD = c.host.SessionCost()
	if h.Raw {
		in.RawRequest = json.RawMessage(c.masked(c.req.Root.Raw()))
	}
	if after != nil {
		after(&in)
	}
	if h.Async {
		c.chain.enqueue(h, &in)
		return &hooks.Output{}, nil
	}

	out, err := h.run(ctx, &in)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return &hooks.Output{}, c.failed(h, err)
	}
	if out.SystemMessage != "" {
		c.warnf("hook %q: %s", h.Name, out.SystemMessage)
	}
	if out.Stop || out.Deny && (h.Event != hooks.BeforeModel || out.Reply == nil) {
		return nil, Refusal(fmt.Sprintf("refused by hook %q: %s", h.Name, cmp.Or(out.Reason, "no reason given")))
	}
	if out.Reply != nil {
		if err := wire.CheckReply(out.Reply); err != nil {
			return nil, Refusal(fmt.Sprintf("hook %q gave a malformed llm_response: %v", h.Name, err))
		}
	}
	return out, nil
}

// failed reports a hook's failure, and returns a refusal if it fails closed.
func (c *Call) failed(h *hook, err error) error {
	if h.FailClosed {
		return Refusal(fmt.Sprintf("refused because hook %q failed and is failClosed: %v", h.Name, err))
	}
	c.warnf("hook %q failed: %v", h.Name, err)
	return nil
}

func (c *Call) warnf(format string, args ...any) { c.chain.warn(fmt.Sprintf(format, args...)) }

func replacement(r hooks.Redact) string { return cmp.Or(r.Replacement, "[REDACTED]") }

func rewriter(r hooks.Redact) wire.Rewriter {
	return func(pieces []string) []string {
		for _, pattern := range r.Patterns {
			pieces = redact.Pieces(pattern, replacement(r), pieces)
		}
		return pieces
	}
}
