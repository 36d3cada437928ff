package agents

import (
	"regexp"
	"strings"
)

// Mask replaces text that changes by itself from one run to the next.
type Mask struct {
	Pattern *regexp.Regexp
	// With may refer to the pattern's groups, as in [regexp.Regexp.Expand].
	With string
}

// NewMask compiles a pattern that is known to be valid.
func NewMask(pattern, with string) Mask { return Mask{regexp.MustCompile(pattern), with} }

// Volatile returns the masks for the text that the named agent writes itself.
func Volatile(name string) []Mask {
	for i := range table {
		if table[i].name == name {
			return table[i].volatile
		}
	}
	return nil
}

// contextTags enclose what agents add to a user's message.
var contextTags = []string{"system-reminder", "environment_context", "session_context", "current_datetime"}

// CutContext splits a user message around the first block that an agent added to
// it. The block is empty if there is none.
func CutContext(text string) (before, block, after string) {
	start, end := len(text), len(text)
	for _, tag := range contextTags {
		if i := strings.Index(text[:start], "<"+tag+">"); i >= 0 {
			if n := strings.Index(text[i:], "</"+tag+">"); n >= 0 {
				start, end = i, i+n+len("</"+tag+">")
			}
		}
	}
	return text[:start], text[start:end], text[end:]
}
