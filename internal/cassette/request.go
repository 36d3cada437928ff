package cassette

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/modelhook/modelhook/internal/conv"
)

// request is a live call with its secrets removed.
type request struct {
	setting
	kind  conv.CallKind
	model string
	lists [3][]item
	clean func(string) string
}

func newRequest(c *conv.Call) *request {
	clean := cleaner(c.Scrub)
	home, _ := os.UserHomeDir() // without one there is nothing to mask
	r := &request{kind: c.Kind, model: clean(c.Model), clean: clean,
		setting: setting{c.Agent, clean(c.Cwd), clean(home), clean(filepath.Clean(os.TempDir()))}}
	for _, p := range joinTurns(c.Parts) {
		it := item{Kind: p.Kind, Name: clean(p.Name)}
		if p.Kind == conv.ToolCall {
			it.JSON = toRaw(p.Text).mapStrings(clean)
		} else {
			it.Text = clean(p.Text)
		}
		list := messages
		if p.Kind == conv.System && len(r.lists[messages]) == 0 {
			list = system
		}
		r.lists[list] = append(r.lists[list], it)
	}
	for _, t := range c.Tools {
		name := strings.TrimPrefix(t.Namespace+"."+t.Name, ".")
		r.lists[tools] = append(r.lists[tools], item{toolKind, clean(name), clean(t.Description), toRaw(string(t.Parameters)).mapStrings(clean)})
	}
	slices.SortStableFunc(r.lists[tools], func(a, b item) int { return cmp.Compare(a.Name, b.Name) })
	if c.Schema != "" {
		r.lists[tools] = append(r.lists[tools], item{Kind: schemaKind, JSON: toRaw(c.Schema).mapStrings(clean)})
	}
	return r
}

// joinTurns gives each model turn the shape of a replayed one: one text, then the calls.
func joinTurns(parts []conv.Part) []conv.Part {
	var joined, calls []conv.Part
	var text strings.Builder
	endTurn := func() {
		if strings.TrimSpace(text.String()) != "" {
			joined = append(joined, conv.Part{Kind: conv.Model, Text: text.String()})
		}
		joined, calls = append(joined, calls...), nil
		text.Reset()
	}
	for _, p := range parts {
		switch p.Kind {
		case conv.Model:
			text.WriteString(p.Text)
		case conv.ToolCall:
			calls = append(calls, p)
		default:
			endTurn()
			joined = append(joined, p)
		}
	}
	endTurn()
	return joined
}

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

// mapStrings passes every string through f, and keeps all other bytes.
func (r rawJSON) mapStrings(f func(string) string) rawJSON {
	var b strings.Builder
	for rest := string(r); ; {
		start := strings.IndexByte(rest, '"')
		if start < 0 {
			return rawJSON(b.String() + rest)
		}
		end := start + 1
		for ; rest[end] != '"'; end++ {
			if rest[end] == '\\' {
				end++
			}
		}
		literal, text := rest[start:end+1], rest[start+1:end]
		if strings.Contains(text, `\`) {
			_ = json.Unmarshal([]byte(literal), &text) // a rawJSON is valid
		}
		if mapped := f(text); mapped != text {
			literal = encode(mapped)
		}
		b.WriteString(rest[:start])
		b.WriteString(literal)
		rest = rest[end+1:]
	}
}
