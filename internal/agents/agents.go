// Package agents holds what is known of each coding agent: how to recognise its
// calls, what its tools are named, and how to launch it behind the proxy.
// Supporting another agent is one more row of the table in this file.
package agents

import (
	"iter"
	"net/http"
	"strings"

	"github.com/modelhook/modelhook/internal/conv"
)

// agent is one row of the table.
type agent struct {
	name string
	// marks recognise its calls; any one is enough.
	marks []mark
	// sessionHeader carries its own session id, if it sends one.
	sessionHeader string
	// cwdAfter and cwdBefore surround the working directory in its prompt.
	cwdAfter, cwdBefore string
	// classify returns the kind of a call and, for a subagent, its id if it has one.
	classify            func(Request) (kind conv.CallKind, thread string)
	retriesStreamErrors bool
	// program is the file name of its command, and recipe what that command needs
	// beyond the SDKs' variables.
	program string
	recipe  func(*Launch) error
	// usage shows how to start it by hand, with {url} for the proxy's address.
	usage string
	// volatile masks what differs between two of its runs on one task.
	volatile []Mask
}

// mark is a header that is present and starts with a prefix.
type mark struct{ header, prefix string }

var table = []agent{claudeCode, codex, geminiCLI}

// Request is what [Identify] needs of a model call.
type Request struct {
	Header http.Header
	// Stream and Schema say that the reply is to be streamed, and to fit a JSON Schema.
	Stream, Schema bool
	Tools          []string
	// Texts yields the system and user texts in order. It may be nil.
	Texts iter.Seq[string]
}

// Identity says who made a call, and for what.
type Identity struct {
	// Agent is empty for a client that is not in the table.
	Agent string
	// Session is the agent's own id for its session, and Thread that of a subagent.
	Session, Thread string
	Cwd             string
	Kind            conv.CallKind
	// RetriesStreamErrors says that the agent resends a call whose stream ended in
	// an error, without showing the message.
	RetriesStreamErrors bool
}

// Identify recognises the agent behind a call. An unknown client's calls are all Main.
func Identify(r Request) Identity {
	for i := range table {
		a := &table[i]
		if !a.sent(r.Header) {
			continue
		}
		kind, thread := a.classify(r)
		return Identity{
			Agent:               a.name,
			Session:             r.Header.Get(a.sessionHeader),
			Thread:              thread,
			Cwd:                 a.cwd(r.Texts),
			Kind:                kind,
			RetriesStreamErrors: a.retriesStreamErrors,
		}
	}
	return Identity{Kind: conv.Main}
}

func (a *agent) sent(h http.Header) bool {
	for _, m := range a.marks {
		if v := h.Get(m.header); v != "" && strings.HasPrefix(v, m.prefix) {
			return true
		}
	}
	return false
}

// preambleTexts bounds the search for the working directory, which every agent
// states at the start, so that a long conversation is not decoded for it.
const preambleTexts = 24

func (a *agent) cwd(texts iter.Seq[string]) string {
	if texts == nil {
		return ""
	}
	seen := 0
	for text := range texts {
		if _, rest, ok := strings.Cut(text, a.cwdAfter); ok {
			dir, _, _ := strings.Cut(rest, a.cwdBefore)
			return strings.TrimSpace(dir)
		}
		if seen++; seen == preambleTexts {
			break
		}
	}
	return ""
}
