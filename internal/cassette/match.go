package cassette

import "slices"

// chain is a recorded list without the items that do not count, last item first.
type chain struct {
	placed
	before *chain
	length int
}

func (c *chain) len() int {
	if c == nil {
		return 0
	}
	return c.length
}

func (c *chain) items() []placed {
	items := make([]placed, 0, c.len())
	for ; c != nil; c = c.before {
		items = append(items, c.placed)
	}
	slices.Reverse(items)
	return items
}

// matcher compares live calls with recordings.
type matcher struct {
	masker
	chains map[chainKey]*chain
}

type chainKey struct {
	end *node
	setting
}

// chain returns the list that ends at a node. Chains share their starts as nodes do.
func (m *matcher) chain(end *node, s setting) *chain {
	var missing []*node
	var c *chain
	for known := false; end != nil; end = end.parent {
		if c, known = m.chains[chainKey{end, s}]; known {
			break
		}
		missing = append(missing, end)
	}
	for _, n := range slices.Backward(missing) {
		if p := (placed{n.item, s}); m.counts(p) {
			c = &chain{p, c, c.len() + 1}
		}
		m.chains[chainKey{n, s}] = c
	}
	return c
}

// query is a live call without the items that do not count.
type query struct {
	*request
	counted [3][]placed
}

func (m *matcher) query(r *request) query {
	q := query{request: r}
	for list, items := range r.lists {
		for _, it := range items {
			if p := (placed{it, r.setting}); m.counts(p) {
				q.counted[list] = append(q.counted[list], p)
			}
		}
	}
	return q
}

func (m *matcher) sameModel(q query, r *recording) bool {
	return m.ignores("model") || m.userMasks(q.model) == m.userMasks(r.Model)
}

// matches compares from the end, where calls differ soonest.
func (m *matcher) matches(q query, r *recording) bool {
	for list, items := range q.counted {
		c := m.chain(r.ends[list], r.setting)
		if c.len() != len(items) {
			return false
		}
		for ; c != nil; c = c.before {
			if !m.equal(c.placed, items[c.length-1]) {
				return false
			}
		}
	}
	return m.sameModel(q, r)
}
