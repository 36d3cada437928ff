package ledger

import (
	"fmt"
	"strconv"

	"github.com/modelhook/modelhook/internal/cost"
)

// The units of a cap.
const (
	inUSD = iota
	inTokens
	inCalls
)

var unitNames = [...]string{"usd", "tokens", "calls"}

// amounts is a figure in each unit.
type amounts [len(unitNames)]int64

func (a *amounts) add(b amounts) {
	for unit := range a {
		a[unit] = plus(a[unit], b[unit])
	}
}

func (l Limit) caps() [len(unitNames)]*int64 {
	return [...]*int64{(*int64)(l.USD), l.Tokens, l.Calls}
}

// scope is what a Limit applies to: one session or one day.
type scope struct{ kind, name string }

func (s scope) key() string { return s.kind + " " + s.name }

func scopesOf(session, day string) [2]scope { return [2]scope{{"session", session}, {"day", day}} }

// spending is the settled calls of a scope.
type spending struct {
	spent, dearest amounts
	estimated      int64
}

func (s *spending) add(other spending, sign int64) {
	for unit := range s.spent {
		s.spent[unit] = plus(s.spent[unit], sign*other.spent[unit])
		s.dearest[unit] = max(s.dearest[unit], sign*other.dearest[unit])
	}
	s.estimated += sign * other.estimated
}

// standing is a scope's spending and the estimates of its calls in flight.
type standing struct {
	spending
	inFlight []amounts
}

// committed is what is spent and reserved. A reservation is sized when it is weighed,
// so that it grows as soon as a dearer call settles.
func (s standing) committed(unit int, limit int64) int64 {
	least := s.dearest[unit]
	if unit != inCalls && s.dearest[inTokens] == 0 { // a failed call tells nothing of sizes
		least = max(least, limit/8)
	}
	sum := s.spent[unit]
	for _, claim := range s.inFlight {
		sum = plus(sum, max(claim[unit], least))
	}
	return sum
}

// judge returns nil, *Exceeded, or ErrBusy if only calls in flight stand in the way.
func (b Budget) judge(scopes [2]scope, standings [2]standing) (err error) {
	for i, limit := range b.limits() {
		for unit, most := range limit.caps() {
			switch s := standings[i]; {
			case most == nil:
			case s.spent[unit] >= *most:
				return &Exceeded{scopes[i].kind, unitNames[unit], s.spent[unit], *most, s.estimated}
			case s.committed(unit, *most) >= *most:
				err = ErrBusy
			}
		}
	}
	return err
}

func (b Budget) limits() [2]Limit { return [2]Limit{b.Session, b.Day} }

// percentOf rounds up and does not overflow.
func percentOf(n int64, percent int) int64 {
	p := int64(min(percent, 100))
	return n/100*p + (n%100*p+99)/100
}

func (e *Exceeded) Error() string {
	raise := "budget." + e.Scope + "." + e.Unit + " in the config"
	if e.Scope == "session" && e.Unit == "usd" {
		raise = "--budget or " + raise
	}
	return "budget reached: " + e.describe() + ". Raise the cap with " + raise + "."
}

func (e *Exceeded) describe() string {
	spent, most := strconv.FormatInt(e.Spent, 10), strconv.FormatInt(e.Cap, 10)+" "+e.Unit
	if e.Unit == "usd" {
		spent, most = cost.USD(e.Spent).Short(), cost.USD(e.Cap).Short()
	}
	text := fmt.Sprintf("this %s has spent %s of its %s", e.Scope, spent, most)
	if e.Estimated > 0 && e.Unit != "calls" {
		text += fmt.Sprintf(" (an estimate: no price or no usage for %d of its calls)", e.Estimated)
	}
	return text
}
