package wire

import (
	"slices"

	"github.com/modelhook/modelhook/internal/conv"
)

func (r *Request) applySystem(system []string) {
	old := slices.DeleteFunc(slices.Clone(r.Parts), func(p Part) bool { return p.Kind != conv.System || !p.Value.HasText() })
	texts, before, after := alignSystem(partTexts(old), system)
	for i, p := range old {
		r.SetText(p, texts[i])
	}
	r.addSystemAround(before, after)
}

// alignSystem returns a new text for each old one, "" where it is gone. Strings that
// are unchanged stay where they are, and the rest are paired in order. New ones go
// before all the others or after them.
func alignSystem(old, system []string) (texts, before, after []string) {
	for start := true; len(old)+len(system) > 0; start = false {
		i, j := nextCommon(old, system)
		paired := make([]string, i)
		copy(paired, system[:j])
		if extra := system[min(i, j):j]; start && i == 0 && len(old) > 0 {
			before = extra
		} else {
			after = append(after, extra...)
		}
		texts = slices.Concat(texts, paired, old[i:min(i+1, len(old))])
		old, system = old[min(i+1, len(old)):], system[min(j+1, len(system)):]
	}
	return texts, before, after
}

func (r *Request) addSystemAround(before, after []string) {
	for _, text := range slices.Backward(before) {
		r.addSystem(text, true)
	}
	for _, text := range after {
		r.addSystem(text, false)
	}
}

// nextCommon returns the positions of the first string of b that is also in a,
// or their lengths if there is none.
func nextCommon(a, b []string) (i, j int) {
	for j, s := range b {
		if i := slices.Index(a, s); i >= 0 {
			return i, j
		}
	}
	return len(a), len(b)
}

func (r *Request) addSystem(text string, first bool) {
	if text != "" {
		r.Reread()
		r.Dialect.AddSystem(r, text, first)
	}
}
