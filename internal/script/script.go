// Package script answers model calls without a model, from a script that serves
// every API and agent alike.
package script

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/modelhook/modelhook/internal/agents"
	"github.com/modelhook/modelhook/internal/conv"
	"github.com/modelhook/modelhook/internal/userfile"
	"github.com/modelhook/modelhook/llm"
)

// sideText answers a side call that asks for no schema, such as one for a title.
const sideText = "mock"

// Script is a list of replies. Step N answers any conversation that already holds
// N model turns, so retries and parallel sessions agree. It is safe for concurrent use.
type Script struct {
	name  string
	steps []step
}

// Load reads a script from a YAML, JSON or TOML file.
func Load(path string) (*Script, error) { return newScript(userfile.Read(path)) }

// Parse reads a script from data. The name appears in errors, and its extension,
// if it has one, gives the format.
func Parse(name string, data []byte) (*Script, error) { return newScript(userfile.Parse(name, data)) }

func newScript(root *userfile.Node, err error) (*Script, error) {
	if err != nil {
		return nil, err
	}
	if root.Kind == userfile.List {
		return nil, root.Errorf(`the script is a bare list: put it under the key "steps"`)
	}
	var file struct {
		Steps []step `key:"steps"`
	}
	if err := root.Decode(&file); err != nil {
		return nil, err
	}
	if len(file.Steps) == 0 {
		return nil, root.Errorf(`the script has no steps: add one, as in {"steps": [{"text": "Hello."}]}`)
	}
	return &Script{name: root.File, steps: file.Steps}, nil
}

// Answer returns the answer to a call. The error is a conv.Miss when nothing fits.
func (s *Script) Answer(call *conv.Call) (conv.Answer, error) {
	switch {
	case call.Kind == conv.Side:
		return SideAnswer(call), nil
	case call.Step >= len(s.steps):
		return conv.Answer{}, conv.Miss(fmt.Sprintf("%s ends after step %d, but the agent asked for step %d: add a step, or end the script with one that has only text",
			s.name, len(s.steps), call.Step+1))
	}
	reply, err := s.steps[call.Step].reply(call.AgentTools)
	return conv.Answer{Reply: reply}, err
}

// Reset forgets what a session has used.
func (s *Script) Reset(string) {}

// Notes returns what the user should read once, at the start.
func (s *Script) Notes() []string { return nil }

// SideAnswer returns the stock answer to a side call.
func SideAnswer(call *conv.Call) conv.Answer {
	text := sideText
	if call.Schema != "" {
		text = example(call.Schema)
	}
	return conv.Answer{Reply: llm.Reply{Text: text, Finish: llm.FinishStop}}
}

type step struct {
	pos       userfile.Pos
	Text      *string    `key:"text"`
	Shell     string     `key:"shell"`
	ToolCalls []toolCall `key:"tool_calls"`
}

func (s *step) DecodeNode(n *userfile.Node) error {
	type plain step
	s.pos = n.Pos
	if err := n.Decode((*plain)(s)); err != nil {
		return err
	}
	if s.Text == nil && s.Shell == "" && len(s.ToolCalls) == 0 {
		return n.Errorf("the step is empty: give it text, shell or tool_calls")
	}
	return nil
}

// reply uses the tools that the agent offered, not those left by hooks, so that a
// script can play a model that calls a filtered tool.
func (s *step) reply(offered []llm.Tool) (llm.Reply, error) {
	reply := llm.Reply{Finish: llm.FinishStop}
	if s.Text != nil {
		reply.Text = *s.Text
	}
	if s.Shell != "" {
		call, ok := agents.ShellCall(offered, s.Shell)
		if !ok {
			return llm.Reply{}, s.pos.Errorf("the step needs a shell tool, but the agent offers %s: enable its shell, or name a tool with tool_calls", names(offered))
		}
		reply.ToolCalls = append(reply.ToolCalls, call)
	}
	for _, c := range s.ToolCalls {
		reply.ToolCalls = append(reply.ToolCalls, agents.NestedCall(offered, llm.ToolCall{Name: c.Name, Args: slices.Clone(c.Args)}))
	}
	return reply, nil
}

func names(tools []llm.Tool) string {
	if len(tools) == 0 {
		return "no tools"
	}
	list := make([]string, len(tools))
	for i, t := range tools {
		list[i] = t.Name
	}
	return fmt.Sprintf("only %.300q", strings.Join(list, ", "))
}

type toolCall struct {
	Name string          `key:"name"`
	Args json.RawMessage `key:"args"`
}

func (c *toolCall) DecodeNode(n *userfile.Node) error {
	type plain toolCall
	c.Args = json.RawMessage("{}")
	if err := n.Decode((*plain)(c)); err != nil {
		return err
	}
	if c.Name == "" {
		return n.Errorf(`the tool call needs a "name"`)
	}
	if c.Args[0] != '{' && c.Args[0] != '"' {
		return n.Get("args").Errorf(`"args" needs keys with values, or text for a tool that takes free text`)
	}
	return nil
}
