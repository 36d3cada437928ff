package ledger

import (
	"errors"
	"time"

	"github.com/modelhook/modelhook/internal/conv"
	"github.com/modelhook/modelhook/internal/cost"
	"github.com/modelhook/modelhook/llm"
)

// Options says where a ledger is kept and how its calls are priced.
type Options struct {
	// URL is "" for ledger.db in the state folder, a path, a sqlite: or postgres:// URL,
	// or "memory" to keep nothing on disk.
	URL string
	// Prices is the embedded table if nil.
	Prices *cost.Table
	// Warn, if set, is told of trouble with the database. Any goroutine may call it.
	Warn func(string)
}

// Limit caps a session or a day. A nil field is no cap; zero refuses every call.
type Limit struct {
	USD           *cost.USD
	Tokens, Calls *int64
}

// Budget is the caps that a call must pass.
type Budget struct {
	Session, Day Limit
	// WarnAt is the percentage of a cap at which to warn, or 0 for never.
	WarnAt int
}

// Claim is a call that is about to be sent to a model.
type Claim struct {
	ID, Session, Provider string
	// Most is an upper estimate of the call's usage.
	Most conv.Meter
}

// Exceeded is the refusal of a call because a cap has been reached.
type Exceeded struct {
	// Scope is "session" or "day". Unit is "usd", "tokens" or "calls".
	Scope, Unit string
	// Spent and Cap are in that unit; dollars are a cost.USD.
	Spent, Cap int64
	// Estimated is how many of the calls were counted by estimate.
	Estimated int64
}

// ErrBusy says that calls in flight held the rest of a budget for too long.
var ErrBusy = errors.New("the rest of the budget is reserved for calls in flight; try again when they end")

// Entry is a call with its cost.
type Entry struct {
	Call
	USD, SavedUSD cost.USD
	// Priced is false if USD leaves out a model with no price, or usage that was not reported.
	Priced bool
}

// Query selects calls and groups them. Its zero value totals every call.
type Query struct {
	Session string
	Since   time.Time
	// By is "session", "model", "day", "agent", "day-model", or "" for no groups.
	By string
}

// Report is the answer to a Query.
type Report struct {
	Total Group
	// Groups has days in order, sessions by their last call, and the rest dearest first.
	Groups []Group
}

// Group is the sum of some calls, whole and by kind.
type Group struct {
	// Key is the session, model, day or agent. For "day-model" it is both, with a space.
	Key string
	// Day, such as "2026-01-31", and Model are set if the query groups by them.
	Day, Model string
	Totals
	Main, Subagent, Side Totals
	// Agent, Cwd and Cap are set for a session. Cap is nil if it never had one in dollars.
	Agent, Cwd string
	Cap        *cost.USD
	// Models is sorted.
	Models []string
	// First and Last are when the first and the last call started.
	First, Last time.Time
}

// Totals is the sum of some calls. A sum that is too large stays at the largest value.
type Totals struct {
	// Calls counts a call that several models answered once, under the first.
	Calls, Unpriced, Partial int64
	// UnpricedModels is sorted.
	UnpricedModels []string
	llm.Usage
	USD, SavedUSD cost.USD
}
