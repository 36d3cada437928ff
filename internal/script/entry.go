package script

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/modelhook/modelhook/internal/agents"
	"github.com/modelhook/modelhook/internal/conv"
	"github.com/modelhook/modelhook/internal/userfile"
	"github.com/modelhook/modelhook/llm"
)

// entry is what steps and rules share: a reply, and how to deliver it.
type entry struct {
	pos       userfile.Pos
	Text      *string       `key:"text"`
	Shell     string        `key:"shell"`
	ToolCalls []toolCall    `key:"tool_calls"`
	Usage     usage         `key:"usage"`
	Finish    finish        `key:"finish"`
	Error     *failure      `key:"error"`
	Delay     time.Duration `key:"delay"`
	Pace      time.Duration `key:"pace"`
	ChunkSize count         `key:"chunk_size"`
	CutAfter  *count        `key:"cut_after"`
	Times     *count        `key:"times"`
	Chance    *number       `key:"chance"`
	Expect    condition     `key:"expect"`
}

func (e *entry) speaks() bool {
	return e.Text != nil || e.Shell != "" || len(e.ToolCalls) > 0 || e.Finish != ""
}

func (e *entry) check(n *userfile.Node, what string) error {
	e.pos = n.Pos
	switch {
	case !e.speaks() && e.Error == nil && e.CutAfter == nil:
		return n.Errorf("the %s is empty: give it text, shell, tool_calls or error", what)
	case e.Error != nil && e.CutAfter != nil:
		return n.Errorf(`the %s has both "error" and "cut_after": keep one`, what)
	case e.Chance != nil && *e.Chance > 1:
		return n.Get("chance").Errorf(`"chance" needs a number from 0 to 1, such as 0.25`)
	case e.Times != nil && *e.Times == 0:
		return n.Get("times").Errorf(`"times" needs 1 or more: leave it out for no limit`)
	}
	return nil
}

// due reports whether "times" and "chance" allow one more use. The index keeps the
// chances of different entries apart.
func (e *entry) due(used int, r *request, seed int64, index int) bool {
	return (e.Times == nil || used < int(*e.Times)) && (e.Chance == nil || r.roll(seed, index) < float64(*e.Chance))
}

// build uses the tools that the agent offered, not those left by hooks, so that a
// script can play a model that calls a filtered tool.
func (e *entry) build(r *request) (conv.Answer, error) {
	if why := e.Expect.unmet(r); why != nil {
		return conv.Answer{}, e.Expect.pos.Errorf("expected %s", why())
	}
	a := conv.Answer{
		Reply: llm.Reply{Finish: cmp.Or(llm.Finish(e.Finish), llm.FinishStop), Usage: e.Usage.tokens()},
		Delay: e.Delay, Pace: e.Pace, ChunkSize: int(e.ChunkSize), CutAfter: (*int)(e.CutAfter),
	}
	if e.Text != nil {
		a.Reply.Text = *e.Text
	}
	if f := e.Error; f != nil {
		a.Error = &conv.Error{Status: f.Status, Message: f.Message, RetryAfter: f.RetryAfter, After: (*int)(f.After)}
	}
	if e.Shell != "" {
		call, ok := agents.ShellCall(r.AgentTools, e.Shell)
		if !ok {
			return miss(`%s: "shell" needs a shell tool, but the agent offers %s: enable its shell, or name a tool with tool_calls`, e.pos, names(r.AgentTools))
		}
		a.Reply.ToolCalls = append(a.Reply.ToolCalls, call)
	}
	for _, c := range e.ToolCalls {
		call := llm.ToolCall{ID: c.ID, Name: c.Name, Namespace: c.Namespace, Args: slices.Clone(c.Args)}
		a.Reply.ToolCalls = append(a.Reply.ToolCalls, agents.NestedCall(r.AgentTools, call))
	}
	return a, nil
}

// detach copies a stored answer, so that the caller may fill it in.
func detach(a conv.Answer) conv.Answer {
	a.Reply.ToolCalls = slices.Clone(a.Reply.ToolCalls)
	for i, c := range a.Reply.ToolCalls {
		a.Reply.ToolCalls[i].Args = slices.Clone(c.Args)
	}
	return a
}

type toolCall struct {
	Name      string          `key:"name"`
	Args      json.RawMessage `key:"args"`
	ID        string          `key:"id"`
	Namespace string          `key:"namespace"`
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

type failure struct {
	Status     int           `key:"status"`
	Message    string        `key:"message"`
	RetryAfter time.Duration `key:"retry_after"`
	After      *count        `key:"after"`
}

func (f *failure) DecodeNode(n *userfile.Node) error {
	type plain failure
	f.Status = http.StatusInternalServerError
	if n.Kind != userfile.Object {
		return n.Errorf(`"error" needs keys with values, as in {"status": 429}`)
	}
	if err := n.Decode((*plain)(f)); err != nil {
		return err
	}
	f.Message = cmp.Or(f.Message, http.StatusText(f.Status), "mock error")
	return checkStatus(n, f.Status)
}

func checkStatus(n *userfile.Node, status int) error {
	if status < 400 || status > 599 {
		return n.Errorf(`an error's "status" needs a number from 400 to 599, not %d`, status)
	}
	return nil
}

type usage struct {
	Input      count `key:"input"`
	Output     count `key:"output"`
	CacheRead  count `key:"cache_read"`
	CacheWrite count `key:"cache_write"`
	Reasoning  count `key:"reasoning"`
}

func (u *usage) DecodeNode(n *userfile.Node) error {
	type plain usage
	if err := n.Decode((*plain)(u)); err != nil {
		return err
	}
	if u.Reasoning > u.Output {
		return n.Errorf(`"reasoning" is a share of "output": raise "output" to %d or more`, u.Reasoning)
	}
	return nil
}

func (u *usage) tokens() llm.Usage {
	return llm.Usage{Input: int64(u.Input), Output: int64(u.Output), CacheRead: int64(u.CacheRead),
		CacheWrite: int64(u.CacheWrite), Reasoning: int64(u.Reasoning)}
}

type finish llm.Finish

func (f *finish) DecodeNode(n *userfile.Node) error {
	i, err := n.Choose("finish", "stop", "length", "safety", "other", "max_tokens", "content_filter", "end_turn", "tool_calls", "tool_use")
	*f = finish([]llm.Finish{llm.FinishStop, llm.FinishLength, llm.FinishSafety, llm.FinishOther,
		llm.FinishLength, llm.FinishSafety, llm.FinishStop, llm.FinishStop, llm.FinishStop}[i])
	return err
}

const maxNumber = 1e9

type count int

func (c *count) DecodeNode(n *userfile.Node) error {
	if n.Decode((*int)(c)) != nil || *c < 0 || *c > maxNumber {
		return n.Errorf("expected a whole number from 0 to a billion, not %.40q", cmp.Or(n.Text, n.Kind.String()))
	}
	return nil
}

type number float64

func (f *number) DecodeNode(n *userfile.Node) error {
	v, err := strconv.ParseFloat(n.Text, 64)
	if *f = number(v); err == nil && v >= 0 && v <= maxNumber {
		return nil
	}
	return n.Errorf("expected a number from 0 up, such as 0.25, not %.40q", cmp.Or(n.Text, n.Kind.String()))
}
