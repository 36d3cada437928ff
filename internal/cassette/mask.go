package cassette

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/modelhook/modelhook/internal/agents"
	"github.com/modelhook/modelhook/internal/conv"
)

const (
	weekday = `(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?`
	month   = `(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}`
	clock   = `\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AP]M)?(?:Z| ?[+-]\d\d(?::?\d\d)?| [A-Z]{3,4}\b)?`
)

// genericMasks apply to every client, a line at a time, and never to the user's own words.
var genericMasks = []agents.Mask{
	agents.NewMask(`(^|[^\w/.>-])(?:/private)?(?:/tmp|/var/folders/[^/]+/[^/]+/T)\b`, "$1<tmp>"),
	agents.NewMask(`<tmp>/(?:tmp[\w.-]+|[\w.-]*\d[\w.-]*)`, "<tmp>/<any>"),
	agents.NewMask(`(^|[^\w/.>-])(?:/root\b|/(?:home|Users)/[\w.-]+)`, "$1<home>"),
	agents.NewMask(`[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}|\b[0-9a-f]{16,}\b|\b(?:toolu|call|msg|req|resp)_[0-9A-Za-z]{16,}`, "<id>"),
	agents.NewMask(`\b\d{4}[-/]\d\d[-/]\d\d(?:[T ]`+clock+`)?`, "<date>"),
	agents.NewMask(`\b`+weekday+`(?:`+month+` +\d\d?|\d\d? `+month+`)(?:,? \d{4}\b(?:,? `+clock+`)?| +`+clock+`(?: \d{4}\b)?)`, "<date>"),
	agents.NewMask(`\b\d\d:\d\d:\d\d(?:\.\d+)?\b`, "<time>"),
	agents.NewMask(`\b(?:\d+m)?\d+(?:\.\d+)?(?:e-\d+)? ?(?:[mnuµ]?s|secs?|(?:milli)?seconds?)\b`, "<duration>"),
	agents.NewMask(`(?i)((?:duration|elapsed|wall_time)\w*\\?"?[:=>] ?)\d[\d.]*(?:e-?\d+)?`, "$1<duration>"),
	agents.NewMask(`(?i)\b((?:pid|ppid|pgid|process id)s?\\?"?[:= ]+)\d+`, "$1<pid>"),
	agents.NewMask(`(?i)\b(OS version: ).*`, "$1<any>"),
	agents.NewMask(`^[0-9a-f]{7} `, "<commit> "),
	agents.NewMask(`^\[\S+ (\(root-commit\) )?[0-9a-f]{7,12}\]`, "[<commit>]"),
}

// maxCached bounds the masked texts that a long-lived server remembers.
const maxCached = 1 << 16

// masker turns items into the text by which they are compared.
type masker struct {
	masks  []*regexp.Regexp
	ignore []string
	cache  map[placed]string
}

// placed is an item with the setting that it was sent in.
type placed struct {
	item
	setting
}

func (m *masker) ignores(what string) bool { return slices.Contains(m.ignore, what) }

// counts reports whether an item takes part in the match.
func (m *masker) counts(p placed) bool {
	switch p.Kind {
	case conv.System:
		return !m.ignores("system") && m.text(p) != ""
	case conv.User:
		return m.text(p) != ""
	case toolKind:
		return !m.ignores("tools")
	default:
		return true
	}
}

func (m *masker) equal(a, b placed) bool {
	return a.item == b.item || a.Kind == b.Kind && a.Name == b.Name && m.text(a) == m.text(b)
}

func (m *masker) text(p placed) string {
	if p.Kind == toolKind && m.ignores("tool-descriptions") || p.Kind == conv.Result && m.ignores("results") {
		return ""
	}
	text, ok := m.cache[p]
	if !ok {
		if len(m.cache) == maxCached {
			clear(m.cache)
		}
		text = m.mask(p)
		m.cache[p] = text
	}
	return text
}

func (m *masker) mask(p placed) string {
	folders := mover([][2]string{{p.Cwd, "<cwd>"}, {p.Home, "<home>"}, {p.Temp, "<tmp>"}})
	volatile := func(text string) string { return maskVolatile(p.Agent, folders(m.userMasks(text))) }
	if p.Kind == conv.System || p.Kind == conv.User || p.Kind == toolKind {
		unsorted := volatile
		volatile = func(text string) string { return applyMasks(agents.Listings, unsorted(text)) }
	}
	var text string
	switch p.Kind {
	case conv.Media:
		text = p.Text
	case conv.User:
		text = m.maskPrompt(p, volatile)
	default:
		text = volatile(p.Text) + "\n" + canonical(p.JSON.mapStrings(volatile), p.Kind == toolKind)
	}
	// A second pass lets a mask be written from what a miss shows.
	return strings.TrimSpace(m.userMasks(strings.TrimSpace(text)))
}

// maskPrompt masks the blocks that an agent added, and only two folders in the user's own words.
func (m *masker) maskPrompt(p placed, volatile func(string) string) string {
	folders := mover([][2]string{{p.Cwd, "<cwd>"}, {p.Home, "<home>"}})
	var b strings.Builder
	for rest := m.userMasks(p.Text); rest != ""; {
		var own, added string
		own, added, rest = agents.CutContext(rest)
		b.WriteString(folders(own))
		if !m.ignores("system") {
			b.WriteString(volatile(added))
		}
	}
	return b.String()
}

func (m *masker) userMasks(text string) string {
	for _, mask := range m.masks {
		text = mask.ReplaceAllLiteralString(text, "")
	}
	return text
}

func maskVolatile(agent, text string) string {
	text = applyMasks(agents.Volatile(agent), text)
	// A command's output may come inside JSON, with its line ends escaped.
	lines := strings.Split(strings.ReplaceAll(text, `\n`, "\n"), "\n")
	for i, line := range lines {
		if strings.ContainsAny(line, "/0123456789") { // most lines are prose, and the patterns are slow
			lines[i] = applyMasks(genericMasks, line)
		}
	}
	return strings.Join(lines, "\n")
}

func applyMasks(masks []agents.Mask, text string) string {
	for _, mask := range masks {
		text = mask(text)
	}
	return text
}

// canonical sorts the keys of JSON and, in a schema, the choices of each enum.
func canonical(r rawJSON, isSchema bool) string {
	var v any
	dec := json.NewDecoder(strings.NewReader(string(r)))
	dec.UseNumber()
	if dec.Decode(&v) != nil {
		return string(r)
	}
	if isSchema {
		sortEnums(v)
	}
	return encode(v)
}

func sortEnums(schema any) {
	switch v := schema.(type) {
	case []any:
		for _, child := range v {
			sortEnums(child)
		}
	case map[string]any:
		for key, child := range v {
			if choices, ok := child.([]any); ok && key == "enum" {
				slices.SortFunc(choices, func(a, b any) int { return cmp.Compare(encode(a), encode(b)) })
			} else {
				sortEnums(child)
			}
		}
	}
}

// mover returns a function that replaces each pair's first folder with its second,
// wherever a path starts with it. The longest folder wins.
func mover(pairs [][2]string) func(string) string {
	pairs = slices.DeleteFunc(pairs, func(p [2]string) bool { return len(p[0]) < 2 || p[1] == "" })
	slices.SortStableFunc(pairs, func(a, b [2]string) int { return cmp.Compare(len(b[0]), len(a[0])) })
	return func(text string) string {
		var b strings.Builder
		done := 0
		for i := 0; i < len(text); i++ {
			for _, p := range pairs {
				if end := i + len(p[0]); text[i] == p[0][0] && strings.HasPrefix(text[i:], p[0]) && startsPath(text, i) && endsName(text[end:]) {
					b.WriteString(text[done:i] + p[1])
					done, i = end, end-1
					break
				}
			}
		}
		return b.String() + text[done:]
	}
}

func inName(c byte) bool { return isAlphanumeric(c) || c == '_' || c == '-' || c == '.' }

// startsPath allows for an escape such as \n before the path, as in a script's string.
func startsPath(text string, i int) bool {
	return i == 0 || !inName(text[i-1]) || i > 1 && text[i-2] == '\\'
}

// endsName tells a sentence's full stop from the dot of a longer name.
func endsName(rest string) bool {
	rest = strings.TrimLeft(rest, ".")
	return rest == "" || !inName(rest[0])
}
