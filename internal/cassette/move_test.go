package cassette

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelhook/modelhook/internal/conv"
	"github.com/modelhook/modelhook/llm"
)

// expectMoved records a tool call as the answer to was, and the turn after it. It
// replays both for is, as an agent would that sends back the call it was given.
func expectMoved(t *testing.T, was, is *conv.Call, tool, args, want string) {
	t.Helper()
	after := func(c conv.Call, args string) *conv.Call {
		c.Parts = append(c.Parts, conv.Part{Kind: conv.ToolCall, Name: tool, Text: args})
		return &c
	}
	path := filepath.Join(t.TempDir(), "c.jsonl")
	d := must(Open(Options{Record: path}))
	for _, c := range []*conv.Call{was, after(*was, args)} {
		if err := d.Record(c, conv.Answer{Reply: llm.Reply{ToolCalls: []llm.ToolCall{{Name: tool, Args: []byte(args)}}}}); err != nil {
			t.Fatal(err)
		}
	}
	must(d.Close(true))

	a, err := must(Open(Options{Replay: path})).Answer(is)
	if err != nil {
		t.Fatal(err)
	}
	if got := string(a.Reply.ToolCalls[0].Args); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if err := replay(Options{Replay: path}, after(*is, want)); err != nil {
		t.Error(err)
	}
}

func TestNamesThatAnAgentMakesAreMoved(t *testing.T) {
	for _, c := range []struct{ result, args, was, is string }{
		{"running in background with ID: NAME.", `{"task_id":"NAME"}`, "bh3v0xfrw", "bjxjg9lgf"},
		{"agentId: NAME (use it)", `{"to":"NAME"}`, "ad35b07568df774ba", "ab7465e7bb189de9c"},
		{"being written to: NAME. Wait.", `{"file_path":"NAME"}`, "/t/a/b.output", "/u/c d/e.output"},
		{"memory at `NAME/`.", `{"file_path":"NAME/a.md"}`, "/h/-srv-app/memory", "/h/-b/memory"},
		{"Full output saved to: NAME\n", `{"command":"tail NAME"}`, "/t/tool_2acc", "/t/tool_3bdd"},
		{`<task id="NAME">`, `{"task_id":"NAME"}`, "ses_d5Gs", "ses_e6Ht"},
		{`{"session_id":NAME}`, `"tools.write_stdin({session_id:NAME,n:153675})"`, "53675", "1200"},
		{"Process running with session ID NAME", `{"session_id":NAME,"n":536750}`, "53675", "1200"},
		{"moved to background (PID: NAME).", `{"pid":NAME,"command":"kill -- -NAME"}`, "5876", "16068"},
		{"For full output see: NAME\n", `{"file_path":"NAME"}`, "/t/sh_17_0.txt", "/t/sh_18_0.txt"},
		{"temporary directory is: NAME\n", `{"file_path":"NAME/a"}`, "/t/app", "/t/b"},
	} {
		fill := func(text, name string) string { return strings.ReplaceAll(text, "NAME", name) }
		t.Run(c.was, func(t *testing.T) {
			expectMoved(t, result(fill(c.result, c.was)), result(fill(c.result, c.is)), "tool", fill(c.args, c.was), fill(c.args, c.is))
		})
	}
}

func TestAMovedFolderIsQuotedInCommands(t *testing.T) {
	for _, c := range []struct{ from, to, tool, args, want string }{
		{"/a", "/b c", "Bash", `{"command":"cp /a/x \"/a/y\" '/a/z' $(ls /a) >/a/log"}`, `{"command":"cp '/b c'/x \"/b c/y\" '/b c/z' $(ls '/b c') >'/b c'/log"}`},
		{"/a", "/b c", "Bash", `{"command":"cat <<E >/a/x\n/a\nE","description":"In /a"}`, `{"command":"cat <<E >'/b c'/x\n/b c\nE","description":"In /b c"}`},
		{"/a", "/b c", "Write", `{"file_path":"/a/x"}`, `{"file_path":"/b c/x"}`},
		{"/a", "/b c", "exec", `"tools.exec_command({cmd:'ls /a'})"`, `"tools.exec_command({\"cmd\":\"ls '/b c'\"})"`},
		{"/b c", "/a", "Bash", `{"command":"ls /b\\ c/x \"/b c\""}`, `{"command":"ls '/a'/x \"/a\""}`},
	} {
		was, is := ask("go"), ask("go")
		was.Cwd, is.Cwd = c.from, c.to
		expectMoved(t, was, is, c.tool, c.args, c.want)
	}
}

func TestOnlyAPrivateTemporaryFolderIsMoved(t *testing.T) {
	for from, want := range map[string]string{"/var/folders/T": "/scratch/x", "/tmp": "/tmp/x"} {
		if got := newMove(setting{Temp: from}, setting{Temp: "/scratch"}, nil).text(from + "/x"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
