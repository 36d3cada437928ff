package wire

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/modelhook/modelhook/internal/conv"
	"github.com/modelhook/modelhook/internal/jsontree"
	"github.com/modelhook/modelhook/llm"
)

// MadeID marks the ids that the proxy made up, which no provider has ever seen.
const MadeID = "mh0"

// CheckReply returns an error for a reply that cannot be written.
func CheckReply(reply *llm.Reply) error {
	for i, call := range reply.ToolCalls {
		if call.Name == "" || !validOrAbsent(call.Args) {
			return fmt.Errorf("toolCalls[%d] needs a name, and args that are JSON", i)
		}
	}
	return nil
}

// Compose returns the events, or the one body, of a reply that no model made. A
// stream ends where the answer's fault comes. The same request and answer always
// give the same bytes.
func Compose(req *Request, answer *conv.Answer) []*Event {
	named := *req
	named.Model = cmp.Or(answer.Model, req.Model)
	r, reply := NewReply(&named, req.Stream), &answer.Reply
	r.chunkSize = cmp.Or(answer.ChunkSize, 20) // about a model's own
	for _, ev := range req.Dialect.Blank(&named, makeID(req.Step(), reply.Text, reply.ToolCalls), reply.Usage) {
		req.Dialect.Scan(r, ev)
		r.held = append(r.held, ev)
	}
	r.Apply(0, reply)
	events := r.Release()

	// A fault comes before the finish reason, or clients would take the reply as whole.
	stop := answer.CutAfter
	if answer.Error != nil {
		stop = answer.Error.After
	}
	if stop != nil && req.Stream {
		probe := NewReply(req, true)
		finish := slices.IndexFunc(events, func(ev *Event) bool {
			req.Dialect.Scan(probe, &Event{Name: ev.Name, Data: ev.Body()})
			return probe.Finish != ""
		})
		if events = events[:min(*stop, finish)]; answer.Error != nil {
			events = append(events, req.Dialect.StreamError(answer.Error.Status, answer.Error.Message))
		}
	}
	for _, ev := range events {
		r.Sending(ev)
	}
	return events
}

// ErrorMessage returns the message in a provider's error body, or else the body.
func ErrorMessage(body string) string {
	root, _ := jsontree.Parse(body)
	if root.IsArray() {
		root = cmp.Or(root.Children()...)
	}
	return cmp.Or(root.Get("error", "message").Str(), root.Get("message").Str(), body)
}

func makeID(seeds ...any) string {
	return fmt.Sprintf("%s%.10x", MadeID, sha256.Sum256(fmt.Append(nil, seeds...)))
}

// Apply changes a choice, all of it held, where edit differs from [Reply.View].
func (r *Reply) Apply(choice int, edit *llm.Reply) {
	blocks := r.Select(choice, false)
	if old := contents(blocks); len(old) == 0 {
		r.AddText(choice, edit.Text)
	} else {
		for i, text := range spread(old, edit.Text) {
			r.setText(blocks[i], text)
		}
	}
	if edit.ToolCalls != nil {
		r.applyCalls(choice, edit.ToolCalls)
	}
	r.SetFinish(edit.Finish)
}

// SetFinish changes why a reply whose end is held ends, unless finish is empty.
func (r *Reply) SetFinish(finish llm.Finish) {
	if finish != "" && finish != r.Finish {
		r.Finish, r.newFinish, r.edited = finish, true, true
	}
}

// applyCalls merges by id, and pairs calls without one with the next of that name.
func (r *Reply) applyCalls(choice int, calls []llm.ToolCall) {
	old := r.Select(choice, true)
	for _, call := range calls {
		i := slices.IndexFunc(old, func(b *Block) bool {
			if call.ID != "" {
				return b.ID == call.ID
			}
			return b.Name == call.Name && (b.ID == "" || !slices.ContainsFunc(calls, func(c llm.ToolCall) bool { return c.ID == b.ID }))
		})
		if i < 0 {
			r.AddCall(choice, call)
			continue
		}
		r.SetCall(old[i], call)
		old = slices.Delete(old, i, i+1)
	}
	for _, b := range old {
		r.Drop(b)
	}
}

// SetCall changes the name and the arguments of a held call.
func (r *Reply) SetCall(b *Block, call llm.ToolCall) {
	if len(call.Args) == 0 {
		call.Args = b.ToolCall().Args
	}
	if call.Name != b.Name {
		if tool := r.Request.FindTool(call.Namespace, call.Name); !b.has(Name) || tool != nil && (tool.FreeText != b.FreeText || tool.Namespace != b.Namespace) {
			r.Drop(b) // the new tool is called in another form
			r.AddCall(b.Choice, call)
			return
		}
		for i, n := range b.nodes(Name) {
			if i == 0 || n.Str() == b.Name {
				n.SetStr(call.Name)
			} else {
				n.SetStr("") // a later piece of the old name
			}
		}
		b.Name, r.edited = call.Name, true
	}
	if !jsontree.Same(string(call.Args), string(b.ToolCall().Args)) {
		r.setContent(b, argsText(call.Args))
	}
}

// RewriteText applies rewrite to the arguments of the held calls and, if asked, to the text.
func (r *Reply) RewriteText(choice int, rewrite Rewriter, text bool) {
	for _, b := range r.Select(choice, true) {
		r.setContent(b, rewriteArgs(b.Content(), b.FreeText, rewrite))
	}
	if blocks := r.Select(choice, false); text {
		for i, piece := range rewrite(contents(blocks)) {
			r.setText(blocks[i], piece)
		}
	}
}

func (r *Reply) setText(b *Block, text string) {
	if text == "" && b.Content() != "" && b.has(Owner) {
		r.Drop(b) // providers refuse a blank text in the next turn's history
	}
	r.setContent(b, text)
}

func (r *Reply) setContent(b *Block, content string) {
	if content == b.Content() {
		return
	}
	b.setContent(content)
	r.edited, b.changed = true, true
	deltas := b.nodes(Delta)
	for i, piece := range spread(texts(deltas), content) {
		deltas[i].SetStr(piece)
	}
	for _, n := range b.nodes(Whole) {
		setArgs(n, content)
	}
	for _, n := range b.nodes(Echo) {
		ClearEcho(n)
	}
}

// ClearEcho empties a piece of kind [Echo].
func ClearEcho(n *Node) {
	if n.IsArray() {
		n.Set("[]")
	} else {
		n.Set("null")
	}
}

// Settle records the text of a block whose events were rewritten as they passed.
func (b *Block) Settle(text string, changed bool) {
	b.setContent(text)
	b.changed = b.changed || changed
}

func (b *Block) has(kind PieceKind) bool { return b.Added || len(b.nodes(kind)) > 0 }

func (b *Block) nodes(kind PieceKind) []*Node {
	var nodes []*Node
	for _, p := range b.pieces {
		if p.Kind == kind {
			nodes = append(nodes, p.Node)
		}
	}
	return nodes
}

// Drop removes a held block.
func (r *Reply) Drop(b *Block) {
	b.dropped, r.edited = true, true
	for _, p := range b.pieces {
		if p.Kind == Owner && p.Node == p.Event.tree {
			p.Event.Drop()
		} else if p.Kind == Owner {
			p.Node.Remove()
		}
	}
}

// AddText adds a text block to a reply whose end is held.
func (r *Reply) AddText(choice int, text string) {
	if text != "" {
		r.add(&Block{Key: Key{Choice: choice}}, text)
	}
}

// AddCall adds a tool call to a reply whose end is held.
func (r *Reply) AddCall(choice int, call llm.ToolCall) {
	b := &Block{Key: Key{Choice: choice, Call: true}, ID: call.ID, Name: call.Name, Namespace: call.Namespace}
	if tool := r.Request.FindTool(call.Namespace, call.Name); tool != nil {
		b.Namespace, b.FreeText = tool.Namespace, tool.FreeText
	}
	r.add(b, argsText(call.Args))
}

func (r *Reply) add(b *Block, content string) {
	b.Added, b.ItemID = true, makeID(r.ID, r.Request.Step(), len(r.Blocks))
	b.Index = addedIndex + len(r.Blocks)
	b.setContent(content)
	r.Blocks, r.edited = append(r.Blocks, b), true
}

// addedIndex is where added blocks are numbered from until Renumber places them.
const addedIndex = 1 << 20

// CallID returns a call's id, made with the dialect's prefix if it has none.
func (b *Block) CallID(prefix string) string {
	if b.ID == "" {
		b.ID = prefix + b.ItemID
	}
	return b.ID
}

// Added returns the blocks that Mend must write.
func (r *Reply) Added() []*Block {
	return slices.DeleteFunc(slices.Clone(r.Blocks), func(b *Block) bool { return !b.Added || b.dropped })
}

// Unwritten returns the edited blocks that came with no piece to hold their content.
func (r *Reply) Unwritten() []*Block {
	return slices.DeleteFunc(slices.Clone(r.Blocks), func(b *Block) bool {
		return !b.changed || b.dropped || b.sent || b.has(Delta) || b.has(Whole)
	})
}

// First returns a block's first held piece of a kind, or nil.
func (b *Block) First(kind PieceKind) *Node { return cmp.Or(b.nodes(kind)...) }

// SignatureLost reports whether a call before b was dropped that had a field named key.
func (r *Reply) SignatureLost(b *Block, key string) bool {
	return slices.ContainsFunc(r.Blocks[:slices.Index(r.Blocks, b)], func(other *Block) bool {
		return other.dropped && other.Choice == b.Choice && other.First(Owner).Get(key) != nil
	})
}

// Ending returns the finish reason that Mend must write for a choice, from the
// dialect's words for each and for a turn that calls tools. It returns "" when
// the provider's own still holds.
func (r *Reply) Ending(choice int, words map[llm.Finish]string, calling string) string {
	had := slices.ContainsFunc(r.Blocks, func(b *Block) bool { return b.Call && b.Choice == choice && !b.Added })
	has := len(r.Select(choice, true)) > 0
	switch {
	case !r.newFinish && (had == has || r.Finish == "" || r.Finish == llm.FinishLength):
		return ""
	case has && (r.Finish == llm.FinishStop || !r.newFinish):
		return calling
	case r.newFinish && words[r.Finish] != "":
		return words[r.Finish]
	}
	return words[llm.FinishStop]
}

// NumberCalls closes the gaps that dropped calls left among a choice's calls.
func (r *Reply) NumberCalls(choice int) {
	for i, b := range r.Select(choice, true) {
		b.Index = i
		for _, n := range b.nodes(Number) {
			n.SetInt(i)
		}
	}
}

// Renumber closes the gaps in an index that counts content items. An event of
// type start begins an item; those begun before the held events keep their numbers.
func (r *Reply) Renumber(events []*Event, key, start string) {
	first := r.Items
	for _, ev := range events {
		if ev.Type() == start {
			first = min(first, int(ev.JSON().Get(key).Int()))
		}
	}
	numbers := map[int64]int{}
	for _, ev := range events {
		n := ev.JSON().Get(key)
		if n == nil || ev.Dropped() || int(n.Int()) < first {
			continue
		}
		if _, ok := numbers[n.Int()]; !ok {
			numbers[n.Int()] = first + len(numbers)
		}
		n.SetInt(numbers[n.Int()])
	}
}

// Place inserts a block's events among the held ones: text before the first call,
// and a call before the first event that isEnd accepts.
func Place(held []*Event, b *Block, events []*Event, isEnd func(*Event) bool) []*Event {
	at := slices.IndexFunc(held, func(ev *Event) bool {
		return isEnd(ev) || !b.Call && slices.ContainsFunc(ev.Pieces, func(p Piece) bool { return p.Block.Call && !p.Block.dropped })
	})
	if at < 0 {
		at = len(held)
	}
	events[0].Pieces = append(events[0].Pieces, Piece{Kind: Stop, Block: b})
	return slices.Insert(held, at, events...)
}

// PlaceItem inserts a block's JSON in a list of content: text before the first
// item that isCall accepts, and a call at the end.
func PlaceItem(list *Node, b *Block, item string, isCall func(*Node) bool) {
	if at := slices.IndexFunc(list.Children(), isCall); at >= 0 && !b.Call {
		list.Insert(at, item)
	} else {
		list.Append(item)
	}
}

// Chunks cuts an added text into the pieces in which it is streamed.
func (r *Reply) Chunks(text string) []string {
	if r.chunkSize == 0 {
		return []string{text}
	}
	const most = 2000
	var chunks []string
	for step := max(r.chunkSize, len(text)/most); text != ""; {
		n := min(step, len(text))
		if space := strings.LastIndexByte(text[:n], ' '); n < len(text) && space > step/2 {
			n = space
		}
		for n < len(text) && !utf8.RuneStart(text[n]) {
			n++
		}
		chunks, text = append(chunks, text[:n]), text[n:]
	}
	return chunks
}

// FinishOf returns the finish for a provider's word, given the words for each.
func FinishOf(word string, words map[string]llm.Finish) llm.Finish {
	if finish, ok := words[word]; ok {
		return finish
	}
	return llm.FinishOther
}
