package agents

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/modelhook/modelhook/internal/conv"
)

var geminiCLI = agent{
	name:      "gemini-cli",
	marks:     []mark{{"User-Agent", "GeminiCLI"}},
	cwdAfter:  "**Workspace Directories:**\n  - ",
	cwdBefore: "\n",
	classify:  classifyGemini,
	program:   "gemini",
	recipe:    launchGemini,
	usage:     "CODE_ASSIST_ENDPOINT={url}/gemini GOOGLE_VERTEX_BASE_URL={url}/gemini gemini",
	volatile: []Mask{
		NewMask(`Today's date is .*`, "Today's date is <date>"), // in any locale
		NewMask(`My operating system is: .*`, "My operating system is: <any>"),
		NewMask(`(?s)- \*\*Directory Structure:\*\*\n\nShowing up to .*?\n\n.*?\n\n+`, ""), // lists .git, and the cassette itself
		NewMask(`\n+# Git Repository\n\n( *- .*\n?)+`, ""),
		NewMask(`<tmp>/modelhook-\d+/\.gemini/`, "<home>/.gemini/"), // the stand-in home of a run with no login
		NewMask(`\.gemini/tmp/[\w.-]+`, ".gemini/tmp/<project>"),
		NewMask(` \(Available: '.*?'\)`, ""), // the skills, in any order; the tool's schema names them too
	},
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

const (
	geminiAuthSetting = "security.auth.selectedType"
	geminiKeyAuth     = "gemini-api-key"
)

// launchGemini redirects all three of Gemini CLI's backends, as the user may change
// login while it runs.
func launchGemini(l *Launch) error {
	home := cmp.Or(os.Getenv("GEMINI_CLI_HOME"), inHome(""))
	settings, err := readSettings(filepath.Join(home, ".gemini", "settings.json"))
	if err != nil {
		return err
	}
	envFile, trusted := geminiEnvFile(home)
	env := func(variable string) string { return cmp.Or(os.Getenv(variable), dotenv(envFile, variable)) }
	if err := redirectGemini(l, env, envFile, trusted); err != nil {
		return err
	}

	selected := gjson.Get(settings, geminiAuthSetting).Str
	otherLogin := cmp.Or(selected, geminiKeyAuth) != geminiKeyAuth ||
		selected == "" && (env("GOOGLE_GENAI_USE_GCA") == "true" || env("GOOGLE_GENAI_USE_VERTEXAI") == "true")
	hasKey := env("GEMINI_API_KEY") != ""
	l.ensureKey("GEMINI_API_KEY", otherLogin || hasKey)
	hasBaseURL := cmp.Or(l.env["GOOGLE_GEMINI_BASE_URL"], env("GOOGLE_GEMINI_BASE_URL")) != ""
	if hasBaseURL && selected == "" && !otherLogin && (hasKey || l.target.Offline) {
		return selectGeminiKeyAuth(l, home, settings)
	}
	return nil
}

func redirectGemini(l *Launch, env func(string) string, envFile string, trusted bool) error {
	backends := []struct{ variable, route, home string }{
		{"GOOGLE_GEMINI_BASE_URL", "gemini", ""},
		{"CODE_ASSIST_ENDPOINT", "code-assist", "https://cloudcode-pa.googleapis.com"},
		{"GOOGLE_VERTEX_BASE_URL", "gemini-vertex", vertexURL(os.Getenv("GOOGLE_CLOUD_LOCATION"))},
	}
	// Gemini CLI heeds a project's file only in a trusted folder, which we cannot tell.
	// Forward mode leaves that choice to it.
	fromProject := func(variable string) bool { return !trusted && env(variable) != os.Getenv(variable) }
	for _, b := range backends {
		if fromProject(b.variable) && !isLoopback(hostOf(env(b.variable))) && !l.named("") && !l.named(b.route) {
			if err := l.forward(); err != nil {
				return err
			}
		}
	}
	for _, b := range backends {
		baseURL := env(b.variable)
		if l.leave(cmp.Or(baseURL, b.home)) {
			continue
		}
		if fromProject(b.variable) {
			l.Notes = append(l.Notes, fmt.Sprintf("%s in %s is not used; export it, or pass --upstream", b.variable, envFile))
			baseURL = ""
		}
		if b.route == "gemini" {
			l.env[b.variable] = l.adopt(b.route, baseURL)
		} else {
			l.env[b.variable] = l.adoptBeside("gemini", b.route, baseURL, b.home)
		}
	}
	return nil
}

// geminiEnvFile returns the .env file that Gemini CLI loads, and whether it is the
// user's own rather than a project's.
func geminiEnvFile(home string) (path string, own bool) {
	var dirs []string
	for dir, _ := os.Getwd(); !slices.Contains(dirs, dir); dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
	}
	for _, dir := range append(dirs, home) {
		for _, name := range []string{".gemini/.env", ".env"} {
			if path := filepath.Join(dir, name); exists(path) {
				return path, dir == home
			}
		}
	}
	return "", false
}

// selectGeminiKeyAuth gives Gemini CLI a temporary home that links to the user's,
// but whose settings select the API key. With a base URL and no selected login it
// refuses to start, and no flag or variable selects one.
func selectGeminiKeyAuth(l *Launch, home, settings string) error {
	settings, err := sjson.Set(settings, geminiAuthSetting, geminiKeyAuth)
	if err != nil {
		return err
	}
	if _, err := l.writeTemp(filepath.Join(".gemini", "settings.json"), settings); err != nil {
		return err
	}
	// Chats are saved here, and must outlive the temporary home for --resume.
	_ = os.MkdirAll(filepath.Join(home, ".gemini", "tmp"), 0o700) // a read-only home only loses them
	names := []string{".env", ".agents"}
	entries, _ := os.ReadDir(filepath.Join(home, ".gemini"))
	for _, entry := range entries {
		if entry.Name() != "settings.json" {
			names = append(names, filepath.Join(".gemini", entry.Name()))
		}
	}
	for _, name := range names {
		original, err := filepath.Abs(filepath.Join(home, name))
		if err == nil && exists(original) {
			err = os.Symlink(original, filepath.Join(l.tempDir, name))
		}
		if err != nil {
			return fmt.Errorf("%w; set %s to %q in Gemini CLI's settings instead", err, geminiAuthSetting, geminiKeyAuth)
		}
	}
	l.env["GEMINI_CLI_HOME"] = l.tempDir
	return nil
}
