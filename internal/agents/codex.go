package agents

import (
	"github.com/tidwall/gjson"

	"github.com/modelhook/modelhook/internal/conv"
)

var codex = agent{
	name:          "codex",
	marks:         []mark{{"X-Codex-Turn-Metadata", ""}, {"Originator", "codex"}, {"User-Agent", "codex"}},
	sessionHeader: "Session-Id",
	cwdAfter:      "<cwd>",
	cwdBefore:     "</cwd>",
	classify:      classifyCodex,
}

func classifyCodex(r Request) (conv.CallKind, string) {
	turn := r.Header.Get("X-Codex-Turn-Metadata")
	purpose := gjson.Get(turn, "request_kind").Str
	switch {
	case purpose != "" && purpose != "turn", gjson.Get(turn, "thread_source").Str == "thread_title":
		return conv.Side, ""
	case r.Header.Get("X-Openai-Subagent") != "":
		return conv.Subagent, r.Header.Get("Thread-Id")
	}
	return conv.Main, ""
}
