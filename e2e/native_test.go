package e2e

import (
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// geminiFields lists what Gemini CLI documents for each event. The values of same
// must agree; those of typed belong to one run, and only their types must.
var geminiFields = map[string]struct{ same, typed string }{
	"SessionStart":        {same: "source"},
	"BeforeAgent":         {same: "prompt"},
	"BeforeModel":         {typed: "llm_request.model llm_request.messages.0.role llm_request.messages.0.content llm_request.config.temperature"},
	"BeforeToolSelection": {typed: "llm_request.model llm_request.messages.0.content"},
	"AfterModel":          {same: "llm_response.candidates.0.content.role llm_response.candidates.0.finishReason", typed: "llm_request.model llm_response.candidates.0.content.parts"},
	"BeforeTool":          {same: "tool_name tool_input"},
	"AfterTool":           {same: "tool_name tool_input tool_response.error", typed: "tool_response.llmContent tool_response.returnDisplay"},
	"AfterAgent":          {same: "prompt prompt_response stop_hook_active"},
	"SessionEnd":          {same: "reason"},
}

// The proxy gets a copy of the settings, which Gemini CLI does not load too.
func TestAHookGetsWhatGeminiCLIGivesIt(t *testing.T) {
	native := newUser(t, "gemini")
	proxied := native.another()
	settings := func(u *user) string {
		u.useGateway(newStub(t).url)
		events := map[string]any{}
		for event := range geminiFields {
			command := `f="$GEMINI_PROJECT_DIR/` + event + `.in"; [ -e "$f" ] || cat > "$f"`
			events[event] = []any{map[string]any{"hooks": []any{map[string]string{"type": "command", "command": command}}}}
		}
		list, err := json.Marshal(events)
		if err != nil {
			t.Fatal(err)
		}
		return `{"security": {"auth": {"selectedType": "gemini-api-key"}}, "hooks": ` + string(list) + "}"
	}
	native.write(".gemini/settings.json", settings(native))
	cmd := exec.CommandContext(t.Context(), "/usr/bin/env", slices.Concat(native.command, []string{native.prompt})...)
	cmd.Dir, cmd.Env = native.project, native.env
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	expectTaskDone(t, proxied, proxied.run("--config", proxied.write("copy.json", settings(proxied))))

	for event, fields := range geminiFields {
		want, got := native.read(event+".in"), proxied.read(event+".in")
		if gjson.Get(want, "hook_event_name").Str != event || gjson.Get(got, "cwd").Str != proxied.project {
			t.Errorf("%s: Gemini CLI gave %.300q, the proxy %.300q", event, want, got)
			continue
		}
		for path := range strings.FieldsSeq("hook_event_name " + fields.same) {
			if a, b := gjson.Get(want, path).Raw, gjson.Get(got, path).Raw; a != b {
				t.Errorf("%s %s: Gemini CLI gave %s, the proxy %s", event, path, a, b)
			}
		}
		for path := range strings.FieldsSeq("session_id transcript_path cwd timestamp " + fields.typed) {
			if a, b := gjson.Get(want, path), gjson.Get(got, path); !a.Exists() || a.Type != b.Type {
				t.Errorf("%s %s: Gemini CLI gave %.200s, the proxy %.200s", event, path, a.Raw, b.Raw)
			}
		}
	}
}

func TestACodexHookRunsOnceWhetherOrNotCodexTrustsIt(t *testing.T) {
	// This is the hash by which Codex knows the hook.
	const hash = "sha256:861b0fa6c953feb0585e6eb713a95fb5f7fde3b5a8c62e2aedd37d2e036b4e72"
	for runner, trusted := range map[string]string{"proxy": "sha256:stale", "codex": hash} {
		t.Run(runner, func(t *testing.T) {
			u := newUser(t, "codex")
			file := u.write(".codex/hooks.json", `{"hooks":{"PreToolUse":[{"matcher":"^Bash$","hooks":[{"type":"command",
				"command":"grep -q session_cost_usd && echo proxy >> ran || echo codex >> ran"}]}]}}`)
			u.write(".codex/config.toml", u.files[".codex/config.toml"]+"[hooks.state.'"+file+":pre_tool_use:0:0']\ntrusted_hash = '"+trusted+"'\n")
			expectTaskDone(t, u, u.run("--config", file, "--mock", testdata(t, "two-steps.yaml")))
			if got := u.read("ran"); got != runner+"\n" {
				t.Errorf("the hook was run by %q; want %s alone", got, runner)
			}
		})
	}
}
