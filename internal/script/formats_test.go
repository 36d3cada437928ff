package script

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelhook/modelhook/internal/conv"
)

func TestFixtures(t *testing.T) {
	s := parse(t, `{"fixtures": [
{"match": {"inputText": "a"}, "response": {"embedding": [1]}},
{"match": {"userMessage": "count", "sequenceIndex": 0}, "response": {"error": {"message": "no"}, "status": 429}},
{"match": {"userMessage": "count", "sequenceIndex": 1}, "response": {"content": {"n": 2}, "reasoning": "hm"}},
{"match": {"userMessage": "turn", "turnIndex": 1}, "response": {"content": "one"}},
{"match": {"userMessage": "turn", "turnIndex": 3}, "response": {"content": "three"}},
{"match": {"toolCallId": "c1", "toolResultContains": "42"}, "response": {"content": "done"}},
{"match": {"userMessage": "go", "model": "m", "systemMessage": ["Be", "brief"], "toolName": "WebFetch", "hasToolResult": false},
 "response": {"toolCalls": [{"name": "f", "arguments": "{\"a\":1}"}]}}]}`)
	want(t, s, ask("count"), "429", `{"n":2}`, "miss: no fixture*")
	s.Reset("")
	want(t, s, ask("count"), "429")
	for turn, text := range []string{"one", "one", "one", "three", "three"} {
		want(t, s, ask("turn", make([]string, turn)...), text)
	}
	want(t, s, ask("go"), `f{"a":1}`)
	want(t, s, ask("go", "is 42"), "done")
	want(t, s, ask("go", "7"), "miss: *")
	want(t, s, ask("Go"), "miss: *")
	notes := []string{`s:2: skipped a fixture that is not for chat: it has "inputText"`, `s:4: "reasoning" has no effect here`}
	if !slices.Equal(s.Notes(), notes) {
		t.Errorf("got notes %q, want %q", s.Notes(), notes)
	}
}

func TestFolderReadsFilesBeforeSubfolders(t *testing.T) {
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "a"), 0o700); err != nil {
		t.Fatal(err)
	}
	for name, prompt := range map[string]string{"a/a.json": "", "z.json": "hi"} {
		text := `{"fixtures":[{"match":{"userMessage":"` + prompt + `"},"response":{"content":"` + name + `"}}]}`
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	s, err := Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	want(t, s, ask("hi"), "z.json")
	want(t, s, ask("bye"), "a/a.json")
}

func TestResponses(t *testing.T) {
	const text = `{"method":"generateContent","response":{"candidates":[{"content":{"parts":[{"text":"route"}]}}]}}

{"method":"generateContentStream","response":[{"candidates":[{"content":{"parts":[{"text":"hm","thought":true},{"text":"a"}]}}]},{"candidates":[{"content":{"parts":[{"text":"b"},{"functionCall":{"name":"f"}}]}}]}]}
`
	s := parse(t, "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n"))
	for _, id := range []string{"one", "two"} {
		want(t, s, conv.Call{Session: id, Kind: conv.Side, Stream: true}, sideText)
		want(t, s, conv.Call{Session: id, Kind: conv.Main, Stream: true}, "abf{}", "miss: *")
		want(t, s, conv.Call{Session: id, Kind: conv.Side}, "route", sideText)
	}
	if notes := s.Notes(); len(notes) != 1 || !strings.HasPrefix(notes[0], `s:3: the text of a "thought"`) {
		t.Errorf("got notes %q", notes)
	}
	if _, err := Parse("s", []byte(text+`{"method":"gen`)); err == nil || !strings.HasPrefix(err.Error(), "s:4: ") {
		t.Errorf("a torn line: got %v, want an error at line 4", err)
	}
}
