package journal

import (
	"hash/maphash"
	"slices"
	"strings"

	"github.com/modelhook/modelhook/internal/jsontree"
	"github.com/modelhook/modelhook/internal/wire"
)

// A Draft is one version of a request, cut into its fields and the items of its
// lists. An agent resends its whole history with each call, so calls share nearly
// all these pieces. It uses the request's own memory.
type Draft struct {
	pieces []string
	layout []byte
}

// What a piece is in its request.
const (
	member  = iota // a key with its value; a credential is known by its key
	listKey        // the key of a list, whose items follow
	item
)

// NewDraft notes a request as it stands.
func NewDraft(root *jsontree.Node) (d Draft) {
	for _, n := range root.Children() {
		if !n.IsArray() {
			d.pieces, d.layout = append(d.pieces, n.Member()), append(d.layout, member)
			continue
		}
		d.pieces = append(slices.Grow(d.pieces, len(n.Children())+64), jsontree.Quote(n.Key()))
		d.layout = append(slices.Grow(d.layout, len(n.Children())+64), listKey)
		for _, kid := range n.Children() {
			d.pieces, d.layout = append(d.pieces, kid.Raw()), append(d.layout, item)
		}
	}
	return d
}

// A body is a draft that is kept. It holds no pointers for the collector to follow.
type body struct {
	chunks []int32
	layout []byte
}

// chunks holds each different piece once.
type chunks struct {
	all    []chunk
	free   []int32
	byHash map[uint64]int32
	size   int
}

type chunk struct {
	text string
	hash uint64
	uses int
}

const chunkOverhead = 64

var seed = maphash.MakeSeed()

// add returns the chunk for a piece. clean makes the text to keep, if it is new.
func (s *chunks) add(piece string, clean func() string) int32 {
	hash := maphash.String(seed, piece)
	id, ok := s.byHash[hash]
	if ok {
		return id
	}
	if s.byHash == nil {
		s.byHash = map[uint64]int32{}
	}
	if last := len(s.free) - 1; last >= 0 {
		id, s.free = s.free[last], s.free[:last]
	} else {
		id, s.all = int32(len(s.all)), append(s.all, chunk{})
	}
	s.all[id], s.byHash[hash] = chunk{text: clean(), hash: hash}, id
	s.size += len(s.all[id].text) + chunkOverhead
	return id
}

func (s *chunks) release(id int32) {
	if s.all[id].uses--; s.all[id].uses == 0 {
		delete(s.byHash, s.all[id].hash)
		s.size -= len(s.all[id].text) + chunkOverhead
		s.all[id], s.free = chunk{}, append(s.free, id)
	}
}

// keep stores version n. The later ones are stored already.
func (j *Journal) keep(c *Call, drafts []Draft, n int, filters Filters) {
	var next []string
	if n+1 < len(drafts) {
		next = drafts[n+1].pieces
	} else {
		filters.Hide = nil // this is what was sent
	}
	d := drafts[n]
	b := body{make([]int32, len(d.pieces)), d.layout}
	for i, piece := range d.pieces {
		// Most of a version is the very same memory as the next, counted from one end
		// or the other, and that compares at once.
		if fromEnd := i + len(next) - len(d.pieces); i < len(next) && next[i] == piece {
			b.chunks[i] = c.versions[n+1].chunks[i]
		} else if fromEnd >= 0 && next[fromEnd] == piece {
			b.chunks[i] = c.versions[n+1].chunks[fromEnd]
		} else {
			b.chunks[i] = j.chunks.add(piece, func() string { return filters.clean(piece, d.layout[i]) })
		}
		j.chunks.all[b.chunks[i]].uses++
	}
	c.versions[n], c.size = b, c.size+4*len(b.chunks)+cap(b.layout)
}

func (f Filters) clean(piece string, kind byte) string {
	if f.Hide != nil && kind == item {
		piece = wire.RewriteJSON(piece, f.Hide)
	} else if f.Hide != nil && kind == member {
		piece = wire.RewriteJSON("{"+piece+"}", f.Hide)
		piece = piece[1 : len(piece)-1]
	}
	return own(piece, f.Mask)
}

// Request returns the request as hooks left it, or nil if it could not be read or is gone.
func (c *Call) Request() *wire.Request { return c.Version(c.edits) }

// Version returns the request after that many edits; 0 is the agent's own.
func (c *Call) Version(n int) *wire.Request {
	var members [][]string // each a key with its value, or a list's key and then its items
	var lists []bool
	c.journal.mu.Lock()
	if n >= 0 && n < len(c.versions) {
		for i, id := range c.versions[n].chunks {
			if kind := c.versions[n].layout[i]; kind != item {
				members, lists = append(members, nil), append(lists, kind == listKey)
			}
			members[len(members)-1] = append(members[len(members)-1], c.journal.chunks.all[id].text)
		}
	}
	c.journal.mu.Unlock()
	texts := make([]string, len(members))
	for i, pieces := range members {
		if texts[i] = pieces[0]; lists[i] {
			texts[i] += ":[" + strings.Join(pieces[1:], ",") + "]"
		}
	}
	req, err := wire.ReadRequest(c.Endpoint, "{"+strings.Join(texts, ",")+"}")
	if err != nil || len(members) == 0 {
		return nil
	}
	return req
}
