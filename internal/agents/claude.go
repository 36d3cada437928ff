package agents

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/modelhook/modelhook/internal/conv"
)

var claudeCode = agent{
	name: "claude-code",
	// Qwen Code also calls itself claude-cli, with its own 0.x version.
	marks:               []mark{{"X-Claude-Code-Session-Id", ""}, {"User-Agent", "claude-cli/2."}},
	sessionHeader:       "X-Claude-Code-Session-Id",
	cwdAfter:            "Primary working directory: ",
	cwdBefore:           "\n",
	classify:            classifyClaude,
	retriesStreamErrors: true,
	program:             "claude",
	recipe:              launchClaude,
	usage:               `claude --settings '{"env":{"ANTHROPIC_BASE_URL":"{url}/anthropic"}}'`,
	volatile: []Mask{
		NewMask(`x-anthropic-billing-header:.*`, ""),
		NewMask(`(?s)# gitStatus\n.*?(\n# |\n\nClaude Code attached|\n</system-reminder>|$)`, "$1"),
		NewMask(`(?s)# userEmail\n.*?(\n# |\n\nClaude Code attached|\n</system-reminder>|$)`, "$1"),
		NewMask(`<system-reminder>\nAs you answer.*\s*(Claude Code attached.*\s*)?</system-reminder>`, ""), // empty after the two above
		NewMask(`(Is a git repository|Platform|Shell): .*`, "$1: <any>"),
		NewMask(`(\.claude/projects|/claude-\d+)/[^/\s]+`, "$1/<project>"),
		NewMask(`(subagent_tokens(?:: |>))\d+`, "$1<n>"),
	},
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

// launchClaude passes the base URL in --settings, because a settings file's "env"
// beats the environment.
func launchClaude(l *Launch) error {
	settings, err := readClaudeSettings(l.Args)
	if err != nil {
		return err
	}
	for _, variable := range []string{"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_FOUNDRY"} {
		if settings.enabled(variable) {
			return fmt.Errorf("%s is set, and the proxy would not see that provider's calls; unset it to use the Anthropic API or Vertex", variable)
		}
	}
	urls := map[string]string{"ANTHROPIC_BASE_URL": l.adopt("anthropic", settings.env("ANTHROPIC_BASE_URL"))}
	if settings.enabled("CLAUDE_CODE_USE_VERTEX") {
		urls["ANTHROPIC_VERTEX_BASE_URL"] = l.adoptBeside("anthropic/v1", "anthropic-vertex",
			settings.env("ANTHROPIC_VERTEX_BASE_URL"), vertexURL(settings.env("CLOUD_ML_REGION"))+"/v1")
	}
	for variable := range urls {
		if gjson.Get(settings.managed, "env."+variable).Exists() {
			return fmt.Errorf("%s sets %s, which nothing can override; ask its owner to point it at `proxy serve`", claudeManagedFile(), variable)
		}
	}
	urls["NO_PROXY"] = withLoopback(cmp.Or(settings.env("NO_PROXY"), settings.env("no_proxy")))
	urls["no_proxy"] = urls["NO_PROXY"]
	l.ensureKey("ANTHROPIC_API_KEY", settings.loggedIn())
	return passClaudeSettings(l, settings.flag, urls)
}

// passClaudeSettings adds env to the user's own --settings, of which only one counts.
func passClaudeSettings(l *Launch, settings string, env map[string]string) (err error) {
	private := settings != "{}" // the user's settings may hold a key, and arguments are public
	for variable, value := range env {
		l.env[variable] = value
		if settings, err = sjson.Set(settings, "env."+variable, value); err != nil {
			return fmt.Errorf("--settings: %w", err)
		}
	}
	if private {
		if settings, err = l.writeTemp("settings.json", settings); err != nil {
			return err
		}
	}
	old := lastFlag(l.Args, "--settings")
	l.Args = slices.Replace(l.Args, old.start, old.end, "--settings", settings)
	return nil
}

// claudeSettings holds Claude Code's settings, each source as JSON.
type claudeSettings struct {
	managed, flag string
	// files has the strongest first.
	files []string
}

func claudeDir() string { return cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), inHome(".claude")) }

func claudeManagedFile() string {
	dirs := map[string]string{"darwin": "/Library/Application Support/ClaudeCode", "windows": `C:\Program Files\ClaudeCode`}
	return filepath.Join(cmp.Or(dirs[runtime.GOOS], "/etc/claude-code"), "managed-settings.json")
}

func readClaudeSettings(args []string) (s claudeSettings, err error) {
	if s.managed, err = readSettings(claudeManagedFile()); err != nil {
		return s, err
	}
	switch value := strings.TrimSpace(lastFlag(args, "--settings").value); {
	case value == "" || value[0] == '{':
		s.flag, err = parseSettings("--settings", []byte(value))
	case exists(value):
		s.flag, err = readSettings(value)
	default:
		err = fmt.Errorf("--settings %s: no such file", value)
	}
	if err != nil {
		return s, err
	}
	only := lastFlag(args, "--setting-sources")
	for _, source := range []struct{ name, path string }{
		{"local", ".claude/settings.local.json"},
		{"project", ".claude/settings.json"},
		{"user", filepath.Join(claudeDir(), "settings.json")},
	} {
		if only.end > only.start && !strings.Contains(only.value, source.name) {
			continue
		}
		file, err := readSettings(source.path)
		if err != nil {
			return s, err
		}
		s.files = append(s.files, file)
	}
	return s, nil
}

func (s claudeSettings) get(path string) string {
	for _, source := range append([]string{s.managed, s.flag}, s.files...) {
		if value := gjson.Get(source, path).String(); value != "" {
			return value
		}
	}
	return ""
}

func (s claudeSettings) env(variable string) string {
	return cmp.Or(s.get("env."+variable), os.Getenv(variable))
}

func (s claudeSettings) enabled(variable string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(s.env(variable)))
}

func (s claudeSettings) loggedIn() bool {
	// A login kept in the system's keychain shows only as an account in this file.
	state, _ := readText(filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), inHome("")), ".claude.json"))
	return exists(filepath.Join(claudeDir(), ".credentials.json")) || cmp.Or(
		s.env("ANTHROPIC_API_KEY"), s.env("ANTHROPIC_AUTH_TOKEN"), s.env("CLAUDE_CODE_OAUTH_TOKEN"), s.get("apiKeyHelper"),
		gjson.GetBytes(state, "oauthAccount").String(), gjson.GetBytes(state, "primaryApiKey").String()) != ""
}
