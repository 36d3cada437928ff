package cassette

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/modelhook/modelhook/internal/conv"
)

const (
	diffContext = 40 // characters shown on each side of a change
	diffLength  = 80 // characters shown of the change itself
	recordAgain = "record again, or add the call with --on-miss forward and --record"
)

// explain describes how a call differs from the nearest recording.
func (m *matcher) explain(path string, q query, recordings []*recording) conv.Miss {
	if len(recordings) == 0 {
		return conv.Miss(path + " holds no calls: " + recordAgain)
	}
	c := m.nearest(q, recordings)
	head := fmt.Sprintf("no recording matches this call; the nearest is %s:%d", path, c.recorded.number)
	for list, got := range q.counted {
		want := c.recordedList(list).items()
		if i := c.common(want, got); i < max(len(want), len(got)) {
			return conv.Miss(head + c.describe(want[i:], got[i:]))
		}
	}
	return conv.Miss(fmt.Sprintf("%s, and the model differs:\n  - %s\n  + %s\nto allow that, add --replay-ignore model", head, c.recorded.Model, q.model))
}

// nearest prefers the same kind of call, then the longest shared conversation. The
// model comes last, because an agent may choose it from the prompt that changed.
func (m *matcher) nearest(q query, recordings []*recording) *comparison {
	var best *comparison
	var bestScore []int
	for _, r := range recordings {
		c := m.compare(q, r)
		score := []int{point(r.Kind == q.kind)}
		for list, got := range q.counted {
			want := c.recordedList(list).items()
			n := c.common(want, got)
			score = append(score, n, -max(len(want)-len(got), len(got)-len(want)), 0)
			if n < min(len(want), len(got)) {
				a, b := c.texts(want[n], got[n])
				start, end := shared([]rune(a), []rune(b))
				score[len(score)-1] = start + end
			}
		}
		if score = append(score, point(c.sameModel())); slices.Compare(score, bestScore) > 0 {
			best, bestScore = c, score
		}
	}
	return best
}

func point(b bool) int {
	if b {
		return 1
	}
	return 0
}

// common counts the items at the start of both lists that are equal.
func (c *comparison) common(want, got []placed) int {
	n := 0
	for n < min(len(want), len(got)) && c.equal(want[n], got[n]) {
		n++
	}
	return n
}

// kindHelp names each kind of item, and the value of --replay-ignore that covers it.
var kindHelp = map[conv.Kind]struct{ name, ignore string }{
	conv.System:   {"the system text", "system"},
	conv.User:     {"a user message", ""},
	conv.Model:    {"the model's text", ""},
	conv.ToolCall: {"a call to", ""},
	conv.Result:   {"the result of", "results"},
	conv.Media:    {"an attachment", ""},
	toolKind:      {"the tool", "tool-descriptions"},
	schemaKind:    {"the reply's schema", ""},
}

func label(p placed) string { return strings.TrimSpace(kindHelp[p.Kind].name + " " + p.Name) }

// describe shows the difference between the first items of two lists, of which one may be empty.
func (c *comparison) describe(want, got []placed) string {
	if len(want) == 0 || len(got) == 0 || want[0].Kind != got[0].Kind || want[0].Name != got[0].Name {
		return c.describeOther(want, got)
	}
	was, is := c.texts(want[0], got[0])
	a, b := []rune(was), []rune(is)
	start, end := shared(a, b)
	advice := "--mask " + shellQuote(suggestMask(a, b, start, end))
	if ignore := kindHelp[got[0].Kind].ignore; ignore != "" {
		advice += " or --replay-ignore " + ignore
	}
	return fmt.Sprintf(", and %s differs:\n  - %s\n  + %s\nto allow that, add %s; otherwise record again",
		label(got[0]), excerpt(a, start, end), excerpt(b, start, end), advice)
}

// describeOther shows an item that was added, removed or replaced.
func (m *matcher) describeOther(want, got []placed) string {
	shown, advice := [2]string{"(nothing more)", "(nothing more)"}, recordAgain
	for i, items := range [][]placed{want, got} {
		if len(items) == 0 {
			continue
		}
		shown[i] = label(items[0]) + ": " + excerpt([]rune(m.text(items[0])), 0, 0)
		if ignore := map[conv.Kind]string{toolKind: "tools", conv.System: "system"}[items[0].Kind]; ignore != "" {
			advice = "to allow that, add --replay-ignore " + ignore + "; otherwise record again"
		}
	}
	return fmt.Sprintf(", and they part here:\n  - %s\n  + %s\n%s", shown[0], shown[1], advice)
}

// shared returns how many characters, in whole words, two texts share at each end.
func shared(a, b []rune) (start, end int) {
	inWord := func(r rune) bool { return r < unicode.MaxLatin1 && (unicode.IsLetter(r) || unicode.IsDigit(r)) }
	shorter := min(len(a), len(b))
	for start < shorter && a[start] == b[start] {
		start++
	}
	for n := 0; n < diffContext && start > 0 && inWord(a[start-1]); n++ {
		start--
	}
	for end < shorter-start && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	for n := 0; n < diffContext && end > 0 && inWord(a[len(a)-end]); n++ {
		end--
	}
	return start, end
}

// excerpt puts the changed part of a text, with its surroundings, on one line.
func excerpt(text []rune, start, end int) string {
	from, to := max(start-diffContext, 0), min(min(len(text)-end, start+diffLength)+diffContext, len(text))
	shown := strings.ReplaceAll(string(text[from:to]), "\n", `\n`)
	if from > 0 {
		shown = "…" + shown
	}
	if to < len(text) {
		shown += "…"
	}
	return shown
}

var number = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\d[\d.]*$`) })

// suggestMask returns a pattern that covers the first change in both texts.
func suggestMask(a, b []rune, start, end int) string {
	lead := string(a[max(start-diffContext/2, 0):start])
	lead = regexp.QuoteMeta(lead[strings.LastIndexByte(lead, '\n')+1:])
	was, is := string(a[start:len(a)-end]), string(b[start:len(b)-end])
	switch {
	case lead == "":
		firstLine := func(text []rune) string {
			line, _, _ := strings.Cut(string(text[start:min(len(text), start+diffContext)]), "\n")
			return regexp.QuoteMeta(line)
		}
		lines := slices.DeleteFunc([]string{firstLine(a), firstLine(b)}, func(s string) bool { return s == "" })
		return "(" + strings.Join(lines, "|") + ").*"
	case number().MatchString(was) && number().MatchString(is):
		return lead + `[\d.]+`
	case !strings.ContainsFunc(was+is, unicode.IsSpace):
		return lead + `\S*`
	}
	return lead + ".*"
}

func shellQuote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
