package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func forEachRequired(t *testing.T, test func(*testing.T, *user)) {
	for _, name := range required {
		t.Run(name, func(t *testing.T) { test(t, newUser(t, name)) })
	}
}

// hook writes a shell script that has the event's JSON in $in, and returns its command.
func (u *user) hook(name, script string) string {
	return "sh " + u.write(name+".sh", "in=$(cat)\n"+script+"\n")
}

// plant makes a file in the project.
func (u *user) plant(name, content string) {
	u.t.Helper()
	path := filepath.Join(u.project, name)
	if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		u.t.Fatal(err)
	}
}

func (s *stub) expectTurns(t *testing.T, want int) []turn {
	t.Helper()
	turns := s.received()
	if len(turns) != want {
		t.Fatalf("got %d upstream turns; want %d", len(turns), want)
	}
	return turns
}

func expectFinished(t *testing.T, r result) {
	t.Helper()
	if r.code != 0 || !strings.Contains(r.agent, "All done.") {
		t.Errorf("got exit code %d; want 0 and the last turn's text", r.code)
	}
}

const (
	denial  = "that folder is precious"
	rewrite = `{"command":"echo hi > out.txt"}`
	allow   = `{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"allow","updatedInput":` + rewrite + `}}`
)

// guards are one policy in each style. No file is where its own agent would find it.
var guards = map[string]struct{ file, content, deny, rewrite string }{
	"claude": {
		"policy/.claude/settings.json",
		`{"hooks":{"PreToolUse":[{"matcher":"^Bash$","hooks":[{"type":"command","command":%q,"timeout":30}]}]}}`,
		`echo '{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":"` + denial + `"}}'`,
		allow,
	},
	"gemini": {
		"policy/.gemini/settings.json",
		`{"hooks":{"BeforeTool":[{"matcher":"^run_shell_command$","hooks":[{"type":"command","command":%q,"timeout":30000}]}]}}`,
		`echo '{"decision":"deny","reason":"` + denial + `"}'`,
		`{"hookSpecificOutput":{"hookEventName":"BeforeTool","tool_input":` + rewrite + `}}`,
	},
	"interpreter": {
		"policy/.openinterpreter/config.toml",
		"[[hooks.PreToolUse]]\nmatcher = '^Bash$'\n\n[[hooks.PreToolUse.hooks]]\ntype = 'command'\ncommand = %q\ntimeout = 30\n",
		"echo " + denial + " >&2; exit 2",
		allow,
	},
}

func TestOneHookFileGuardsEveryAgent(t *testing.T) {
	for style, g := range guards {
		t.Run(style+" style", func(t *testing.T) {
			forEachRequired(t, func(t *testing.T, u *user) {
				s := newStub(t, "rm -rf scratch", "echo draft > draft.txt")
				u.useGateway(s.url)
				u.plant("scratch/keep.txt", "kept")
				guard := u.hook("guard", fmt.Sprintf(`case $in in
					*'"command":"rm -rf'*) %s;;
					*'"command":"echo draft'*) echo '%s';;
					esac`, g.deny, g.rewrite))
				expectFinished(t, u.run("--config", u.write(g.file, fmt.Sprintf(g.content, guard))))
				got := []string{u.read("scratch/keep.txt"), u.read("draft.txt"), u.read("out.txt")}
				if want := []string{"kept", "", "hi\n"}; !slices.Equal(got, want) {
					t.Errorf("got %q in keep.txt, draft.txt and out.txt; want %q", got, want)
				}
				turns := s.expectTurns(t, 3)
				expectFrom(t, turns, 1, denial)
				expectEachExtendsTheLast(t, turns)
			})
		})
	}
}

const secret = "the-launch-code"

// editingHooks adds context and hides the secret. Each answer holds its process id,
// so a hook that ran again would change the history.
func editingHooks(u *user) string {
	context := func(label string) string {
		return `echo '{"hookSpecificOutput":{"additionalContext":"` + label + ` '$$'"}}'`
	}
	u.plant("secret.txt", secret)
	return u.write("edits.json", fmt.Sprintf(`{"hooks":{
		"SessionStart":[{"hooks":[{"type":"command","command":%q}]}],
		"BeforeAgent":[{"hooks":[{"type":"command","command":%q}]}],
		"AfterTool":[{"hooks":[{"type":"command","command":%q}]}]}}`,
		u.hook("start", context("session-note")), u.hook("prompt", context("prompt-note")),
		u.hook("result", `case $in in
			*`+secret+`*) echo '{"decision":"deny","reason":"result-withheld '$$'"}';;
			*) `+context("result-note")+`;;
			esac`)))
}

func TestEditsStayPut(t *testing.T) {
	forEachRequired(t, func(t *testing.T, u *user) {
		s := newStub(t, "echo one", "cat secret.txt", "echo three", "echo four")
		u.useGateway(s.url)
		expectFinished(t, u.run("--config", editingHooks(u)))
		turns := s.expectTurns(t, 5)
		for text, first := range map[string]int{"session-note": 0, "prompt-note": 0, "result-note": 1, "result-withheld": 2, secret: len(turns)} {
			expectFrom(t, turns, first, text)
		}
		expectEachExtendsTheLast(t, turns)
	})
}

func TestAReplacedResultOutlivesTheProxy(t *testing.T) {
	u, s := newUser(t, "claude"), newStub(t, "cat secret.txt")
	u.useGateway(s.url)
	config := editingHooks(u)
	expectFinished(t, u.run("--config", config))
	u.command, u.prompt = slices.Insert(slices.Clone(u.command), 1, "--continue"), "And once more"
	expectFinished(t, u.run("--config", config))

	turns := s.expectTurns(t, 3)
	_, rest, _ := strings.Cut(turns[1].body, "result-withheld ")
	pid := rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789"))]
	expectFrom(t, turns, 1, "result-withheld "+pid)
	expectFrom(t, turns, 2, u.prompt)
	expectFrom(t, turns, len(turns), secret)
}

func TestStopHookSendsTheAgentBackOnce(t *testing.T) {
	const reason = "the file is still missing"
	forEachRequired(t, func(t *testing.T, u *user) {
		s := newStub(t, stubText, stubCommand)
		u.useGateway(s.url)
		stop := u.hook("stop", `case $in in *'"stop_hook_active":false'*) echo '{"decision":"block","reason":"`+reason+`"}';; esac`)
		expectFinished(t, u.run("--config", u.write("stop.json", fmt.Sprintf(`{"hooks":{"Stop":[{"hooks":[{"type":"command","command":%q}]}]}}`, stop))))
		if got := u.read("out.txt"); got != "hi\n" {
			t.Errorf("got out.txt %q; want the work done after the first stop", got)
		}
		turns := s.expectTurns(t, 3)
		expectFrom(t, turns, 1, reason)
		expectEachExtendsTheLast(t, turns)
	})
}

// expectFrom checks that text is in every turn from first on, and in none before.
func expectFrom(t *testing.T, turns []turn, first int, text string) {
	t.Helper()
	for i, turn := range turns {
		if got := strings.Contains(turn.body, text); got != (i >= first) {
			t.Errorf("turn %d has %q: got %v, want %v", i+1, text, got, !got)
		}
	}
}

func expectEachExtendsTheLast(t *testing.T, turns []turn) {
	t.Helper()
	var last []any
	for i, turn := range turns {
		next := promptOf(t, turn)
		if len(next) <= len(last) {
			t.Fatalf("turn %d has %d pieces; want more than %d", i+1, len(next), len(last))
		}
		for n := range last {
			if !reflect.DeepEqual(next[n], last[n]) {
				t.Fatalf("turn %d changed piece %d:\n got %.2000s\nwant %.2000s", i+1, n, fmt.Sprint(next[n]), fmt.Sprint(last[n]))
			}
		}
		last = next
	}
}

// promptOf returns what a provider would cache of a request, in order.
func promptOf(t *testing.T, turn turn) []any {
	t.Helper()
	var body map[string]any
	if err := json.Unmarshal([]byte(turn.body), &body); err != nil {
		t.Fatal(err)
	}
	dropCacheMarkers(body)
	pieces := []any{body["tools"], body["system"], body["instructions"], body["systemInstruction"]}
	for _, key := range []string{"messages", "input", "contents"} {
		history, _ := body[key].([]any)
		pieces = append(pieces, history...)
	}
	return pieces
}

// dropCacheMarkers also spells all text as a block, which it must be to carry a marker.
func dropCacheMarkers(value any) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			dropCacheMarkers(item)
		}
	case map[string]any:
		delete(v, "cache_control")
		if text, ok := v["content"].(string); ok {
			v["content"] = []any{map[string]any{"type": "text", "text": text}}
		}
		for _, item := range v {
			dropCacheMarkers(item)
		}
	}
}
