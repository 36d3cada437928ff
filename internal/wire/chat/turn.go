package chat

import (
	"strings"

	"github.com/modelhook/modelhook/internal/jsontree"
	"github.com/modelhook/modelhook/internal/wire"
)

func (Dialect) Turn(r *wire.Reply, events []*wire.Event) []string {
	turn := jsontree.Must(jsontree.Format(`{"role":"assistant","content":?}`, r.View(0).Text))
	// Compatibles want their reasoning back, each in its own field.
	var reasoning strings.Builder
	extras := map[string]string{}
	for _, ev := range events {
		for _, choice := range ev.JSON().Get("choices").Children() {
			if body := message(choice); choice.Get("index").Int() == 0 {
				reasoning.WriteString(body.Get("reasoning_content").Str())
				for _, detail := range body.Get("reasoning_details").Children() {
					turn.Ensure("reasoning_details", "[]").Append(detail.Raw())
				}
				for _, call := range body.Get("tool_calls").Children() {
					if extra := call.Get("extra_content"); extra.Present() {
						extras[call.Get("id").Str()] = `,"extra_content":` + extra.Raw()
					}
				}
			}
		}
	}
	if reasoning.Len() > 0 {
		turn.Put("reasoning_content", jsontree.Quote(reasoning.String()))
	}
	for _, b := range r.Select(0, true) {
		turn.Ensure("tool_calls", "[]").Append("{" + callFields(b) + extras[b.ID] + "}")
	}
	return []string{turn.Raw()}
}

func (Dialect) Results(outcomes []wire.Outcome) []string {
	entries := make([]string, len(outcomes))
	for i, o := range outcomes {
		entries[i] = jsontree.Format(`{"role":"tool","tool_call_id":?,"content":?}`, o.ID, o.Text)
	}
	return entries
}
