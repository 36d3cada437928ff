package session

// maxRecent is how many entries a [Recent] is sure to keep.
const maxRecent = 1024

// Recent is a map that forgets the entries that have gone longest unused. It keeps
// two generations, and drops the older when the newer is full.
type Recent[K comparable, V any] struct{ newer, older map[K]V }

// Get returns an entry, and counts that as a use.
func (r *Recent[K, V]) Get(key K) (V, bool) {
	value, ok := r.newer[key]
	if !ok {
		if value, ok = r.older[key]; ok {
			r.Put(key, value)
		}
	}
	return value, ok
}

// Put sets an entry.
func (r *Recent[K, V]) Put(key K, value V) {
	if _, ok := r.newer[key]; !ok && (r.newer == nil || len(r.newer) == maxRecent) {
		r.newer, r.older = map[K]V{}, r.newer
	}
	r.newer[key] = value
}
