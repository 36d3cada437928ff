package config

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/modelhook/modelhook/hooks"
	"github.com/modelhook/modelhook/internal/userfile"
)

var modelEvents = []string{string(hooks.BeforeModel), string(hooks.BeforeToolSelection), string(hooks.AfterModel)}

// unfiredEvents are in agents' own hook files, so they are no misspelling.
var unfiredEvents = []string{
	"BeforeTool", "AfterTool", "BeforeAgent", "AfterAgent", "SessionStart", "SessionEnd", "PreCompress", "Notification",
	"PreToolUse", "PostToolUse", "PostToolUseFailure", "UserPromptSubmit", "Stop", "SubagentStart", "SubagentStop",
	"PreCompact", "PostCompact", "PermissionRequest",
}

// events is the value of "hooks": each event with its groups.
type events struct {
	hooks []hooks.Hook
	notes []string
}

func (e *events) DecodeNode(n *userfile.Node) error {
	if n.Kind != userfile.Object {
		return n.Errorf(`"hooks" needs events as its keys, as in {"BeforeModel": [{"hooks": [...]}]}`)
	}
	known := slices.Concat(modelEvents, unfiredEvents)
	for _, f := range n.Fields {
		switch i := slices.IndexFunc(known, func(name string) bool { return userfile.SameKey(name, f.Key) }); {
		case i < 0:
			return f.Unknown("key", f.Key, known)
		case i >= len(modelEvents):
			e.notes = append(e.notes, fmt.Sprintf("%s: the proxy does not fire %s, so these hooks will not run", f.Pos, known[i]))
		case f.Value.Kind != userfile.Null:
			if err := e.add(hooks.Event(known[i]), f.Value); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *events) add(event hooks.Event, n *userfile.Node) error {
	var groups []group
	if err := n.Decode(&groups); err != nil {
		return err
	}
	for _, g := range groups {
		for _, handler := range g.Hooks {
			hook, err := decodeHook(event, handler)
			if err != nil {
				return err
			}
			hook.Matcher = g.Matcher.re
			e.hooks = append(e.hooks, hook)
		}
	}
	return nil
}

type group struct {
	Matcher matcher          `key:"matcher"`
	Hooks   []*userfile.Node `key:"hooks"`
	// Sequential changes nothing: hooks always run in order.
	Sequential bool `key:"sequential"`
}

func (g *group) DecodeNode(n *userfile.Node) error {
	type plain group
	if n.Get("type") != nil || n.Get("command") != nil {
		return n.Errorf(`a handler belongs in a group: wrap it as {"hooks": [...]}`)
	}
	if err := n.Decode((*plain)(g)); err != nil {
		return err
	}
	if g.Hooks == nil {
		return n.Errorf(`the group needs "hooks", a list of handlers`)
	}
	return nil
}

type matcher struct{ re *regexp.Regexp }

func (m *matcher) DecodeNode(n *userfile.Node) error {
	if n.Kind == userfile.String && (n.Text == "" || n.Text == "*") {
		return nil
	}
	return n.Decode(&m.re)
}
