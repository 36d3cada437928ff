// Package cost prices model calls, exactly, from layered tables of prices.
package cost

import (
	"time"

	"github.com/modelhook/modelhook/internal/conv"
)

// Table holds prices. So far it knows only what providers report.
type Table struct{}

// Load returns the table.
func Load(files ...string) (*Table, error) { return &Table{}, nil }

// Price is what a call cost, or false if that is unknown.
func (t *Table) Price(provider string, m conv.Meter, at time.Time) (USD, bool) {
	usd, _, err := parseScaled(m.ReportedUSD, 0)
	return usd, err == nil
}

// Estimate is the price if it is known.
func (t *Table) Estimate(provider string, m conv.Meter, at time.Time) USD {
	usd, _ := t.Price(provider, m, at)
	return usd
}
