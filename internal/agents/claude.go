package agents

import "github.com/modelhook/modelhook/internal/conv"

var claudeCode = agent{
	name: "claude-code",
	// Qwen Code also calls itself claude-cli, with its own 0.x version.
	marks:               []mark{{"X-Claude-Code-Session-Id", ""}, {"User-Agent", "claude-cli/2."}},
	sessionHeader:       "X-Claude-Code-Session-Id",
	cwdAfter:            "Primary working directory: ",
	cwdBefore:           "\n",
	classify:            classifyClaude,
	retriesStreamErrors: true,
}

func classifyClaude(r Request) (conv.CallKind, string) {
	thread := r.Header.Get("X-Claude-Code-Agent-Id")
	switch {
	case len(r.Tools) == 0 && r.Schema: // the user's own --json-schema is sent as a tool
		return conv.Side, thread
	case thread != "":
		return conv.Subagent, thread
	}
	return conv.Main, ""
}
