// Package llm is the provider-neutral vocabulary in which hooks and mocks see a
// model call. The same values describe a call in every API that the proxy reads.
package llm

import "encoding/json"

// Request is what an agent asks of a model. When a hook returns one as an edit,
// a nil or empty-string field leaves that part of the request as it was.
type Request struct {
	Model string `json:"model,omitzero"`
	// System holds each piece of system or developer text, wherever it was sent.
	System []string `json:"system,omitzero"`
	// Messages holds the user's and the model's text, without tool calls or media.
	Messages    []Message    `json:"messages,omitzero"`
	Config      Config       `json:"config"`
	ToolConfig  *ToolConfig  `json:"toolConfig,omitzero"`
	Tools       []Tool       `json:"tools,omitzero"`
	ToolResults []ToolResult `json:"toolResults,omitzero"`
}

// The roles of a [Message]. RoleSystem is only for messages that a hook adds.
const (
	RoleUser   = "user"
	RoleModel  = "model"
	RoleSystem = "system"
)

// Message is the text of one turn.
type Message struct {
	// ID ties an edited message to the original. Leave it empty on a new one.
	ID      string `json:"id,omitzero"`
	Role    string `json:"role"`
	Content string `json:"content"`
}

// Config holds the generation settings that the request sets.
type Config struct {
	Temperature     *float64 `json:"temperature,omitzero"`
	TopP            *float64 `json:"topP,omitzero"`
	TopK            *float64 `json:"topK,omitzero"`
	MaxOutputTokens *float64 `json:"maxOutputTokens,omitzero"`
}

// The modes of a [ToolConfig].
const (
	ModeAuto = "AUTO" // the model decides
	ModeAny  = "ANY"  // the model must call a tool
	ModeNone = "NONE" // the model gets no tools
)

// ToolConfig says which tools the model may call. In a hook's output each name
// may also be a glob or an alias such as "shell".
type ToolConfig struct {
	Mode string `json:"mode,omitzero"`
	// Allow restricts nothing when it is empty.
	Allow []string `json:"allowedFunctionNames,omitzero"`
	// Deny beats Allow.
	Deny []string `json:"deniedFunctionNames,omitzero"`
}

// Tool is a tool that the agent offers to the model.
type Tool struct {
	Name string `json:"name"`
	// Namespace names the group, or the script tool, that holds this tool.
	Namespace   string `json:"namespace,omitzero"`
	Description string `json:"description"`
	// Parameters is a JSON Schema. It is nil for a tool that takes free text.
	Parameters json.RawMessage `json:"parameters,omitzero"`
}

// ToolResult is an earlier tool call with what the agent got from running it.
type ToolResult struct {
	ID      string          `json:"id"`
	Name    string          `json:"name"`
	Args    json.RawMessage `json:"args,omitzero"`
	Content string          `json:"content"`
}
