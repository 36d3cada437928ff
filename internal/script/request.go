package script

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/modelhook/modelhook/internal/conv"
	"github.com/modelhook/modelhook/llm"
)

// request is a call, with the texts that conditions look at and its session's state.
type request struct {
	*conv.Call
	prompt, system string
	// results are those that follow the model's last turn.
	results []string

	session *session
	task    *task
	turn    *turn
}

func newRequest(call *conv.Call) *request {
	r := &request{Call: call, prompt: latestPrompt(call.Parts)}
	var system []string
	for _, p := range call.Parts {
		switch p.Kind {
		case conv.System:
			system = append(system, p.Text)
		case conv.Model, conv.ToolCall:
			r.results = nil
		case conv.Result:
			r.results = append(r.results, p.Text)
		}
	}
	r.system = strings.Join(system, "\n")
	return r
}

// addedContext matches what agents put among the user's words.
var addedContext = func() *regexp.Regexp {
	blocks := []string{`^# AGENTS\.md instructions.*</INSTRUCTIONS>`, `^System: Please continue\.$`}
	for _, tag := range strings.Fields(`system-reminder available-deferred-tools local-command-caveat ide_opened_file
		ide_selection environment_context user_instructions turn_aborted subagent_notification session_context
		hook_context loaded_context environment_details`) {
		blocks = append(blocks, "<"+tag+">.*?</"+tag+">")
	}
	return regexp.MustCompile("(?s)" + strings.Join(blocks, "|"))
}()

// attachedFiles starts the parts that hold the files which a prompt names with @.
const attachedFiles = "--- Content from referenced files ---"

func ownWords(text string) string { return strings.TrimSpace(addedContext.ReplaceAllString(text, "")) }

func latestPrompt(parts []conv.Part) string {
	for end := len(parts); end > 0; {
		texts, start := userRun(parts[:end])
		if i := slices.IndexFunc(texts, func(t string) bool { return strings.TrimSpace(t) == attachedFiles }); i >= 0 {
			texts = texts[:i]
		}
		for _, text := range slices.Backward(texts) {
			if words := ownWords(text); words != "" {
				return words
			}
		}
		end = start
	}
	return ""
}

// userRun returns the last user texts that only media separate, and where they start.
func userRun(parts []conv.Part) (texts []string, start int) {
	for start = len(parts); start > 0; start-- {
		if p := parts[start-1]; p.Kind == conv.User {
			texts = append(texts, p.Text)
		} else if p.Kind != conv.Media && texts != nil {
			break
		}
	}
	slices.Reverse(texts)
	return texts, start
}

// quote shows texts from the call in a message, shortened and without secrets.
func (r *request) quote(texts ...string) string {
	text := strings.Join(texts, "\n")
	if r.Scrub != nil {
		text = r.Scrub(text)
	}
	const most = 300
	if len(text) > most {
		text = strings.ToValidUTF8(text[:most], "") + "…"
	}
	return fmt.Sprintf("%q", text)
}

func names(tools []llm.Tool) string {
	if len(tools) == 0 {
		return "no tools"
	}
	list := make([]string, len(tools))
	for i, t := range tools {
		list[i] = t.Name
	}
	return fmt.Sprintf("%.600q", strings.Join(list, ", "))
}
