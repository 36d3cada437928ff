package conv

import (
	"time"

	"github.com/modelhook/modelhook/llm"
)

// Answer is a reply that no model makes now, and how to deliver it.
type Answer struct {
	Reply llm.Reply
	// Model, if set, is the model that the reply names in place of the request's.
	Model string
	// Error, if set, replaces the reply, or ends its stream after Error.After events.
	Error *Error
	// Delay comes before the first byte, and Pace between events.
	Delay, Pace time.Duration
	// Duration, if set, is spread over the gaps between events in place of Pace.
	Duration time.Duration
	// ChunkSize is about how many bytes of text an event carries. Zero is the default.
	ChunkSize int
	// CutAfter, if not nil, breaks the connection after that many events, and before
	// the last one at the latest. A reply that is not streamed is broken halfway.
	CutAfter *int
}

// Error is a provider's error.
type Error struct {
	Status     int
	Message    string
	RetryAfter time.Duration
	// After, if not nil, makes it an error event that follows that many events of a
	// stream, and comes before the last one at the latest.
	After *int
}

// Miss is the error for a call that a script or a cassette has no answer for. Any
// other error of theirs, such as a failed expectation, is never forwarded.
type Miss string

func (m Miss) Error() string { return string(m) }
