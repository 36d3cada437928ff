//go:build linux

package main

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
)

// chunks is how many pieces of text each reply has, and piece is each of them.
const (
	chunks = 200
	piece  = " and so the test run"
)

// An api holds the templates of one dialect's request and reply.
type api struct {
	name, path string
	// request takes the system text, the tools, the rounds and the last prompt.
	request string
	// tool takes a number, a description and a schema; round, a number and a result.
	tool, round       string
	head, delta, tail string
}

func event(name, fields string) string {
	return "event: " + name + "\ndata: {\"type\":\"" + name + "\"" + fields + "}\n\n"
}

const (
	chatChunk   = `data: {"id":"chatcmpl-1","object":"chat.completion.chunk","created":1,"model":"gpt-5.4","choices":`
	wholeText   = `{"type":"message","id":"msg_1","role":"assistant","content":[{"type":"output_text","text":"TEXT"}]}`
	geminiUsage = `"usageMetadata":{"promptTokenCount":90000,"candidatesTokenCount":800,"totalTokenCount":90800},"modelVersion":"gemini-3.5-flash","responseId":"r"}`
)

var apis = []api{{
	name: "chat", path: "/v1/chat/completions",
	request: `{"model":"gpt-5.4","stream":true,"stream_options":{"include_usage":true},"messages":[{"role":"system","content":"%[1]s"},{"role":"user","content":"Go."}%[3]s,{"role":"user","content":"%[4]s"}],"tools":[%[2]s]}`,
	tool:    `{"type":"function","function":{"name":"tool_%d","description":"%s","parameters":%s}}`,
	round:   `,{"role":"assistant","content":"Reading the next file.","tool_calls":[{"id":"call_%[1]d","type":"function","function":{"name":"tool_1","arguments":"{\"path\":\"src/%[1]d.go\"}"}}]},{"role":"tool","tool_call_id":"call_%[1]d","content":"%[2]s"}`,
	head:    chatChunk + `[{"index":0,"delta":{"role":"assistant"},"finish_reason":null}]}` + "\n\n",
	delta:   chatChunk + `[{"index":0,"delta":{"content":"` + piece + `"},"finish_reason":null}],"obfuscation":"xSERIAL"}` + "\n\n",
	tail:    chatChunk + `[{"index":0,"delta":{},"finish_reason":"stop"}]}` + "\n\n" + chatChunk + `[],"usage":{"prompt_tokens":90000,"completion_tokens":800,"total_tokens":90800}}` + "\n\ndata: [DONE]\n\n",
}, {
	name: "responses", path: "/v1/responses",
	request: `{"model":"gpt-5.4","stream":true,"instructions":"%[1]s","input":[{"role":"user","content":"Go."}%[3]s,{"role":"user","content":"%[4]s"}],"tools":[%[2]s]}`,
	tool:    `{"type":"function","name":"tool_%d","description":"%s","parameters":%s}`,
	round:   `,{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Reading the next file."}]},{"type":"function_call","call_id":"call_%[1]d","name":"tool_1","arguments":"{\"path\":\"src/%[1]d.go\"}"},{"type":"function_call_output","call_id":"call_%[1]d","output":"%[2]s"}`,
	head:    event("response.created", `,"response":{"id":"resp_1","model":"gpt-5.4"}`) + event("response.output_item.added", `,"output_index":0,"item":{"type":"message","id":"msg_1","role":"assistant","content":[]}`),
	delta:   event("response.output_text.delta", `,"sequence_number":SERIAL,"item_id":"msg_1","output_index":0,"content_index":0,"delta":"`+piece+`","logprobs":[],"obfuscation":"xSERIAL"`),
	tail: strings.ReplaceAll(event("response.output_item.done", `,"output_index":0,"item":`+wholeText)+
		event("response.completed", `,"response":{"id":"resp_1","status":"completed","output":[`+wholeText+`],"usage":{"input_tokens":90000,"output_tokens":800,"total_tokens":90800}}`), "TEXT", strings.Repeat(piece, chunks)),
}, {
	name: "anthropic", path: "/v1/messages",
	request: `{"model":"claude-sonnet-4-5","stream":true,"max_tokens":4096,"system":"%[1]s","tools":[%[2]s],"messages":[{"role":"user","content":"Go."}%[3]s,{"role":"user","content":"%[4]s"}]}`,
	tool:    `{"name":"tool_%d","description":"%s","input_schema":%s}`,
	round:   `,{"role":"assistant","content":[{"type":"text","text":"Reading the next file."},{"type":"tool_use","id":"toolu_%[1]d","name":"tool_1","input":{"path":"src/%[1]d.go"}}]},{"role":"user","content":[{"type":"tool_result","tool_use_id":"toolu_%[1]d","content":"%[2]s"}]}`,
	head:    event("message_start", `,"message":{"id":"msg_1","model":"claude-sonnet-4-5","content":[],"usage":{"input_tokens":90000,"output_tokens":1}}`) + event("content_block_start", `,"index":0,"content_block":{"type":"text","text":""}`),
	delta:   event("content_block_delta", `,"index":0,"delta":{"type":"text_delta","text":"`+piece+`"}`),
	tail:    event("content_block_stop", `,"index":0`) + event("message_delta", `,"delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":800}`) + event("message_stop", ""),
}, {
	name: "gemini", path: "/v1beta/models/gemini-3.5-flash:streamGenerateContent?alt=sse",
	request: `{"contents":[{"role":"user","parts":[{"text":"Go."}]}%[3]s,{"role":"user","parts":[{"text":"%[4]s"}]}],"systemInstruction":{"parts":[{"text":"%[1]s"}]},"tools":[{"functionDeclarations":[%[2]s]}]}`,
	tool:    `{"name":"tool_%d","description":"%s","parametersJsonSchema":%s}`,
	round:   `,{"role":"model","parts":[{"text":"Reading the next file."},{"functionCall":{"id":"call_%[1]d","name":"tool_1","args":{"path":"src/%[1]d.go"}}}]},{"role":"user","parts":[{"functionResponse":{"id":"call_%[1]d","name":"tool_1","response":{"output":"%[2]s"}}}]}`,
	delta:   `data: {"candidates":[{"content":{"role":"model","parts":[{"text":"` + piece + `"}]},"index":0}],` + geminiUsage + "\n\n",
	tail:    `data: {"candidates":[{"content":{"role":"model","parts":[{"text":""}]},"finishReason":"STOP","index":0}],` + geminiUsage + "\n\n",
}}

// A shape is the size of a request. Its tool results take up what the rest leaves.
type shape struct {
	name                 string
	bytes, tools, rounds int
}

var (
	usual  = shape{"376 KB", 376_000, 40, 66}
	small  = shape{"4 KB", 4_000, 2, 1}
	large  = shape{"4 MB", 4_000_000, 40, 66}
	longer = shape{"660 rounds", 3_760_000, 40, 660}
)

// lastPrompt is a placeholder in each request, which every call fills with its own number.
const lastPrompt = "0000000000"

// dummyKey is as long as a short real one, since the search for it in a hook's input depends on that.
const dummyKey = "dummy-Q7vXk2LmZp9RtB4wNc8YhJ3sDf6GaE1uKo5TiW0xVbM"

// text returns source code as the inside of a JSON string.
func text(size, seed int) string {
	var b strings.Builder
	for i := 0; b.Len() < size; i++ {
		fmt.Fprintf(&b, `\tif err := store.Save(ctx, \"item-%d\", values[%d]); err != nil { return err }\n`, seed, i)
	}
	return b.String()
}

func (a api) body(s shape) string {
	const schema = `{"type":"object","properties":{"path":{"type":"string","description":"The file to act on."},"limit":{"type":"integer"},"force":{"type":"boolean"}},"required":["path"]}`
	tools := make([]string, s.tools)
	for i := range tools {
		tools[i] = fmt.Sprintf(a.tool, i, text(min(900, s.bytes/8), i), schema)
	}
	system, declared := text(min(8000, s.bytes/8), 0), strings.Join(tools, ",")
	var rounds strings.Builder
	for i := range s.rounds {
		fmt.Fprintf(&rounds, a.round, i, text((s.bytes-len(system)-len(declared))/s.rounds-len(a.round), i))
	}
	return fmt.Sprintf(a.request, system, declared, rounds.String(), lastPrompt)
}

// upstream sends each event in a write of its own, and never waits.
func upstream(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	w.Header().Set("Content-Type", "text/event-stream")
	for _, a := range apis {
		if !strings.HasPrefix(a.path, r.URL.Path) {
			continue
		}
		for i := range chunks + 2 {
			event := strings.ReplaceAll(a.delta, "SERIAL", strconv.Itoa(i))
			if i == 0 {
				event = a.head
			} else if i > chunks {
				event = a.tail
			}
			_, _ = io.WriteString(w, event)
			_ = http.NewResponseController(w).Flush()
		}
	}
}
