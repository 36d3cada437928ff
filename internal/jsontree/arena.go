package jsontree

import (
	"math/bits"
	"sync"
)

// An Arena is the memory of one large document, kept for the next. Fresh memory for
// each would cost more, in cache misses and collection, than reading the document.
// A nil Arena takes its memory from the heap.
type Arena struct {
	// Text is room for the document's bytes.
	Text []byte

	pool   *sync.Pool
	tokens []token
	nodes  slab[Node]
	kids   slab[*Node]
}

// arenas has a pool for each power of two, so that a small text never holds a large buffer.
var arenas [bits.UintSize + 1]sync.Pool

// NewArena returns an arena whose Text is size bytes long.
func NewArena(size int) *Arena {
	pool := &arenas[bits.Len(uint(size))]
	a, ok := pool.Get().(*Arena)
	if !ok {
		a = &Arena{pool: pool}
	}
	if cap(a.Text) < size {
		a.Text = make([]byte, size+size/8) // a conversation grows with each call
	}
	a.Text = a.Text[:size]
	return a
}

// Release gives the arena up for reuse. Nothing may use its text or its nodes after
// that, or a string from any method of theirs but [Node.Str].
func (a *Arena) Release() {
	if scrambleReleased {
		for i := range a.Text {
			a.Text[i] = '#'
		}
	}
	a.nodes.reset()
	a.kids.reset()
	a.pool.Put(a)
}

func (a *Arena) newTokens(count int) []token {
	if a == nil || cap(a.tokens) < count {
		return make([]token, 0, count)
	}
	return a.tokens[:0]
}

func (a *Arena) newNodes(count int) ([]Node, []*Node) {
	if a == nil {
		return make([]Node, count), make([]*Node, count)
	}
	return a.nodes.take(count), a.kids.take(count)
}

// A slab hands out parts of one array, and what does not fit from the heap. The next
// document gets an array as large as this one needed.
type slab[T any] struct {
	items  []T
	wanted int
}

// maxSlab keeps a document of many tiny values from holding its memory after it is done.
const maxSlab = 1 << 15

func (s *slab[T]) take(count int) []T {
	if s.wanted += count; s.wanted > len(s.items) {
		return make([]T, count)
	}
	return s.items[s.wanted-count : s.wanted : s.wanted]
}

func (s *slab[T]) reset() {
	if size := min(s.wanted+s.wanted/8, maxSlab); s.wanted > len(s.items) && size > len(s.items) {
		s.items = make([]T, size)
	} else {
		clear(s.items[:min(s.wanted, len(s.items))])
	}
	s.wanted = 0
}
