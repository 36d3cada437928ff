package cassette

import (
	"encoding/json"
	"regexp"
	"strings"
	"sync"
)

// keyShapes are well-known credentials. Each starts with a literal, which keeps the search fast.
var keyShapes = sync.OnceValue(func() []*regexp.Regexp {
	return []*regexp.Regexp{
		regexp.MustCompile(`sk-[\w-]{20,}`),
		regexp.MustCompile(`sk_(?:live|test)_\w{16,}`),
		regexp.MustCompile(`AIza[\w-]{35,}`),
		regexp.MustCompile(`ya29\.[\w.-]{20,}`),
		regexp.MustCompile(`gh[opsur]_\w{30,}`),
		regexp.MustCompile(`github_pat_\w{30,}`),
		regexp.MustCompile(`glpat-[\w-]{20,}`),
		regexp.MustCompile(`npm_[A-Za-z0-9]{36}`),
		regexp.MustCompile(`xox[abeprs]-[\w-]{20,}`),
		regexp.MustCompile(`AKIA[A-Z0-9]{16}`),
		regexp.MustCompile(`ASIA[A-Z0-9]{16}`),
		regexp.MustCompile(`eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*`),
		regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY-----(?s:.*?-----END [A-Z ]*PRIVATE KEY-----|[\s\w+/=]*)`),
	}
})

// cleaner returns a function that removes key shapes and what scrub, if not nil, removes.
func cleaner(scrub func(string) string) func(string) string {
	clean := func(text string) string {
		if scrub != nil {
			text = scrub(text)
		}
		for _, shape := range keyShapes() {
			text = maskKeys(shape, text)
		}
		return text
	}
	return func(text string) string {
		if strings.Contains(text, `\`) && json.Valid([]byte(text)) { // escapes could hide a secret
			text = string(rawJSON(text).mapStrings(clean))
		}
		return clean(text)
	}
}

func maskKeys(shape *regexp.Regexp, text string) string {
	var b strings.Builder
	done := 0
	for _, m := range shape.FindAllStringIndex(text, -1) {
		afterEscape := m[0] > 1 && text[m[0]-2] == '\\'
		if m[0] == 0 || !isAlphanumeric(text[m[0]-1]) || afterEscape { // "task-…" is no key
			b.WriteString(text[done:m[0]] + "[REDACTED]")
			done = m[1]
		}
	}
	if done == 0 {
		return text
	}
	return b.String() + text[done:]
}

func isAlphanumeric(c byte) bool { return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z' }
