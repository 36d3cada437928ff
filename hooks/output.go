package hooks

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/modelhook/modelhook/llm"
)

// maxOutput bounds what one firing of a hook may print or send.
const maxOutput = 64 << 20

var errTooMuchOutput = fmt.Errorf("its output is larger than %d MiB", maxOutput>>20)

type outputJSON struct {
	Decision      string `json:"decision"`
	Reason        string `json:"reason"`
	Continue      *bool  `json:"continue"`
	StopReason    string `json:"stopReason"`
	SystemMessage string `json:"systemMessage"`
	Specific      struct {
		Request    *llm.Request     `json:"llm_request"`
		Reply      *json.RawMessage `json:"llm_response"`
		ToolConfig *toolConfigJSON  `json:"toolConfig"`
		Patch      *Patch           `json:"patch"`
	} `json:"hookSpecificOutput"`
}

// toolConfigJSON also takes the nested form of the provider's own API.
type toolConfigJSON struct {
	llm.ToolConfig
	Nested *llm.ToolConfig `json:"functionCallingConfig"`
}

// parseOutput decodes the last JSON object in what a hook printed.
func parseOutput(in *Input, printed []byte) (*Output, error) {
	printed = bytes.TrimSpace(trimBOM(printed))
	if len(printed) == 0 {
		return nil, nil
	}
	object := lastObject(printed)
	if object == nil {
		return nil, fmt.Errorf("it printed %.200q, which is not a JSON object: print one object or nothing, and log to stderr", printed)
	}
	return decodeOutput(in, object)
}

func trimBOM(b []byte) []byte { return bytes.TrimPrefix(b, []byte("\ufeff")) }

// lastObject skips lines that do not start with a brace. It returns nil when the
// last one that does is broken, so that a log line never stands in for the answer.
func lastObject(text []byte) (object json.RawMessage) {
	for len(text) > 0 {
		if text[0] == '{' {
			dec := json.NewDecoder(bytes.NewReader(text))
			object = nil
			err := dec.Decode(&object)
			if bad, ok := errors.AsType[*json.SyntaxError](err); ok {
				text = text[max(bad.Offset-2, 0):] // the bad byte may start the next line
			} else if err != nil {
				return nil
			} else {
				text = text[dec.InputOffset():]
			}
		}
		_, text, _ = bytes.Cut(text, []byte("\n"))
	}
	return object
}

// decodeOutput keeps only what the hook changed. A refusal holds even if the rest
// of the object is wrong.
func decodeOutput(in *Input, object []byte) (*Output, error) {
	var v outputJSON
	fieldErr := explain(json.Unmarshal(object, &v))
	out := &Output{Reason: v.Reason, SystemMessage: v.SystemMessage}
	if v.Continue != nil && !*v.Continue {
		out.Stop, out.Reason = true, cmp.Or(v.StopReason, v.Reason)
		return out, nil
	}
	switch strings.ToLower(v.Decision) {
	case "", "allow", "approve":
	case "deny", "block":
		out.Deny = true
	case "ask":
		out.Deny, out.Reason = true, strings.TrimSpace(v.Reason+` (the hook answered "ask", and a proxy has nobody to ask)`)
		return out, nil
	default:
		fieldErr = fmt.Errorf(`unknown decision %.40q: use "allow" or "deny"`, v.Decision)
	}
	if mock := v.Specific.Reply; mock != nil && in.Event == BeforeModel {
		var err error
		if out.Reply, err = decodeMock(*mock); err != nil {
			// The hook meant to keep this call from the provider.
			out.Deny, out.Reason = true, strings.TrimSpace(fmt.Sprintf("%s (malformed llm_response: %v)", v.Reason, err))
		}
	}
	if out.Deny || out.Reply != nil {
		return out, nil
	}
	if err := cmp.Or(fieldErr, v.edits(in, out)); err != nil {
		return nil, err
	}
	return out, nil
}

func (v *outputJSON) edits(in *Input, out *Output) (err error) {
	s := v.Specific
	if in.Event == AfterModel {
		if s.Reply != nil && in.Reply != nil {
			out.Reply, err = replyEdit(in.Reply, *s.Reply)
		}
		return err
	}
	sent := cmp.Or(in.Request, &llm.Request{})
	if s.Request != nil && !same(s.Request.ToolConfig, sent.ToolConfig) {
		out.ToolConfig = s.Request.ToolConfig
	}
	if c := s.ToolConfig; c != nil {
		out.ToolConfig = cmp.Or(c.Nested, &c.ToolConfig)
	}
	if c := out.ToolConfig; c != nil {
		switch c.Mode = strings.ToUpper(c.Mode); c.Mode {
		case "", llm.ModeAuto, llm.ModeAny, llm.ModeNone:
		default:
			return fmt.Errorf("unknown toolConfig.mode %.40q: use AUTO, ANY or NONE", c.Mode)
		}
	}
	if in.Event == BeforeModel {
		out.Patch = s.Patch
		if s.Request != nil {
			out.Request, err = requestEdit(sent, s.Request)
		}
	}
	return err
}

// explain words a type error for someone who wrote JSON, not Go.
func explain(err error) error {
	if bad, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s cannot be a JSON %s: give it the shape that it has in the input or the docs", cmp.Or(bad.Field, "it"), bad.Value)
	}
	return err
}
