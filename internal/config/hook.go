package config

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/modelhook/modelhook/hooks"
	"github.com/modelhook/modelhook/internal/userfile"
)

// spec is the keys of one type of handler.
type spec interface {
	hook(event hooks.Event, n *userfile.Node) (hooks.Hook, error)
	handler(n *userfile.Node) (hooks.Handler, error)
}

// handlerTypes lists each type with the events on which it works; nil is all.
var handlerTypes = []struct {
	name    string
	spec    func() spec
	builtIn bool
	events  []hooks.Event
}{
	{"command", func() spec { return new(commandSpec) }, false, nil},
	{"worker", func() spec { return new(workerSpec) }, false, nil},
	{"http", func() spec { return new(httpSpec) }, false, nil},
	{"tools", func() spec { return new(toolsSpec) }, true, []hooks.Event{hooks.BeforeToolSelection, hooks.BeforeModel}},
	{"patch", func() spec { return new(patchSpec) }, true, []hooks.Event{hooks.BeforeModel}},
	{"redact", func() spec { return new(redactSpec) }, true, []hooks.Event{hooks.BeforeModel, hooks.AfterModel}},
}

func decodeHook(event hooks.Event, n *userfile.Node) (hooks.Hook, error) {
	i, err := typeOf(n)
	if err != nil {
		return hooks.Hook{}, err
	}
	t := handlerTypes[i]
	if t.events != nil && !slices.Contains(t.events, event) {
		return hooks.Hook{}, n.Errorf("a %s hook cannot work on %s: move it to %s", t.name, event, t.events[0])
	}
	s := t.spec()
	if err := n.Decode(s); err != nil {
		return hooks.Hook{}, err
	}
	hook, err := s.hook(event, n)
	if err != nil {
		return hooks.Hook{}, err
	}
	if t.builtIn && hook.Async {
		return hooks.Hook{}, n.Errorf(`an async hook changes nothing: remove "async" from this %s hook`, t.name)
	}
	// A command or URL would be the natural name, but may hold a credential.
	hook.Name = cmp.Or(hook.Name, fmt.Sprintf("%s at %s:%d", t.name, filepath.Base(n.File), n.Line))
	hook.Handler, err = s.handler(n)
	return hook, err
}

func typeOf(n *userfile.Node) (int, error) {
	var names []string
	for _, t := range handlerTypes {
		names = append(names, t.name)
	}
	if name := n.Get("type"); name != nil {
		return name.Choose("hook type", names...)
	}
	return 0, n.Errorf(`the handler needs a "type", one of %q`, names)
}

// common is the keys that every type of handler has.
type common struct {
	Type        string         `key:"type"`
	Name        string         `key:"name"`
	Description string         `key:"description"`
	Timeout     timeout        `key:"timeout"`
	FailClosed  bool           `key:"failClosed"`
	Async       bool           `key:"async"`
	Stream      *userfile.Node `key:"stream"`
	SideCalls   bool           `key:"sideCalls"`
	Raw         bool           `key:"raw"`
}

func (c *common) hook(event hooks.Event, n *userfile.Node) (hooks.Hook, error) {
	hook := hooks.Hook{
		Event: event, Name: c.Name, Timeout: time.Duration(c.Timeout),
		FailClosed: c.FailClosed, Async: c.Async, SideCalls: c.SideCalls, Raw: c.Raw,
	}
	if c.Async && c.FailClosed {
		return hook, n.Errorf(`an async hook cannot refuse a call: remove "async" or "failClosed"`)
	}
	if c.Stream == nil {
		return hook, nil
	}
	if event != hooks.AfterModel {
		return hook, c.Stream.Errorf(`"stream" applies only to AfterModel: remove it`)
	}
	i, err := c.Stream.Choose("stream mode", "whole", "chunk")
	hook.Chunks = i == 1
	return hook, err
}

// timeout is a duration, or a bare number of milliseconds.
type timeout time.Duration

func (t *timeout) DecodeNode(n *userfile.Node) error {
	if d, err := time.ParseDuration(n.Text + "ms"); err == nil && d >= 0 {
		*t = timeout(d)
		return nil
	}
	return n.Decode((*time.Duration)(t))
}
