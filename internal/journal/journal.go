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
	ID, Session, Agent, Thread string
	Kind                       conv.CallKind
	Step                       int
	Endpoint                   wire.Endpoint
	Source                     string
	Status                     int
	Error                      string
	Start                      time.Time
	// Reply is what the agent got, if it got one.
	Reply *llm.Reply
	Runs  []*conv.HookRun

	// versions holds the request as the agent sent it, and after each hook that changed it.
	versions []body
	size     int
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
	texts  []string // in a draft
	chunks []*chunk // once kept
}

type chunk struct {
	text string
	hash uint64
	uses int
}

var seed = maphash.MakeSeed()

// Draft is one version of a request, yet to be kept. It shares the request's memory.
type Draft body

// NewDraft notes a request as it stands.
func NewDraft(root *jsontree.Node) Draft {
	d := make(Draft, len(root.Children()))
	for i, n := range root.Children() {
		if d[i] = (field{key: n.Key(), list: n.IsArray()}); !n.IsArray() {
			d[i].texts = []string{n.Member()} // a credential is known by its key
			continue
		}
		d[i].texts = make([]string, len(n.Children()))
		for k, item := range n.Children() {
			d[i].texts[k] = item.Raw()
		}
	}
	return d
}

// Filters take secrets out of what is kept. Either may be nil.
type Filters struct {
	// Mask removes credentials from any text.
	Mask func(string) string
	// Hide removes what redact hooks match, from the text that they had yet to see.
	Hide wire.Rewriter
}

func (f Filters) hidden(text string) string {
	if f.Hide != nil {
		text = f.Hide([]string{text})[0]
	}
	return own(text, f.Mask)
}

// Add keeps a call with the versions of its request.
func (j *Journal) Add(c Call, drafts []Draft, filters Filters) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.chunks == nil {
		j.chunks = map[uint64]*chunk{}
	}
	// These would otherwise keep the whole request that they are part of alive.
	c.Endpoint.Model, c.Session = strings.Clone(c.Endpoint.Model), strings.Clone(c.Session)
	c.versions = make([]body, len(drafts))
	for i := range slices.Backward(drafts) {
		j.keep(&c, drafts, i, filters)
	}
	runs := make([]*conv.HookRun, len(c.Runs))
	for i, run := range c.Runs {
		runs[i] = new(*run)
		for _, text := range []*string{&runs[i].Reason, &runs[i].Log, &runs[i].Before, &runs[i].After} {
			*text = filters.hidden(*text)
			c.size += len(*text) + 32
		}
	}
	c.Runs = runs
	if c.Reply != nil {
		c.Reply = keepReply(&c, *c.Reply, filters.Mask)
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

// keep stores version n. The later ones are stored already.
func (j *Journal) keep(c *Call, drafts []Draft, n int, filters Filters) {
	var next Draft
	if n+1 < len(drafts) {
		next = drafts[n+1]
	} else {
		filters.Hide = nil // this is what was sent
	}
	b := make(body, len(drafts[n]))
	for i, f := range drafts[n] {
		b[i] = field{key: strings.Clone(f.key), list: f.list, chunks: make([]*chunk, len(f.texts))}
		c.size += 8*len(f.texts) + 96
		for k, text := range f.texts {
			// Most of a version is the very same memory as the next, which compares at once.
			if i < len(next) && k < len(next[i].texts) && next[i].texts[k] == text {
				b[i].chunks[k] = c.versions[n+1][i].chunks[k]
			} else {
				b[i].chunks[k] = j.chunk(text, f.list, filters)
			}
			b[i].chunks[k].uses++
		}
	}
	c.versions[n] = b
}

func (j *Journal) chunk(text string, item bool, filters Filters) *chunk {
	hash := maphash.String(seed, text)
	if c := j.chunks[hash]; c != nil {
		return c
	}
	if filters.Hide != nil && item {
		text = wire.RewriteJSON(text, filters.Hide)
	} else if filters.Hide != nil {
		text = wire.RewriteJSON("{"+text+"}", filters.Hide)
		text = text[1 : len(text)-1]
	}
	c := &chunk{text: own(text, filters.Mask), hash: hash}
	j.chunks[hash], j.size = c, j.size+c.size()
	return c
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
	for _, f := range slices.Concat(c.versions...) {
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

// Find returns a call, and the one before it in its conversation. Either may be nil.
func (j *Journal) Find(id string) (call, before *Call) {
	calls := j.Calls("")
	for _, c := range slices.Backward(calls) {
		if call == nil && c.ID == id {
			call = c
		} else if call != nil && c.Session == call.Session && c.Kind == call.Kind && c.Thread == call.Thread {
			return call, c
		}
	}
	return call, nil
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
func (c *Call) Request() *wire.Request { return c.Version(len(c.versions) - 1) }

// Version returns the request after that many edits; 0 is the agent's own.
func (c *Call) Version(n int) *wire.Request {
	if n < 0 || n >= len(c.versions) {
		return nil
	}
	return c.versions[n].request(c.Endpoint)
}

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
