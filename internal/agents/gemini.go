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
	// Gemini CLI heeds a project's file only in a trusted folder, which we cannot tell.
	baseURL := func(variable string) string {
		if trusted || env(variable) == os.Getenv(variable) {
			return env(variable)
		}
		l.Notes = append(l.Notes, fmt.Sprintf("%s in %s is not used; export it, or pass --upstream", variable, envFile))
		return ""
	}
	l.adopt("gemini", baseURL("GOOGLE_GEMINI_BASE_URL"))
	l.env["CODE_ASSIST_ENDPOINT"] = l.adoptBeside("gemini", "code-assist",
		baseURL("CODE_ASSIST_ENDPOINT"), "https://cloudcode-pa.googleapis.com")
	l.env["GOOGLE_VERTEX_BASE_URL"] = l.adoptBeside("gemini", "gemini-vertex",
		baseURL("GOOGLE_VERTEX_BASE_URL"), vertexURL(os.Getenv("GOOGLE_CLOUD_LOCATION")))

	selected := gjson.Get(settings, geminiAuthSetting).Str
	otherLogin := cmp.Or(selected, geminiKeyAuth) != geminiKeyAuth ||
		selected == "" && (env("GOOGLE_GENAI_USE_GCA") == "true" || env("GOOGLE_GENAI_USE_VERTEXAI") == "true")
	hasKey := env("GEMINI_API_KEY") != ""
	l.ensureKey("GEMINI_API_KEY", otherLogin || hasKey)
	if selected == "" && !otherLogin && (hasKey || l.target.Offline) {
		return selectGeminiKeyAuth(l, home, settings)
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
