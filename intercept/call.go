package intercept

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/modelhook/modelhook/hooks"
	"github.com/modelhook/modelhook/internal/agents"
	"github.com/modelhook/modelhook/internal/chain"
	"github.com/modelhook/modelhook/internal/conv"
	"github.com/modelhook/modelhook/internal/session"
	"github.com/modelhook/modelhook/internal/wire"
	"github.com/modelhook/modelhook/llm"
)

// A call is one request on its way through the proxy.
type call struct {
	proxy *Proxy
	w     http.ResponseWriter
	r     *http.Request
	route route
	start time.Time

	body    string // as received, so perhaps compressed
	req     *wire.Request
	who     agents.Identity
	id      string
	session string
	step    int
	// agentTools is what the agent offered, kept only where a mock may need it.
	agentTools []llm.Tool
	hooks      *chain.Call
	retryKey   [sha256.Size]byte

	mask func(string) string // takes the request's credentials out of a text; may be nil

	source                       source
	stages                       []session.Stage
	asked, firstByte, firstToken time.Time
	// status is the one that the agent got, and upstreamStatus the one that the answer had.
	status, upstreamStatus int
	unread                 string // a reply that hooks do not see, such as an error
	// reply is what the agent gets. original, kept only where it is needed, is the
	// same before any hook's edits.
	reply, original *wire.Reply
	out             *streamWriter // set once the reply has begun
	settled         bool
}

// serve answers a model call.
func (c *call) serve() {
	c.proxy.active.Add(1)
	defer c.proxy.active.Add(-1)
	c.finish(c.pipeline(c.r.Context()))
}

// pipeline is the life of every model call, in any dialect, real or mocked.
func (c *call) pipeline(ctx context.Context) error {
	if err := c.read(); err != nil {
		return err
	}
	c.identify()
	if err := c.proxy.retries.refusalFor(c); err != nil {
		return err
	}
	c.noteStage("")
	c.hooks = c.proxy.hooks.Begin(c.req, chain.Host{Input: c.hookInput(), Mask: c.mask,
		SessionCost: c.sessionCost, ReplyCost: c.replyCost, Passed: c.noteStage})
	mock, err := c.hooks.Before(ctx)
	if err != nil {
		return err
	}
	resp, err := c.answer(ctx, mock)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	return c.relay(ctx, resp)
}

func (c *call) identify() {
	req := c.req
	tools := make([]string, len(req.Tools))
	for i, t := range req.Tools {
		tools[i] = t.Name
	}
	c.who = agents.Identify(agents.Request{Header: c.r.Header, Stream: req.Stream, Schema: req.Schema.Present(), Tools: tools,
		Texts: func(yield func(string) bool) {
			for _, p := range req.Parts {
				if (p.Kind == conv.System || p.Kind == conv.User) && !yield(p.Value.Str()) {
					return
				}
			}
		}})
	if req.Endpoint.Purpose != wire.Generate {
		c.who.Kind = conv.Side
	}
	c.mask = req.Masker(c.r)
	c.who.Cwd = cmp.Or(c.who.Cwd, workingDir)
	c.id, c.step = strings.ToLower(rand.Text()[:16]), req.Step()
	if c.session = cmp.Or(c.route.session, c.proxy.opts.Session, c.who.Session); c.session == "" {
		c.session = fingerprint(req)
	}
	const longest = 200
	c.session = strings.ToValidUTF8(c.session[:min(len(c.session), longest)], "")
	if c.proxy.scriptFor(c.session) != nil || c.proxy.deck.Replays() {
		c.agentTools = chain.Tools(req)
	}
}

// fingerprint names a conversation after what the user said before the model's first turn.
func fingerprint(req *wire.Request) string {
	sum := sha256.New()
	for _, p := range req.Parts {
		if p.Kind == conv.Model || p.Kind == conv.ToolCall {
			break
		}
		if p.Kind == conv.User {
			sum.Write([]byte(p.Value.Raw()))
		}
	}
	return fmt.Sprintf("%.8x", sum.Sum(nil))
}

var workingDir, _ = os.Getwd()

func (c *call) hookInput() hooks.Input {
	return hooks.Input{SessionID: c.session, Cwd: c.who.Cwd, Agent: c.who.Agent, Dialect: c.req.Dialect.Name(),
		Call: hooks.Call{ID: c.id, Kind: string(c.who.Kind), Step: c.step}}
}

// conversation returns the call as it stands after the hooks' edits.
func (c *call) conversation() *conv.Call {
	return &conv.Call{Session: c.session, Kind: c.who.Kind, Model: c.req.Model, Parts: c.req.Conversation(), Step: c.step,
		Agent: c.who.Agent, Thread: c.who.Thread, Cwd: c.who.Cwd, Header: c.r.Header, Stream: c.req.Stream, Scrub: c.hooks.Scrub,
		Tools: chain.Tools(c.req), AgentTools: c.agentTools, Schema: c.req.Schema.Raw()}
}
