package e2e

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
)

// stub is a provider that shares no code with the proxy. Its first turns call the
// shell, offered or not, once for each command, and every later turn is text.
type stub struct {
	url      string
	commands []string
	mu       sync.Mutex
	turns    []turn
}

// turn is a request for a model turn, as the stub got it.
type turn struct {
	path, body string
	header     http.Header
}

// stubStreams holds, for the end of each API's path, the events of the two replies.
var stubStreams = map[string]struct{ shell, text []string }{
	"/messages": {
		shell: anthropicEvents(`{"type":"tool_use","id":"toolu_1","name":"Bash","input":{}}`,
			`{"type":"input_json_delta","partial_json":"{\"command\":\"echo hi > out.txt\"}"}`, "tool_use"),
		text: anthropicEvents(`{"type":"text","text":""}`, `{"type":"text_delta","text":"All done."}`, "end_turn"),
	},
	"/responses": {
		shell: responsesEvents(`{"type":"custom_tool_call","id":"ctc_1","call_id":"call_1","name":"exec",` +
			`"input":"text(await tools.exec_command({cmd: 'echo hi > out.txt'}))"}`),
		text: responsesEvents(`{"type":"message","id":"msg_1","role":"assistant","content":[{"type":"output_text","text":"All done."}]}`),
	},
	chatPath: {}, // its calls depend on the agent
	":streamGenerateContent": {
		shell: geminiEvents(`{"functionCall":{"name":"run_shell_command","args":{"command":"echo hi > out.txt"}}}`),
		text:  geminiEvents(`{"text":"All done."}`),
	},
}

func anthropicEvents(block, delta, stop string) []string {
	return []string{
		`{"type":"message_start","message":{"id":"msg_1","type":"message","role":"assistant","model":"m","content":[],"usage":{"input_tokens":1,"output_tokens":1}}}`,
		`{"type":"content_block_start","index":0,"content_block":` + block + `}`,
		`{"type":"content_block_delta","index":0,"delta":` + delta + `}`,
		`{"type":"content_block_stop","index":0}`,
		`{"type":"message_delta","delta":{"stop_reason":"` + stop + `"},"usage":{"output_tokens":1}}`,
		`{"type":"message_stop"}`,
	}
}

func responsesEvents(item string) []string {
	return []string{
		`{"type":"response.created","response":{"id":"resp_1","status":"in_progress","output":[]}}`,
		`{"type":"response.output_item.done","output_index":0,"item":` + item + `}`,
		`{"type":"response.completed","response":{"id":"resp_1","status":"completed","output":[` + item + `]}}`,
	}
}

func geminiEvents(part string) []string {
	return []string{`{"candidates":[{"content":{"role":"model","parts":[` + part + `]},"finishReason":"STOP"}]}`}
}

const chatPath = "/chat/completions"

// chatStreams returns the two replies for the agent that sent a request, which is
// known by a tool that it offers besides its shell.
func chatStreams(body []byte) (shell, text []string) {
	offers := func(tool string) bool { return gjson.GetBytes(body, `tools.#(function.name=="`+tool+`")`).Exists() }
	const command = `"command":"` + stubCommand + `"`
	text = chatEvents(`"content":"All done."`, "stop")
	switch {
	case offers("submit_and_exit"):
		return chatCall("call_1", "run_commands", `"commands":["`+stubCommand+`"]`),
			chatCall("call_end", "submit_and_exit", `"summary":"All done. Bye.","verified":true`)
	case offers("Create"):
		return chatCall("call_1", "Execute", command+`,"summary":"Write","riskLevel":"low","riskLevelReason":"A test"`), text
	case offers("write_file"):
		return chatCall("call_1", "run_shell_command", command), text
	}
	return chatCall("call_1", "bash", command+`,"description":"Write"`), text
}

func chatCall(id, name, fields string) []string {
	return chatEvents(fmt.Sprintf(`"tool_calls":[{"index":0,"id":%q,"type":"function","function":{"name":%q,"arguments":%q}}]`,
		id, name, "{"+fields+"}"), "tool_calls")
}

func chatEvents(delta, finish string) []string {
	const head = `{"id":"chatcmpl-1","object":"chat.completion.chunk","created":1,"model":"m","choices":[`
	return []string{
		head + `{"index":0,"delta":{"role":"assistant",` + delta + `}}]}`,
		head + `{"index":0,"delta":{},"finish_reason":"` + finish + `"}]}`,
		head + `],"usage":{"prompt_tokens":1,"completion_tokens":1,"total_tokens":2}}`,
		"[DONE]",
	}
}

const routerReply = `{"candidates":[{"content":{"role":"model","parts":[` +
	`{"text":"{\"complexity_reasoning\":\"easy\",\"complexity_score\":1}"}]},"finishReason":"STOP"}]}`

// stubCommand is the command in stubStreams, and the only one of a stub that is given none.
const stubCommand = "echo hi > out.txt"

// stubText, in place of a command, makes that turn text.
const stubText = ""

func newStub(t *testing.T, commands ...string) *stub {
	if len(commands) == 0 {
		commands = []string{stubCommand}
	}
	s := &stub{commands: commands}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *stub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	if strings.HasSuffix(r.URL.Path, ":generateContent") {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, routerReply)
		return
	}
	for suffix, streams := range stubStreams {
		if r.Method != http.MethodPost || !strings.HasSuffix(r.URL.Path, suffix) {
			continue
		}
		if suffix == chatPath {
			streams.shell, streams.text = chatStreams(body)
		}
		events := streams.text
		if suffix == chatPath && !gjson.GetBytes(body, "tools.0").Exists() {
			events = chatEvents(`"content":"A title"`, "stop") // it races the first turn, and is not one
		} else if n := s.record(turn{r.URL.Path, string(body), r.Header}); n <= len(s.commands) && s.commands[n-1] != stubText {
			fill := strings.NewReplacer(stubCommand, s.commands[n-1], `_1"`, fmt.Sprintf(`_%d"`, n))
			events = strings.Split(fill.Replace(strings.Join(streams.shell, "\n")), "\n")
		}
		sendEvents(w, events)
		return
	}
	http.NotFound(w, r)
}

// answer sends the head of the stub's response, and returns its body for the caller to change.
func (s *stub) answer(w http.ResponseWriter, r *http.Request) string {
	response := httptest.NewRecorder()
	s.ServeHTTP(response, r)
	maps.Copy(w.Header(), response.Header())
	w.WriteHeader(response.Code)
	return response.Body.String()
}

func sendEvents(w http.ResponseWriter, events []string) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		if name := gjson.Get(event, "type").Str; name != "" {
			fmt.Fprintf(w, "event: %s\n", name)
		}
		fmt.Fprintf(w, "data: %s\n\n", event)
		_ = http.NewResponseController(w).Flush()
	}
}

func (s *stub) record(t turn) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.turns = append(s.turns, t)
	return len(s.turns)
}

func (s *stub) received() []turn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.turns
}
