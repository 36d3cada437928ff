package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

const (
	summary = "what-happened-so-far"
	// completed is where a reply to Codex gets its usage, by which Codex decides to compact.
	completed = `"status":"completed",`
)

// summarising serves s, but answers each agent's request for a summary itself. It
// records those requests in summaries.
func summarising(t *testing.T, s, summaries *stub) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var events []string
		switch has := func(text string) bool { return bytes.Contains(body, []byte(text)) }; {
		case has("create a detailed summary"):
			events = anthropicEvents(`{"type":"text","text":""}`, `{"type":"text_delta","text":"<summary>`+summary+`</summary>"}`, "end_turn")
		case has(`"compaction_trigger"`):
			events = responsesEvents(`{"type":"compaction","encrypted_content":"` + summary + `"}`)
		case has("in your scratchpad") || has("Critically evaluate"):
			w.Header().Set("Content-Type", "application/json")
			summaries.record(turn{body: string(body)})
			fmt.Fprint(w, geminiEvents(`{"text":"` + summary + `"}`)[0])
			return
		default:
			r.Body = io.NopCloser(bytes.NewReader(body))
			reply := s.answer(w, r)
			fmt.Fprint(w, strings.Replace(reply, completed, completed+`"usage":{"input_tokens":90000,"output_tokens":1,"total_tokens":90001},`, 1))
			return
		}
		summaries.record(turn{body: string(body)})
		sendEvents(w, events)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// compact has each agent summarise the history of its last run, and take one more prompt.
var compact = map[string]func(u *user, flags ...string) result{
	"claude": func(u *user, flags ...string) result {
		prompt := u.prompt
		u.command, u.prompt = slices.Insert(slices.Clone(u.command), 1, "--continue"), "/compact"
		u.run(flags...)
		u.prompt = prompt
		return u.run(flags...)
	},
	"codex": func(u *user, flags ...string) result {
		u.command = slices.Concat(u.command, strings.Fields("-c model_auto_compact_token_limit=80000 resume --last"))
		return u.run(flags...)
	},
	"gemini": func(u *user, flags ...string) result {
		u.plant(".gemini/settings.json", `{"model":{"compressionThreshold":0.000001}}`)
		u.command = slices.Insert(slices.Clone(u.command), 1, "--resume", "latest")
		return u.run(flags...)
	},
}

func TestCompactionFiresOnceAndKeepsEdits(t *testing.T) {
	for name, compact := range compact {
		t.Run(name, func(t *testing.T) {
			u, s, summaries := newUser(t, name), newStub(t, "printf %09000d 0", "cat secret.txt"), new(stub)
			u.useGateway(summarising(t, s, summaries))
			note := fmt.Sprintf(`[{"hooks":[{"type":"command","command":%q}]}]`, u.hook("note", `echo "$in" >> events.jsonl`))
			flags := []string{"--config", editingHooks(u), "--config", u.write("note.json", `{"hooks":{"PreCompact":`+note+`,"PostCompact":`+note+`}}`)}
			expectFinished(t, u.run(flags...))
			u.prompt = "And once more"
			expectFinished(t, compact(u, flags...))

			if got := gjson.Get(u.read("events.jsonl"), "..#.hook_event_name").Raw; got != `["PreCompact","PostCompact"]` {
				t.Errorf("got the events %s; want each once", got)
			}
			if got := gjson.Get(u.read("events.jsonl"), "trigger").Str; (got == "manual") != (name == "claude") {
				t.Errorf("got the trigger %q; want manual for /compact alone", got)
			}
			turns := s.expectTurns(t, 4)
			expectFrom(t, turns, 3, summary)
			expectFrom(t, turns, len(turns), secret)
			expectFrom(t, summaries.received(), len(summaries.received()), secret)
			if !slices.ContainsFunc(slices.Concat(summaries.received(), turns[3:]), func(t turn) bool { return strings.Contains(t.body, "result-withheld") }) {
				t.Error("the replaced result is neither summarised nor kept")
			}
		})
	}
}

func TestCodexCompactsUnderAMock(t *testing.T) {
	u := newUser(t, "codex")
	note := fmt.Sprintf(`{"hooks":{"PostCompact":[{"hooks":[{"type":"command","command":%q}]}]}}`, u.hook("note", `echo "$in" >> events.jsonl`))
	flags := []string{"--config", u.write("note.json", note), "--mock", u.write("script.yaml", "rules: [{text: All done., usage: {input: 90000, output: 1}}]")}
	expectFinished(t, u.run(flags...))
	expectFinished(t, compact["codex"](u, flags...))
	if u.read("events.jsonl") == "" {
		t.Error("Codex did not compact")
	}
}
