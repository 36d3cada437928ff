package config

import (
	"encoding/json"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/modelhook/modelhook/hooks"
	"github.com/modelhook/modelhook/internal/userfile"
	"github.com/modelhook/modelhook/llm"
)

type commandSpec struct {
	common
	Command string            `key:"command"`
	Env     map[string]string `key:"env"`
}

func (s *commandSpec) handler(n *userfile.Node) (hooks.Handler, error) { return s.command(n) }

func (s *commandSpec) command(n *userfile.Node) (hooks.Command, error) {
	if strings.TrimSpace(s.Command) == "" {
		return hooks.Command{}, n.Errorf(`the hook needs a "command" to run`)
	}
	dir, err := filepath.Abs(filepath.Dir(n.File))
	if err != nil {
		return hooks.Command{}, n.Errorf("%w", err)
	}
	env := []string{"MODELHOOK_CONFIG_DIR=" + dir}
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		value, _ := expand(s.Env[name], os.LookupEnv)
		env = append(env, name+"="+value)
	}
	return hooks.Command{Line: besideConfig(s.Command, dir), Env: env}, nil
}

var relativeProgram = regexp.MustCompile(`^\.\.?[/\\][^\s;|&<>]+`)

// besideConfig points a command at its ./program in dir, if the working directory has none.
func besideConfig(line, dir string) string {
	word := relativeProgram.FindString(line)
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

var variable = regexp.MustCompile(`\$[A-Za-z_]\w*|\$\{[A-Za-z_]\w*\}`)

// expand fills in $NAME and ${NAME}. It leaves, and reports, a name that lookup lacks.
func expand(text string, lookup func(string) (string, bool)) (expanded, missing string) {
	expanded = variable.ReplaceAllStringFunc(text, func(ref string) string {
		name := strings.Trim(ref, "${}")
		if value, ok := lookup(name); ok {
			return value
		}
		missing = name
		return ref
	})
	return expanded, missing
}

type workerSpec struct{ commandSpec }

func (s *workerSpec) handler(n *userfile.Node) (hooks.Handler, error) {
	c, err := s.command(n)
	return &hooks.Worker{Line: c.Line, Env: c.Env}, err
}

type httpSpec struct {
	common
	URL     string            `key:"url"`
	Headers map[string]string `key:"headers"`
	Allowed []string          `key:"allowedEnvVars"`
}

func (s *httpSpec) handler(n *userfile.Node) (hooks.Handler, error) {
	if s.URL == "" {
		return nil, n.Errorf(`the hook needs a "url" to post to`)
	}
	header := http.Header{}
	for _, name := range slices.Sorted(maps.Keys(s.Headers)) {
		value, missing := expand(s.Headers[name], s.lookup)
		if missing != "" {
			return nil, n.Get("headers").Errorf(`header %q uses $%s: set that variable and list it in "allowedEnvVars"`, name, missing)
		}
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, n.Get("headers").Errorf("header %q is not valid: remove spaces from its name and line breaks from its value", name)
		}
		header.Set(name, value)
	}
	return hooks.HTTP{URL: s.URL, Header: header}, checkURL(n.Get("url").Pos, s.URL)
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

func (s *toolsSpec) handler(n *userfile.Node) (hooks.Handler, error) {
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

func (s *patchSpec) handler(n *userfile.Node) (hooks.Handler, error) {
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

func (s *redactSpec) handler(n *userfile.Node) (hooks.Handler, error) {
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
