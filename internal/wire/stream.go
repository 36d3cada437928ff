package wire

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"unsafe"
)

// MaxReply bounds one event, a reply that is not streamed, and all that is held of a stream.
const MaxReply = 64 << 20

// ErrReplyTooLarge reports that MaxReply was passed.
var ErrReplyTooLarge = fmt.Errorf("the reply, or one event of it, is larger than %d MiB", MaxReply>>20)

// Decoder cuts a stream into events.
type Decoder struct {
	scanner *bufio.Scanner
	array   bool
	// at is how far the pending event has been searched, so that a long one is read once.
	at int
	// lineStart is where its last line starts, in SSE.
	lineStart int
	// start, depth and inString track its element, in an array.
	start, depth    int
	begun, inString bool
}

// NewDecoder reads server-sent events from r, or the elements of a JSON array.
// buf is its first buffer.
func NewDecoder(r io.Reader, array bool, buf []byte) *Decoder {
	d := &Decoder{scanner: bufio.NewScanner(r), array: array}
	d.scanner.Buffer(buf, MaxReply)
	d.scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		end := 0
		if array {
			end = d.elementEnd(data)
		} else {
			end = d.frameEnd(data)
		}
		if end == 0 && atEOF && d.scanner.Err() == nil {
			end = len(data)
		}
		if end == 0 {
			return 0, nil, nil
		}
		d.at, d.lineStart = 0, 0
		return end, data[:end], nil
	})
	return d
}

// Frame returns the bytes of the next event, or io.EOF at a clean end. They are
// valid only until the next call.
func (d *Decoder) Frame() (string, error) {
	if d.begun = false; d.scanner.Scan() {
		return borrow(d.scanner.Bytes()), nil
	}
	switch err := d.scanner.Err(); {
	case err == nil:
		return "", io.EOF
	case errors.Is(err, bufio.ErrTooLong):
		return "", ErrReplyTooLarge
	default:
		return "", err
	}
}

// Next returns the next event, or io.EOF at a clean end.
func (d *Decoder) Next() (*Event, error) {
	if _, err := d.Frame(); err != nil {
		return nil, err
	}
	return d.Event(), nil
}

// Event returns the latest frame as an event, which stays valid.
func (d *Decoder) Event() *Event {
	raw := d.scanner.Text()
	if !d.array {
		return parseFrame(raw)
	}
	if !d.begun {
		return &Event{raw: raw, lead: raw}
	}
	return &Event{raw: raw, lead: raw[:d.start], Data: raw[d.start:]}
}

// borrow returns a string that is valid for as long as b is not written to.
func borrow(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// frameEnd returns the end of the first blank line, or 0.
func (d *Decoder) frameEnd(data []byte) int {
	for d.at < len(data) {
		i := d.at + lineEnd(borrow(data[d.at:]))
		if i == len(data) {
			d.at = i
			break
		}
		d.at = i + 1
		if data[i] == '\n' && i > 0 && data[i-1] == '\r' { // a CRLF that came in two reads
			d.lineStart = d.at
			continue
		}
		if data[i] == '\r' && d.at < len(data) && data[d.at] == '\n' {
			d.at++
		}
		if i == d.lineStart {
			return d.at
		}
		d.lineStart = d.at
	}
	return 0
}

// elementEnd returns the end of the first object, or 0.
func (d *Decoder) elementEnd(data []byte) int {
	for ; d.at < len(data); d.at++ {
		switch c := data[d.at]; {
		case d.inString && c == '\\':
			d.at++
		case c == '"':
			d.inString = !d.inString
		case d.inString:
		case c == '{':
			if d.depth++; d.depth == 1 {
				d.start, d.begun = d.at, true
			}
		case c == '}' && d.depth > 0:
			if d.depth--; d.depth == 0 {
				return d.at + 1
			}
		}
	}
	return 0
}

// Encoder frames events. One that is unchanged gets the bytes that it came in.
type Encoder struct {
	Array  bool
	opened bool
	closed bool
}

// Frame returns the bytes to send for ev.
func (e *Encoder) Frame(ev *Event) string {
	if !e.Array {
		return ev.frame()
	}
	if ev.Data == "" {
		if !e.opened && !strings.Contains(ev.lead, "[") && strings.Contains(ev.lead, "]") {
			return e.End()
		}
		e.opened, e.closed = true, true
		return ev.lead
	}
	lead, separator := ev.lead, ","
	if !e.opened {
		separator = "["
	}
	if e.opened = true; !strings.Contains(lead, separator) {
		lead = separator
	}
	return lead + ev.Body()
}

// End returns what closes a stream that we end ourselves.
func (e *Encoder) End() string {
	switch {
	case !e.Array || e.closed:
		return ""
	case !e.opened:
		return "[]"
	}
	return "]"
}
