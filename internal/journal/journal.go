// Package journal remembers recent calls in memory, for tests and for the page.
package journal

import (
	"hash/maphash"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelhook/modelhook/internal/conv"
	"github.com/modelhook/modelhook/internal/jsontree"
	"github.com/modelhook/modelhook/internal/wire"
	"github.com/modelhook/modelhook/llm"
)

// Limits on what is kept. The oldest calls go first.
const (
	MaxCalls = 10_000
	MaxBytes = 16 << 20
)

// Call is a model call that has ended.
type Call struct {
	ID, Session, Agent string
	Kind               conv.CallKind
	Step               int
	Endpoint           wire.Endpoint
	Source             string
	Status             int
	Error              string
	Start              time.Time
	// Reply is what the agent got, if it got one.
	Reply *llm.Reply

	sent body
	size int
}

// Journal is safe for concurrent use. Its zero value is empty.
type Journal struct {
	mu     sync.Mutex
	calls  []*Call
	chunks map[uint64]*chunk
	size   int
}

// A body is a request cut into its fields, and its lists into their items. An agent
// resends its whole history with each call, so calls share nearly all their chunks.
type body []field

type field struct {
	key    string
	list   bool
	chunks []*chunk
}

type chunk struct {
	text string
	hash uint64
	uses int
}

var seed = maphash.MakeSeed()

// Add keeps a call with the request that was sent. mask, if not nil, takes the
// credentials out of a text.
func (j *Journal) Add(c Call, sent *jsontree.Node, mask func(string) string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.chunks == nil {
		j.chunks = map[uint64]*chunk{}
	}
	// These would otherwise keep the whole request that they are part of alive.
	c.Endpoint.Model, c.Session = strings.Clone(c.Endpoint.Model), strings.Clone(c.Session)
	c.sent = j.keep(&c, sent, mask)
	if c.Reply != nil {
		c.Reply = keepReply(&c, *c.Reply, mask)
	}
	j.calls, j.size = append(j.calls, &c), j.size+c.size
	for len(j.calls) > MaxCalls || j.size > MaxBytes && len(j.calls) > 1 {
		j.release(j.calls[0])
		j.calls[0], j.calls = nil, j.calls[1:]
	}
}

func own(text string, mask func(string) string) string {
	if mask != nil {
		text = mask(text)
	}
	return strings.Clone(text)
}

func (j *Journal) keep(c *Call, root *jsontree.Node, mask func(string) string) body {
	b := make(body, len(root.Children()))
	for i, n := range root.Children() {
		items := []*jsontree.Node{n}
		if n.IsArray() {
			items = n.Children()
		}
		b[i] = field{strings.Clone(n.Key()), n.IsArray(), make([]*chunk, len(items))}
		c.size += 8*len(items) + 64
		for k, item := range items {
			text := item.Raw()
			if !n.IsArray() {
				text = item.Member() // a credential is known by its key
			}
			hash := maphash.String(seed, text)
			if j.chunks[hash] == nil {
				j.chunks[hash] = &chunk{text: own(text, mask), hash: hash}
				j.size += j.chunks[hash].size()
			}
			b[i].chunks[k] = j.chunks[hash]
			b[i].chunks[k].uses++
		}
	}
	return b
}

func (c *chunk) size() int { return len(c.text) + 64 }

func keepReply(c *Call, reply llm.Reply, mask func(string) string) *llm.Reply {
	reply.Text, reply.ToolCalls = own(reply.Text, mask), slices.Clone(reply.ToolCalls)
	c.size += len(reply.Text)
	for i, call := range reply.ToolCalls {
		reply.ToolCalls[i] = llm.ToolCall{ID: own(call.ID, nil), Name: own(call.Name, nil), Namespace: own(call.Namespace, nil), Args: []byte(own(string(call.Args), mask))}
		c.size += len(call.Args)
	}
	return &reply
}

func (j *Journal) release(c *Call) {
	j.size -= c.size
	for _, f := range c.sent {
		for _, chunk := range f.chunks {
			if chunk.uses--; chunk.uses == 0 {
				delete(j.chunks, chunk.hash)
				j.size -= chunk.size()
			}
		}
	}
}

// Calls returns a session's calls in the order in which they began, or all calls for "".
func (j *Journal) Calls(session string) []*Call {
	j.mu.Lock()
	calls := slices.Clone(j.calls)
	j.mu.Unlock()
	calls = slices.DeleteFunc(calls, func(c *Call) bool { return session != "" && c.Session != session })
	slices.SortStableFunc(calls, func(a, b *Call) int { return a.Start.Compare(b.Start) })
	return calls
}

// Forget drops a session's calls.
func (j *Journal) Forget(session string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.calls = slices.DeleteFunc(j.calls, func(c *Call) bool {
		if c.Session == session {
			j.release(c)
		}
		return c.Session == session
	})
}

// Request returns the request as hooks left it, or nil if it could not be read.
func (c *Call) Request() *wire.Request { return c.sent.request(c.Endpoint) }

func (b body) request(endpoint wire.Endpoint) *wire.Request {
	if len(b) == 0 {
		return nil
	}
	members := make([]string, len(b))
	for i, f := range b {
		texts := make([]string, len(f.chunks))
		for k, chunk := range f.chunks {
			texts[k] = chunk.text
		}
		if members[i] = strings.Join(texts, ","); f.list {
			members[i] = jsontree.Quote(f.key) + ":[" + members[i] + "]"
		}
	}
	req, err := wire.ReadRequest(endpoint, "{"+strings.Join(members, ",")+"}")
	if err != nil {
		return nil
	}
	return req
}
