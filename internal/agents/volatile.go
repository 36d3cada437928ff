package agents

import (
	"regexp"
	"slices"
	"sync"
)

// lazy compiles a pattern on first use, which keeps it out of the start-up time.
func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// Mask replaces text that changes by itself from one run to the next.
type Mask func(text string) string

// NewMask takes a pattern that is known to be valid. The replacement may refer to
// its groups, as in [regexp.Regexp.Expand].
func NewMask(pattern, with string) Mask {
	re := lazy(pattern)
	return func(text string) string { return re().ReplaceAllString(text, with) }
}

// unordered sorts the matches of a pattern among themselves. Agents list skills and
// subagents as the file system yields them, which differs between runs and machines.
func unordered(pattern string) Mask {
	re := lazy(pattern)
	return func(text string) string {
		entries := re().FindAllString(text, -1)
		slices.Sort(entries)
		return re().ReplaceAllStringFunc(text, func(string) (next string) {
			next, entries = entries[0], entries[1:]
			return next
		})
	}
}

// Listings put in order the skills and subagents that any agent lists for its model.
var Listings = []Mask{
	unordered(`(?s)<skill>.*?</skill>`),
	unordered(`(?s)<subagent>.*?</subagent>`),
	unordered(`\n- [\w:.-]+(?::| ->) .*`),
}

// Volatile returns the masks for the text that the named agent writes itself.
func Volatile(name string) []Mask {
	for i := range table {
		if table[i].name == name {
			return table[i].volatile
		}
	}
	return nil
}
