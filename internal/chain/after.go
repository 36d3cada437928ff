package chain

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/modelhook/modelhook/hooks"
	"github.com/modelhook/modelhook/internal/wire"
	"github.com/modelhook/modelhook/llm"
)

// Editor takes a reply's events through the AfterModel hooks and the tool guard.
// Events flow until one must be judged with what follows it; from there on they
// are held, and edited together when the reply ends.
type Editor struct {
	call  *Call
	reply *wire.Reply
	// The hooks, in order: those that edit text as it flows, then the first that
	// needs the whole reply and all after it. Watchers see what the agent got.
	flowing, whole, watchers []*hook
	texts                    map[*wire.Block]*flowingText
}

// After starts on the reply.
func (c *Call) After(reply *wire.Reply) *Editor {
	e := &Editor{call: c, reply: reply}
	for _, h := range c.chain.hooks {
		switch {
		case !c.applies(h, hooks.AfterModel):
		case h.Async && (!h.Chunks || !reply.Stream):
			e.watchers = append(e.watchers, h)
		case reply.Stream && len(e.whole) == 0 && (h.Chunks || isRedact(h.Handler)):
			e.flowing = append(e.flowing, h)
		default:
			e.whole = append(e.whole, h)
		}
	}
	return e
}

// Guarded reports whether something must check the reply before the agent gets it.
func (c *Call) Guarded() bool {
	return c.policy.restricts() || slices.ContainsFunc(c.chain.hooks, func(h *hook) bool { return !h.Async && c.applies(h, hooks.AfterModel) })
}

// Slow reports whether Push may wait on a hook.
func (e *Editor) Slow() bool {
	return slices.ContainsFunc(e.flowing, func(h *hook) bool { return !isRedact(h.Handler) })
}

// Push takes the next event and appends to out those that may go to the agent now.
func (e *Editor) Push(ctx context.Context, out []*wire.Event, ev *wire.Event) ([]*wire.Event, error) {
	if err := e.reply.Scan(ev); err != nil && e.call.Guarded() {
		return out, Refusal(fmt.Sprintf("the upstream's reply cannot be checked: %v", err))
	}
	if ev.Dropped() {
		return out, nil
	}
	if ev.Idle || e.reply.Failed && len(ev.Pieces) == 0 {
		return append(out, ev), nil
	}
	extra, err := e.editText(ctx, ev)
	if err != nil {
		return out, err
	}
	return e.pass(out, append(extra, ev))
}

func (e *Editor) pass(out, events []*wire.Event) ([]*wire.Event, error) {
	for _, ev := range events {
		if e.reply.Stream && len(e.whole) == 0 && !e.reply.Holding() && !slices.ContainsFunc(ev.Pieces, e.mustWait) {
			out = append(out, ev)
		} else if err := e.reply.Hold(ev); err != nil {
			return out, err
		}
	}
	return out, nil
}

func (e *Editor) mustWait(p wire.Piece) bool {
	return p.Block.Call && (e.call.suspect(p.Block) || slices.ContainsFunc(e.flowing, func(h *hook) bool { return isRedact(h.Handler) }))
}

// End returns the rest of the events, once the upstream has sent its last.
func (e *Editor) End(ctx context.Context) ([]*wire.Event, error) {
	extra, err := e.flushTexts(ctx)
	if err != nil {
		return nil, err
	}
	out, err := e.pass(nil, extra)
	if err != nil {
		return nil, err
	}
	if e.reply.Holding() {
		for _, choice := range e.reply.Choices() {
			if err := e.editChoice(ctx, choice); err != nil {
				return nil, err
			}
		}
	}
	for _, h := range e.watchers {
		if _, err := e.call.fire(ctx, h, e.input(h, e.reply.View(0))); err != nil {
			return nil, err
		}
	}
	return append(out, e.reply.Release()...), nil
}

func (e *Editor) editChoice(ctx context.Context, choice int) error {
	calls := e.reply.Select(choice, true)
	if len(e.flowing)+len(e.whole) > 0 && slices.ContainsFunc(calls, func(b *wire.Block) bool { return b.Opaque }) {
		return Refusal("AfterModel hooks cannot read tool arguments that are streamed in pieces; turn streamFunctionCallArguments off")
	}
	for _, h := range e.flowing {
		if r, ok := h.Handler.(hooks.Redact); ok {
			e.reply.RewriteText(choice, rewriter(r), false)
		}
	}
	for _, h := range e.whole {
		if r, ok := h.Handler.(hooks.Redact); ok {
			e.reply.RewriteText(choice, rewriter(r), true)
			continue
		}
		out, err := e.call.fire(ctx, h, e.input(h, e.reply.View(choice)))
		if err != nil {
			return err
		}
		if out.Reply != nil {
			e.reply.Apply(choice, out.Reply)
		}
	}
	if err := e.call.guardCalls(e.reply, choice); err != nil {
		return err
	}
	if view := e.reply.View(choice); len(calls) > 0 && len(view.ToolCalls) == 0 && view.Text == "" {
		e.reply.AddText(choice, "[modelhook: a hook removed the tool calls]") // an empty turn is not valid history
	}
	return nil
}

func (e *Editor) input(h *hook, view *llm.Reply) func(*hooks.Input) {
	return func(in *hooks.Input) {
		if in.Reply, in.CostUSD = view, e.call.host.ReplyCost(); h.Raw {
			in.RawReply = json.RawMessage(e.call.masked(e.reply.HeldJSON()))
		}
	}
}
