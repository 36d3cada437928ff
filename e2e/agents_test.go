package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

func expectTaskDone(t *testing.T, u *user, r result) {
	t.Helper()
	if got := u.read("out.txt"); r.code != 0 || got != "hi\n" || !strings.Contains(r.agent, "All done.") || r.proxy != "" {
		t.Errorf("got exit code %d and out.txt %q; want 0, hi, the last step's text and no report", r.code, got)
	}
}

func TestMockMissIsExitCode3(t *testing.T) {
	forEachAgent(t, func(t *testing.T, u *user) {
		if r := u.run("--mock", u.write("short.yaml", "steps: [{shell: 'true'}]")); r.code != 3 || r.proxy == "" {
			t.Errorf("got exit code %d and report %q; want 3 and the miss", r.code, r.proxy)
		}
	})
}

// shellOffered finds a shell tool's declaration, nested heading or deferred name.
var shellOffered = regexp.MustCompile(`"name":"([Bb]ash|Execute|run_commands|run_shell_command)"|### .(exec_command|write_stdin)|\\nMonitor\\n`)

func expectGatewayUsed(t *testing.T, u *user, s *stub) {
	t.Helper()
	expectTaskDone(t, u, u.run())
	turns := s.received()
	if len(turns) != 2 || !shellOffered.MatchString(turns[0].body) {
		t.Fatalf("got %d turns; want 2, with the shell offered", len(turns))
	}
	if got := turns[0]; !strings.HasPrefix(got.path, "/gateway/") || !strings.Contains(fmt.Sprint(got.header), userKey) {
		t.Errorf("got %s with %v; want the user's base path and key", got.path, got.header)
	}
}

func TestTheUsersBaseURLAndKeyAreKept(t *testing.T) {
	forEachAgent(t, func(t *testing.T, u *user) {
		s := newStub(t)
		u.useGateway(s.url + "/gateway")
		expectGatewayUsed(t, u, s)
	})
}

func TestBaseURLInAnAgentsOwnSettings(t *testing.T) {
	const (
		claudeSettings = `{"env":{"ANTHROPIC_BASE_URL":"{url}"}}`
		codexProvider  = `model_providers.acme={name="acme",base_url="{url}",env_key="CODEX_API_KEY"}`
		codexExec      = " --skip-git-repo-check -s danger-full-access"
	)
	for name, c := range map[string]struct{ command, file, content string }{
		"claude file":      {"claude --allowedTools Bash -p", ".claude/settings.json", claudeSettings},
		"claude flag":      {command: `claude --settings {"permissions":{"allow":["Bash"]},` + claudeSettings[1:] + " -p"},
		"codex profile":    {"codex exec -p work" + codexExec, ".codex/work.config.toml", "model_provider='acme'\n" + codexProvider},
		"codex flag first": {command: "codex -c openai_base_url={url} exec" + codexExec},
		"codex flags last": {command: "codex exec -c model_provider=acme -c " + codexProvider + codexExec},
		"codex flags both": {command: "codex -c openai_base_url={url} exec -c model_reasoning_effort=low" + codexExec},
	} {
		t.Run(name, func(t *testing.T) {
			u, s := newUser(t, strings.Fields(c.command)[0]), newStub(t)
			fill := strings.NewReplacer("{url}", s.url+"/gateway").Replace
			u.env = append(u.env, u.keyVariable+"="+userKey)
			u.command = strings.Fields(fill(c.command))
			if c.file != "" {
				u.write(c.file, fill(c.content))
			}
			expectGatewayUsed(t, u, s)
		})
	}
}

// The proxy's report and the agent's output must not be confused when looking for a reason.
func TestSplitReport(t *testing.T) {
	if agent, proxy := splitReport("modelhook: a\nb\nmodelhook: c\n"); agent != "modelhook: a\nb\n" || proxy != "modelhook: c\n" {
		t.Errorf("got %q and %q", agent, proxy)
	}
}

func TestRefusalStopsTheAgentAndShowsTheReason(t *testing.T) {
	const reason = "not on a Friday"
	for event, wantTurns := range map[string]int{"BeforeModel": 0, "AfterModel": 1} {
		t.Run(event, func(t *testing.T) {
			forEachAgent(t, func(t *testing.T, u *user) {
				s := newStub(t)
				u.useGateway(s.url)
				r := u.run("--config", u.write("deny.json", fmt.Sprintf(
					`{"hooks": {%q: [{"hooks": [{"type": "command", "command": "echo %s >&2; exit 2"}]}]}}`, event, reason)))
				if r.code == 0 || !strings.Contains(r.agent, reason) || !strings.Contains(r.proxy, reason) {
					t.Errorf("got exit code %d; want a failure, and the reason from both the agent and the proxy", r.code)
				}
				if got := len(s.received()); got != wantTurns || u.read("out.txt") != "" {
					t.Errorf("got %d upstream turns and out.txt %q; want %d and no file", got, u.read("out.txt"), wantTurns)
				}
			})
		})
	}
}
