package intercept

import (
	"context"
	"io"
	"net/http"
	"strings"

	"github.com/modelhook/modelhook/internal/agents"
	"github.com/modelhook/modelhook/internal/chain"
	"github.com/modelhook/modelhook/internal/wire"
	"github.com/modelhook/modelhook/llm"
)

// A source is where a reply came from.
type source string

const (
	sourceModel   source = "model"
	sourceMock    source = "mock"
	sourceRefused source = "refused"
	sourceProxy   source = "proxy"
)

// sourceHeader marks every reply that the proxy made itself.
const sourceHeader = "X-Modelhook-Source"

// answer gets the reply from a hook's mock, the script or the upstream.
func (c *call) answer(ctx context.Context, mock *llm.Reply) (*http.Response, error) {
	script, purpose := c.proxy.opts.Mock, c.req.Endpoint.Purpose
	switch {
	case mock == nil && script == nil:
		if c.req.Detached && c.hooks.Guarded() {
			return nil, chain.Refusal("a background reply is fetched later, where hooks cannot check it; send the call without background")
		}
		c.source = sourceModel
		return c.forward(ctx)
	case purpose == wire.Count:
		const bytesPerToken = 4
		return c.made(http.StatusOK, "application/json", strings.NewReader(c.req.Dialect.Count(int64(len(c.req.Root.Raw())/bytesPerToken)))), nil
	case purpose == wire.Compact:
		return nil, miss("a compaction cannot be mocked; keep the conversation shorter")
	case mock == nil:
		reply, err := script.Answer(c.conversation())
		if err != nil {
			return nil, miss(err.Error())
		}
		mock = &reply
	}
	return c.compose(*mock), nil
}

// compose returns a reply as its provider would have sent it.
func (c *call) compose(reply llm.Reply) *http.Response {
	if len(reply.ToolCalls) > 0 {
		offered := chain.Tools(c.req)
		calls := make([]llm.ToolCall, len(reply.ToolCalls))
		for i, call := range reply.ToolCalls {
			calls[i] = agents.NestedCall(offered, call)
		}
		reply.ToolCalls = calls
	}
	events := wire.Compose(c.req, &reply)
	if !c.req.Stream {
		return c.made(http.StatusOK, "application/json", strings.NewReader(events[0].Body()))
	}
	var body strings.Builder
	encoder, contentType := wire.Encoder{Array: c.req.Endpoint.Array}, "text/event-stream"
	if encoder.Array {
		contentType = "application/json"
	}
	for _, ev := range events {
		body.WriteString(encoder.Frame(ev))
	}
	body.WriteString(encoder.End())
	return c.made(http.StatusOK, contentType, strings.NewReader(body.String()))
}

func (c *call) made(status int, contentType string, body io.Reader) *http.Response {
	c.source = sourceMock
	return &http.Response{StatusCode: status, Body: io.NopCloser(body), ContentLength: -1,
		Header: http.Header{"Content-Type": {contentType}, sourceHeader: {string(c.source)}}}
}
