package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/modelhook/modelhook/internal/cassette"
	"github.com/modelhook/modelhook/internal/conv"
	"github.com/modelhook/modelhook/internal/userfile"
	"github.com/modelhook/modelhook/llm"
)

// samplePath is that of the API in which samples and recorded calls are sent.
const samplePath = "/v1/chat/completions"

type object = map[string]any

// sample is a call to try hooks on.
type sample struct {
	body []byte
	// answer is the model's first, as an entry of a mock script. It may be nil.
	answer object
	// next, if set, returns the request that follows a reply with tool calls.
	next func(*llm.Reply) []byte
}

func (f *trialFlags) sample() (sample, error) {
	switch {
	case f.cassette != "":
		return recordedSample(f.cassette, f.call)
	case f.request == "":
		return f.builtInSample(), nil
	case !strings.HasPrefix(f.path, "/"):
		return sample{}, fmt.Errorf("--path %q must start with a slash, as in /v1/messages", f.path)
	}
	root, err := userfile.Read(f.request)
	if err != nil {
		return sample{}, err
	}
	s := sample{body: root.JSON()}
	if f.shell != "" {
		s.answer = object{"shell": f.shell}
	}
	return s, nil
}

func (f *trialFlags) builtInSample() sample {
	d := draft{model: f.model}
	d.say("system", "You are a coding agent.")
	d.say("user", f.prompt)
	for _, tool := range [][2]string{{"bash", "command"}, {"read", "filePath"}, {"write", "filePath"}, {"webfetch", "url"}} {
		d.offer(tool[0], "", encode(object{"type": "object", "properties": object{tool[1]: object{"type": "string"}}, "required": tool[1:]}))
	}
	return sample{d.body(), object{"shell": cmp.Or(f.shell, "ls")}, func(reply *llm.Reply) []byte {
		for _, call := range reply.ToolCalls {
			d.call(call.ID, call.Name, call.Args)
		}
		for range reply.ToolCalls {
			d.result(f.result)
		}
		return d.body()
	}}
}

// draft is a request to samplePath in the making.
type draft struct {
	model           string
	messages, tools []object
	// open has the ids of the calls that await a result.
	open []string
}

func (d *draft) say(role, text string) {
	d.messages = append(d.messages, object{"role": role, "content": text})
}

func (d *draft) offer(name, description string, parameters json.RawMessage) {
	d.tools = append(d.tools, object{"type": "function", "function": object{"name": name, "description": description, "parameters": parameters}})
}

func (d *draft) call(id, name string, args json.RawMessage) {
	if len(d.messages) == 0 || d.messages[len(d.messages)-1]["role"] != "assistant" {
		d.messages = append(d.messages, object{"role": "assistant"})
	}
	turn := d.messages[len(d.messages)-1]
	calls, _ := turn["tool_calls"].([]object)
	turn["tool_calls"] = append(calls, object{"id": id, "type": "function", "function": object{"name": name, "arguments": string(args)}})
	d.open = append(d.open, id)
}

func (d *draft) result(text string) {
	id := "unknown"
	if len(d.open) > 0 {
		id, d.open = d.open[0], d.open[1:]
	}
	d.messages = append(d.messages, object{"role": "tool", "tool_call_id": id, "content": text})
}

func (d *draft) body() []byte {
	return encode(object{"model": d.model, "messages": d.messages, "tools": d.tools})
}

// encode is for values that cannot fail.
func encode(v any) []byte {
	data, _ := json.Marshal(v)
	return data
}

// recordedCall is the part of a cassette's line that makes a sample.
type recordedCall struct {
	Call                    int
	Model                   string
	System, Messages, Tools []recordedItem
	Reply                   struct {
		Text  string
		Calls json.RawMessage `json:"tool_calls"`
	}
}

type recordedItem struct {
	Upto, Same, Name, Text string
	Kind                   conv.Kind
	JSON                   json.RawMessage
}

func recordedSample(path string, number int) (sample, error) {
	if _, _, err := cassette.Script(path); err != nil { // it checks every line and address
		return sample{}, err
	}
	data, err := os.ReadFile(path)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	if err != nil {
		return sample{}, err
	}
	lists, last := map[string][]recordedItem{}, 0
	for dec := json.NewDecoder(bytes.NewReader(data)); ; {
		var c recordedCall
		if dec.Decode(&c) != nil {
			return sample{}, fmt.Errorf("%s has no call %d; give --call a number from 1 to %d", path, number, last)
		}
		last = c.Call
		c.System, c.Messages, c.Tools = resolve(lists, last, "system", c.System), resolve(lists, last, "messages", c.Messages), resolve(lists, last, "tools", c.Tools)
		if last == number {
			return c.sample(), nil
		}
	}
}

// resolve writes out a list's references. lists maps an address to the list that ends there.
func resolve(lists map[string][]recordedItem, call int, name string, entries []recordedItem) (list []recordedItem) {
	for i, e := range entries {
		if e.Upto != "" {
			list = slices.Clip(lists[e.Upto])
			continue
		}
		if same := lists[e.Same]; len(same) > 0 {
			e = same[len(same)-1]
		}
		list = append(list, e)
		lists[fmt.Sprintf("%d/%s/%d", call, name, i)] = list
	}
	return list
}

func (c recordedCall) sample() sample {
	d := draft{model: c.Model}
	roles := map[conv.Kind]string{conv.System: "system", conv.User: "user", conv.Model: "assistant"}
	for i, it := range slices.Concat(c.System, c.Messages, c.Tools) {
		switch {
		case roles[it.Kind] != "":
			d.say(roles[it.Kind], it.Text)
		case it.Kind == conv.ToolCall:
			d.call("call_"+strconv.Itoa(i), it.Name, it.JSON)
		case it.Kind == conv.Result:
			d.result(it.Text)
		case it.Kind == "tool":
			d.offer(it.Name, it.Text, it.JSON)
		}
	}
	s := sample{body: d.body()}
	if c.Reply.Text != "" || c.Reply.Calls != nil {
		s.answer = object{"text": c.Reply.Text, "tool_calls": c.Reply.Calls}
	}
	return s
}
