package agents

import (
	"slices"

	"github.com/modelhook/modelhook/internal/conv"
)

var geminiCLI = agent{
	name:      "gemini-cli",
	marks:     []mark{{"User-Agent", "GeminiCLI"}},
	cwdAfter:  "**Workspace Directories:**\n  - ",
	cwdBefore: "\n",
	classify:  classifyGemini,
}

func classifyGemini(r Request) (conv.CallKind, string) {
	switch {
	case !r.Stream: // turns always stream; the router, summaries and checks never do
		return conv.Side, ""
	case slices.Contains(r.Tools, "complete_task"):
		return conv.Subagent, ""
	}
	return conv.Main, ""
}
