package dashboard

import (
	"fmt"
	"html/template"
	"strconv"
	"strings"
	"time"

	"github.com/modelhook/modelhook/internal/cost"
	"github.com/modelhook/modelhook/internal/ledger"
	"github.com/modelhook/modelhook/llm"
)

var funcs = template.FuncMap{
	"link": link, "count": count[int64], "took": took, "when": when, "hitRate": hitRate, "total": total, "entryCost": entryCost,
	"join": strings.Join, "setPrice": cost.SetCommand,
	"percent": func(part, whole cost.USD) string {
		return fmt.Sprintf("%.1f", 100*float64(part)/float64(max(whole, 1)))
	},
}

func count[N int | int64](n N) string {
	digits := strconv.FormatInt(int64(n), 10)
	for i := len(digits) - 3; i > 0 && n > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func took(d time.Duration) string {
	switch {
	case d <= 0:
		return "–"
	case d < time.Millisecond:
		return "<1 ms"
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1f s", d.Seconds())
	}
	return d.Round(time.Second).String()
}

func when(t time.Time) string {
	if t = t.Local(); t.Format(time.DateOnly) == time.Now().Format(time.DateOnly) {
		return t.Format(time.TimeOnly)
	}
	return t.Format("Jan 2, 15:04")
}

func hitRate(u llm.Usage) string {
	if u.Prompt() == 0 {
		return "–"
	}
	return fmt.Sprintf("%.0f%%", 100*float64(u.CacheRead)/float64(u.Prompt()))
}

// total never shows an unknown cost as nothing.
func total(t ledger.Totals) string {
	switch {
	case t.Unpriced == 0:
		return t.USD.Short()
	case t.USD == 0:
		return "unpriced"
	}
	return t.USD.Short() + " + unpriced"
}

func entryCost(e ledger.Entry) string {
	switch {
	case e.Source == "uninspected":
		return "unknown"
	case e.Source == "model" && !e.Priced:
		return total(ledger.Totals{Unpriced: 1, USD: e.USD})
	}
	return e.USD.Short()
}

func usageOf(e ledger.Entry) (u llm.Usage) {
	for _, m := range e.Meters {
		u.Input, u.CacheRead, u.CacheWrite, u.Output = u.Input+m.Input, u.CacheRead+m.CacheRead, u.CacheWrite+m.CacheWrite, u.Output+m.Output
	}
	return u
}

// clip returns the start of a text, and how many bytes that leaves out.
func clip(text string, most int) (string, int) {
	if len(text) <= most {
		return text, 0
	}
	return strings.ToValidUTF8(text[:most], ""), len(text) - most
}
