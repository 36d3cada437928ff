package cassette

import (
	"path/filepath"
	"testing"

	"github.com/modelhook/modelhook/internal/conv"
	"github.com/modelhook/modelhook/llm"
)

func TestAFinishingToolIsExportedAsText(t *testing.T) {
	path := filepath.Join(t.TempDir(), "c.jsonl")
	d := must(Open(Options{Record: path}))
	finish := llm.ToolCall{Name: "submit_and_exit", Args: []byte(`{"summary":"All is done.","verified":true}`)}
	for step, answer := range []conv.Answer{say("Thinking."), {Reply: llm.Reply{ToolCalls: []llm.ToolCall{finish}}}} {
		call := ask("go")
		call.Step = step
		if err := d.Record(call, answer); err != nil {
			t.Fatal(err)
		}
	}
	must(d.Close(true))
	const want = "steps:\n  - text: \"All is done.\"\n"
	if got, notes, err := Script(path); err != nil || got != want || len(notes) != 1 {
		t.Errorf("got %q, %q and %v; want %q and a note on the first text", got, notes, err, want)
	}
}
