package config

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/http/httpguts"

	"github.com/modelhook/modelhook/hooks"
	"github.com/modelhook/modelhook/internal/agents"
	"github.com/modelhook/modelhook/internal/hookio"
	"github.com/modelhook/modelhook/internal/hookstyle"
	"github.com/modelhook/modelhook/internal/userfile"
	"github.com/modelhook/modelhook/llm"
)

type commandSpec struct {
	common
	Command string            `key:"command"`
	Windows string            `key:"commandWindows"`
	Args    []string          `key:"args"`
	Shell   string            `key:"shell"`
	Env     map[string]string `key:"env"`
}

func (s *commandSpec) handler(at place, n *userfile.Node) (hooks.Handler, error) {
	c, err := s.command(at, n)
	if at.voice.Style == agents.Gemini {
		return hooks.Command{Line: c.Line, Env: c.Env}, err
	}
	return hookstyle.Handler{Voice: at.voice, Transport: c}, err
}

func (s *commandSpec) command(at place, n *userfile.Node) (hookio.Command, error) {
	if runtime.GOOS == "windows" {
		s.Command = cmp.Or(s.Windows, s.Command)
	}
	if strings.TrimSpace(s.Command) == "" {
		return hookio.Command{}, n.Errorf(`the hook needs a "command" to run`)
	}
	c := hookio.Command{Line: besideConfig(at.fill(s.Command), filepath.Dir(at.Path)), Env: at.env(s.Env)}
	switch {
	case at.voice.Style == agents.Gemini && (s.Args != nil || s.Shell != ""):
		return c, n.Errorf(`"args" and "shell" do not apply to %s: write the whole line in "command"`, at.name)
	case s.Args != nil:
		for _, arg := range slices.Concat([]string{s.Command}, s.Args) {
			c.Argv = append(c.Argv, at.fill(arg))
		}
	case strings.EqualFold(s.Shell, "powershell") && runtime.GOOS != "windows":
		c.Argv = []string{"pwsh", "-NoProfile", "-NonInteractive", "-Command", c.Line}
	case at.voice.Style == agents.Claude && !strings.EqualFold(s.Shell, "powershell"):
		c.Shell = "bash" // on Windows too, where Claude Code uses Git's
	}
	return c, nil
}

// fill replaces ${NAME} for the variables of the file.
func (f *hookFile) fill(text string) string {
	pairs := []string{"${/}", string(filepath.Separator)}
	for name, value := range f.vars {
		pairs = append(pairs, "${"+name+"}", value)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// env returns the variables of the file, then a handler's own.
func (f *hookFile) env(own map[string]string) []string {
	env := []string{"MODELHOOK_CONFIG_DIR=" + filepath.Dir(f.Path)}
	for _, name := range slices.Sorted(maps.Keys(f.vars)) {
		env = append(env, name+"="+f.vars[name])
	}
	for _, name := range slices.Sorted(maps.Keys(own)) {
		value, _ := expand(f.fill(own[name]), os.LookupEnv)
		env = append(env, name+"="+value)
	}
	return env
}

var relativeProgram = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\.\.?[/\\][^\s;|&<>]+`) })

// besideConfig points a command at its ./program in dir, if the working directory has none.
func besideConfig(line, dir string) string {
	word := relativeProgram().FindString(line)
	program := filepath.Join(dir, word)
	if word == "" || exists(word) || !exists(program) {
		return line
	}
	if runtime.GOOS == "windows" {
		return "& '" + strings.ReplaceAll(program, "'", "''") + "'" + line[len(word):]
	}
	return "'" + strings.ReplaceAll(program, "'", `'\''`) + "'" + line[len(word):]
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

var variable = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$[A-Za-z_]\w*|\$\{[A-Za-z_]\w*(:-[^}]*)?\}`)
})

// expand fills in $NAME, ${NAME} and ${NAME:-default}. It leaves, and reports, a name that lookup lacks.
func expand(text string, lookup func(string) (string, bool)) (expanded, missing string) {
	expanded = variable().ReplaceAllStringFunc(text, func(ref string) string {
		name, fallback, hasFallback := strings.Cut(strings.Trim(ref, "${}"), ":-")
		if value, ok := lookup(name); ok {
			return value
		}
		if hasFallback {
			return fallback
		}
		missing = name
		return ref
	})
	return expanded, missing
}

type workerSpec struct{ commandSpec }

func (s *workerSpec) handler(at place, n *userfile.Node) (hooks.Handler, error) {
	c, err := s.command(at, n)
	if at.voice.Style == agents.Gemini {
		return &hooks.Worker{Line: c.Line, Env: c.Env}, err
	}
	return hookstyle.Handler{Voice: at.voice, Transport: &hookio.Worker{Command: c}}, err
}

type httpSpec struct {
	common
	URL     string            `key:"url"`
	Headers map[string]string `key:"headers"`
	Allowed []string          `key:"allowedEnvVars"`
}

func (s *httpSpec) handler(at place, n *userfile.Node) (hooks.Handler, error) {
	if s.URL == "" {
		return nil, n.Errorf(`the hook needs a "url" to post to`)
	}
	header := http.Header{}
	for _, name := range slices.Sorted(maps.Keys(s.Headers)) {
		value, missing := expand(s.Headers[name], s.lookup)
		if missing != "" && at.foreign {
			at.note(n.Get("headers").Pos, `$%s is empty in header %q: set that variable and list it in "allowedEnvVars"`, missing, name)
			value, _ = expand(s.Headers[name], s.lookupOrEmpty)
		} else if missing != "" {
			return nil, n.Get("headers").Errorf(`header %q uses $%s: set that variable and list it in "allowedEnvVars"`, name, missing)
		}
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, n.Get("headers").Errorf("header %q is not valid: remove spaces from its name and line breaks from its value", name)
		}
		header.Set(name, value)
	}
	err := checkURL(n.Get("url").Pos, s.URL)
	if at.voice.Style == agents.Gemini {
		return hooks.HTTP{URL: s.URL, Header: header}, err
	}
	return hookstyle.Handler{Voice: at.voice, Transport: hookio.HTTP{URL: s.URL, Header: header}}, err
}

func (s *httpSpec) lookupOrEmpty(name string) (string, bool) {
	if value, ok := s.lookup(name); ok {
		return value, true
	}
	return "", true
}

func (s *httpSpec) lookup(name string) (string, bool) {
	value, set := os.LookupEnv(name)
	return value, set && slices.Contains(s.Allowed, name)
}

type toolsSpec struct {
	common
	Allow toolNames      `key:"allow,allowedFunctionNames"`
	Deny  toolNames      `key:"deny,deniedFunctionNames"`
	Mode  *userfile.Node `key:"mode"`
}

func (s *toolsSpec) handler(_ place, n *userfile.Node) (hooks.Handler, error) {
	tools := hooks.Tools{Allow: s.Allow, Deny: s.Deny}
	if s.Mode != nil {
		modes := []string{llm.ModeAuto, llm.ModeAny, llm.ModeNone}
		i, err := s.Mode.Choose("mode", modes...)
		tools.Mode = modes[i]
		return tools, err
	}
	if len(s.Allow)+len(s.Deny) == 0 {
		return nil, n.Errorf(`the hook filters nothing: give it "allow" or "deny", or "mode": "NONE" for no tools at all`)
	}
	return tools, nil
}

type patchSpec struct {
	common
	Set    map[string]json.RawMessage `key:"set"`
	Delete []string                   `key:"delete"`
}

func (s *patchSpec) handler(_ place, n *userfile.Node) (hooks.Handler, error) {
	if len(s.Set)+len(s.Delete) == 0 {
		return nil, n.Errorf(`the hook changes nothing: give it "set" or "delete"`)
	}
	if s.Set[""] != nil || slices.Contains(s.Delete, "") {
		return nil, n.Errorf(`a path is empty: name a field, such as "max_tokens"`)
	}
	return hooks.Patch{Set: s.Set, Delete: s.Delete}, nil
}

type redactSpec struct {
	common
	Patterns    []*regexp.Regexp `key:"patterns,pattern"`
	Replacement *string          `key:"replacement"`
}

func (s *redactSpec) handler(_ place, n *userfile.Node) (hooks.Handler, error) {
	if len(s.Patterns) == 0 {
		return nil, n.Errorf(`the hook needs "patterns", a list of regular expressions`)
	}
	for _, re := range s.Patterns {
		// In a quoted string \b is a backspace, and the pattern would silently match nothing.
		if strings.Contains(re.String(), "\b") {
			return nil, n.Errorf(`pattern %q holds a backspace: write a word boundary as \\b`, re)
		}
	}
	redact := hooks.Redact{Patterns: s.Patterns}
	if s.Replacement != nil {
		if redact.Replacement = *s.Replacement; redact.Replacement == "" {
			return nil, n.Errorf(`"replacement" is empty, and providers refuse empty text: give some, or leave it out`)
		}
	}
	return redact, nil
}
