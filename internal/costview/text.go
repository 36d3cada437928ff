// Package costview shows what the ledger holds: as tables, JSON, CSV and a status
// line, and as an estimate of where a session's money went.
package costview

import (
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf8"

	"github.com/modelhook/modelhook/internal/cost"
)

// Style says how text is drawn. Its zero value is plain.
type Style struct{ Colour bool }

const bold, yellow = "1", "33"

func (s Style) paint(code, text string) string {
	if !s.Colour {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

// table lays out a heading and rows: the first column to the left, the rest to the right.
func (s Style) table(rows [][]string) string {
	width := 0
	for _, row := range rows {
		width = max(width, utf8.RuneCountInString(row[0]))
	}
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 0, ' ', tabwriter.AlignRight)
	for _, row := range rows {
		fmt.Fprintf(w, "%-*s\t  %s\t\n", width, row[0], strings.Join(row[1:], "\t  "))
	}
	_ = w.Flush() // a Builder cannot fail
	heading, body, _ := strings.Cut(b.String(), "\n")
	return s.paint(bold, heading) + "\n" + body
}

// plain quotes text that a terminal would act on: names come from models and clients.
func plain(text string) string {
	if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return strconv.QuoteToGraphic(text)
	}
	return text
}

// maxLabel keeps one long name from widening every row.
const maxLabel = 80

func label(name string) string {
	if name == "" {
		return "(unknown)"
	}
	if utf8.RuneCountInString(name) > maxLabel {
		name = string([]rune(name)[:maxLabel-1]) + "…"
	}
	return plain(name)
}

// money never shows an unknown cost as $0: a sum that lacks some calls is a lower bound.
func money(usd cost.USD, unpriced int64) string {
	switch {
	case unpriced == 0:
		return usd.Short()
	case usd == 0:
		return "unpriced"
	default:
		return usd.Short() + "+"
	}
}

func number(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

func percent(part, whole int64) string {
	if whole == 0 {
		return "-"
	}
	return fmt.Sprintf("%.0f%%", 100*float64(part)/float64(whole))
}
