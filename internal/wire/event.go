package wire

import (
	"bufio"
	"slices"
	"strings"

	"github.com/modelhook/modelhook/internal/jsontree"
)

// Event is one event of a stream, or a whole reply body.
type Event struct {
	// Name is the SSE event name, if it has one.
	Name string
	Data string
	// Bare data is written without SSE framing.
	Bare bool
	// Idle events carry no content, and may pass ahead of events that are held.
	Idle bool
	// Pieces are the parts of text and tool calls that the event holds.
	Pieces []Piece

	raw     string // as received; empty for an event that we made
	lead    string // in an array stream, what came between it and the one before
	tree    *Node
	err     error
	dropped bool
}

// NewEvent returns an event whose data is a filled [jsontree.Format] template.
func NewEvent(name, template string, args ...any) *Event {
	return &Event{Name: name, Data: jsontree.Format(template, args...)}
}

// JSON returns the event's data for reading and editing, or nil if it is not an object.
func (e *Event) JSON() *Node {
	if e.tree == nil && e.err == nil && strings.HasPrefix(strings.TrimLeft(e.Data, " \t\r\n\uFEFF"), "{") {
		e.tree, e.err = jsontree.Parse(strings.TrimPrefix(e.Data, "\uFEFF"))
	}
	return e.tree
}

// Type returns the "type" field of the data, or else the event's name.
func (e *Event) Type() string {
	if t := e.JSON().Get("type"); t.IsString() {
		return t.Str()
	}
	return e.Name
}

// Rename changes the event's type, in its name and in its data.
func (e *Event) Rename(name string) {
	if e.Type() != name {
		e.Name, e.raw = name, ""
		e.JSON().Get("type").SetStr(name)
	}
}

// Drop keeps the event from being sent.
func (e *Event) Drop() { e.dropped = true }

// Dropped reports whether the event will not be sent.
func (e *Event) Dropped() bool { return e.dropped }

// Size is the number of bytes that the event came in.
func (e *Event) Size() int { return max(len(e.raw), len(e.Data)) }

// Body returns the data, with any edits.
func (e *Event) Body() string {
	if e.tree.Edited() {
		return e.tree.Document()
	}
	return e.Data
}

// frame returns the event as SSE.
func (e *Event) frame() string {
	switch {
	case e.raw != "" && !e.tree.Edited():
		return e.raw
	case e.Bare:
		return e.Body()
	}
	var b strings.Builder
	b.Grow(len(e.Name) + len(e.Data) + 32)
	if e.raw == "" && e.Name != "" {
		b.WriteString("event: " + e.Name + "\n")
	}
	for rest := strings.TrimPrefix(e.raw, "\uFEFF"); rest != ""; {
		var line string
		line, rest = cutLine(rest)
		if field, _, _ := strings.Cut(line, ":"); line != "" && slices.Contains([]string{"", "event", "id", "retry"}, field) {
			b.WriteString(line + "\n")
		}
	}
	// A line break in JSON can only be white space.
	b.WriteString("data: ")
	b.WriteString(strings.ReplaceAll(e.Body(), "\n", " "))
	b.WriteString("\n\n")
	return b.String()
}

// cutLine cuts at the first LF, CR or CRLF.
func cutLine(s string) (line, rest string) {
	i := lineEnd(s)
	if i == len(s) {
		return s, ""
	}
	if strings.HasPrefix(s[i:], "\r\n") {
		return s[:i], s[i+2:]
	}
	return s[:i], s[i+1:]
}

// lineEnd returns the index of the first LF or CR, or else len(s). It looks a window
// at a time, so that a text with only one of the two is not searched to its end for the other.
func lineEnd(s string) int {
	const window = 512
	for from := 0; from < len(s); from += window {
		part := s[from:min(from+window, len(s))]
		lf := strings.IndexByte(part, '\n')
		if lf >= 0 {
			part = part[:lf]
		}
		if cr := strings.IndexByte(part, '\r'); cr >= 0 {
			return from + cr
		} else if lf >= 0 {
			return from + lf
		}
	}
	return len(s)
}

// StartsAsSSE reports whether a body opens with an SSE field or comment. It consumes
// nothing, and waits for no more than that field's name.
func StartsAsSSE(body *bufio.Reader) bool {
	for n := 1; ; n++ {
		head, err := body.Peek(n)
		if err != nil {
			return false
		}
		if head[n-1] == ':' {
			return slices.Contains([]string{"", "data", "event", "id", "retry"}, strings.TrimLeft(string(head[:n-1]), "\r\n\uFEFF"))
		}
	}
}

// parseFrame reads one SSE event.
func parseFrame(raw string) *Event {
	ev := &Event{raw: raw}
	rest := strings.TrimPrefix(raw, "\uFEFF")
	if strings.HasPrefix(rest, "{") {
		ev.Data, ev.Bare = rest, true
		return ev
	}
	data := make([]string, 0, 1)
	for rest != "" {
		var line string
		line, rest = cutLine(rest)
		switch field, value, _ := strings.Cut(line, ":"); field {
		case "event":
			ev.Name = strings.TrimPrefix(value, " ")
		case "data":
			data = append(data, strings.TrimPrefix(value, " "))
		}
	}
	ev.Data = strings.Join(data, "\n")
	ev.Idle = ev.Data == "" && strings.Contains(raw, ":") // a comment
	return ev
}
