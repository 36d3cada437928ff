package gemini

import (
	"strings"

	"github.com/modelhook/modelhook/internal/jsontree"
	"github.com/modelhook/modelhook/internal/wire"
)

func (Dialect) Turn(_ *wire.Reply, events []*wire.Event) []string {
	var parts []string
	for _, ev := range events {
		for _, candidate := range response(ev).Get("candidates").Children() {
			for _, part := range candidate.Get("content", "parts").Items() {
				blank := part.Get("thought").Bool() || part.Get("text").Raw() == `""`
				if candidate.Get("index").Int() == 0 && (!blank || part.Get("thoughtSignature").HasText()) {
					parts = append(parts, part.Raw())
				}
			}
		}
	}
	if parts == nil {
		return nil
	}
	return []string{`{"role":"model","parts":[` + strings.Join(parts, ",") + `]}`}
}

func (Dialect) Results(outcomes []wire.Outcome) []string {
	parts := make([]string, len(outcomes))
	for i, o := range outcomes {
		key, id := "output", jsontree.Raw("")
		if o.Failed {
			key = "error"
		}
		if o.ID != "" {
			id = jsontree.Raw(jsontree.Format(`"id":?,`, o.ID))
		}
		parts[i] = jsontree.Format(`{"functionResponse":{?"name":?,"response":{?:?}}}`, id, o.Name, key, o.Text)
	}
	return []string{`{"role":"user","parts":[` + strings.Join(parts, ",") + `]}`}
}
