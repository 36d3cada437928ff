// Package script answers model calls from a file: a script of steps and rules, or
// the mock files of other tools.
package script

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/modelhook/modelhook/internal/agents"
	"github.com/modelhook/modelhook/internal/conv"
	"github.com/modelhook/modelhook/internal/userfile"
	"github.com/modelhook/modelhook/llm"
)

const (
	// sideText answers a side call that asks for no schema, such as one for a title.
	sideText = "mock"
	// maxFile is as much as userfile takes.
	maxFile = 16 << 20
)

// Script is a loaded file and what each session has used of it. It is safe for
// concurrent use.
type Script struct {
	source source
	notes  notes

	mu       sync.Mutex
	sessions recent[string, session]
}

// source is a format of mock file.
type source interface {
	answer(*request) (conv.Answer, error)
}

// Load reads a script, a file or folder of aimock fixtures, or a .responses file.
func Load(path string) (*Script, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return build(func(n *notes) (source, error) { return loadFixtureFolder(path, n) })
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFile+1))
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Parse is Load for the contents of a file. The name appears in errors, and its
// extension, if it has one, gives the syntax.
func Parse(name string, data []byte) (*Script, error) {
	return build(func(n *notes) (source, error) {
		if text, ok := responsesText(name, data); ok {
			return parseResponses(name, text, n)
		}
		root, err := userfile.Parse(name, data)
		if err != nil {
			return nil, err
		}
		if holdsFixtures(root) {
			return newFixtures(name, []*userfile.Node{root}, n)
		}
		return newPlan(root)
	})
}

func build(read func(*notes) (source, error)) (s *Script, err error) {
	s = &Script{sessions: recent[string, session]{limit: maxSessions}}
	if s.source, err = read(&s.notes); err != nil {
		return nil, err
	}
	return s, nil
}

// Answer returns the answer to a call. The error is a conv.Miss when nothing fits,
// and any other is a failed expectation.
func (s *Script) Answer(call *conv.Call) (conv.Answer, error) {
	r := newRequest(call)
	s.mu.Lock()
	defer s.mu.Unlock()
	r.enter(s.sessions.get(call.Session))
	a, err := s.source.answer(r)
	r.turn.tries++
	if err == nil && a.Error == nil && call.Kind != conv.Side {
		a.Reply = agents.Conclude(call.AgentTools, a.Reply)
	}
	return a, err
}

// Reset forgets what a session has used.
func (s *Script) Reset(session string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.sessions.get(session).used)
	s.sessions.remove(session)
}

// Notes names what the file holds that has no effect, to show once at the start.
func (s *Script) Notes() []string {
	lines := slices.Clone(s.notes.lines)
	for i, more := range s.notes.repeats {
		if more > 0 {
			lines[i] += fmt.Sprintf(" (and %d more like it)", more)
		}
	}
	return lines
}

// SideAnswer returns the stock answer to a side call.
func SideAnswer(call *conv.Call) conv.Answer {
	text := sideText
	if call.Schema != "" {
		text = example(call.Schema)
	}
	return conv.Answer{Reply: llm.Reply{Text: text, Finish: llm.FinishStop}}
}

// notes keeps each remark once, with the first place that it applies to.
type notes struct {
	lines   []string
	repeats []int
	index   map[string]int
}

func (n *notes) add(pos userfile.Pos, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if i, ok := n.index[text]; ok {
		n.repeats[i]++
		return
	}
	if n.index == nil {
		n.index = map[string]int{}
	}
	n.index[text] = len(n.lines)
	n.lines, n.repeats = append(n.lines, pos.String()+": "+text), append(n.repeats, 0)
}

// only returns an object with just the given keys, and notes each of the others.
func (n *notes) only(object *userfile.Node, keys ...string) *userfile.Node {
	kept := *object
	kept.Fields = n.drop(object, func(key string) bool { return !among(key, keys) })
	return &kept
}

// without returns an object without the given keys, and notes those that it had.
func (n *notes) without(object *userfile.Node, keys ...string) *userfile.Node {
	kept := *object
	kept.Fields = n.drop(object, func(key string) bool { return among(key, keys) })
	return &kept
}

func (n *notes) drop(object *userfile.Node, unused func(string) bool) (kept []userfile.Field) {
	for _, f := range object.Fields {
		if unused(f.Key) {
			n.add(f.Pos, "%.80q has no effect here", f.Key)
		} else {
			kept = append(kept, f)
		}
	}
	return kept
}

func among(key string, keys []string) bool {
	return slices.ContainsFunc(keys, func(k string) bool { return userfile.SameKey(k, key) })
}

func miss(format string, args ...any) (conv.Answer, error) {
	return conv.Answer{}, conv.Miss(fmt.Sprintf(format, args...))
}
