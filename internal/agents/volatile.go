package agents

import (
	"regexp"
	"sync"
)

// lazy compiles a pattern on first use, which keeps it out of the start-up time.
func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// Mask replaces text that changes by itself from one run to the next.
type Mask struct {
	pattern func() *regexp.Regexp
	with    string
}

// NewMask takes a pattern that is known to be valid. The replacement may refer to
// its groups, as in [regexp.Regexp.Expand].
func NewMask(pattern, with string) Mask { return Mask{lazy(pattern), with} }

// Apply returns text with every match replaced.
func (m Mask) Apply(text string) string { return m.pattern().ReplaceAllString(text, m.with) }

// Volatile returns the masks for the text that the named agent writes itself.
func Volatile(name string) []Mask {
	for i := range table {
		if table[i].name == name {
			return table[i].volatile
		}
	}
	return nil
}
