package conv

import "github.com/modelhook/modelhook/llm"

// Meter is all that a provider reports of one model's work that bears on its price.
// A call has several when the provider ran more than one model or pass for it.
type Meter struct {
	// Model is the one that the reply names, or else the request's.
	Model string
	llm.Usage
	// CacheWrite1h and CacheWrite12h are the shares of CacheWrite that are kept that long.
	CacheWrite1h, CacheWrite12h int64
	// Searches counts the web searches that the provider ran.
	Searches int64
	// Tier is "flex", "priority", "batch" or another provider's word; "" is the standard one.
	Tier string
	// Fast is the faster inference that costs more, and Geo a region asked for, such as "us".
	Fast bool
	Geo  string
	// ReportedUSD is the provider's own figure for the cost, as a JSON number, or "".
	ReportedUSD string
}

// Shape is what a request is made of, in bytes. It holds no text but tool names.
type Shape struct {
	// History is the messages and tool calls; Results, the tool results.
	System, History, Results int
	Tools                    []ToolSize
	// BreakAt is where the request stops extending the one before it in its
	// conversation, such as "tools" or "message 12". It is "" if it does extend it.
	BreakAt string
	// BreakBy is the name of the hook that caused the break, or "" for the agent.
	BreakBy string
}

// ToolSize is the size of one tool's definition.
type ToolSize struct {
	Name  string
	Bytes int
}

// Prefix is a request as hashes, for telling whether the next one extends it.
type Prefix struct {
	Model, Tools uint64
	Parts        []PartHash
}

// PartHash stands for one part. Message counts from 1, and is 0 for system text.
type PartHash struct {
	Hash    uint64
	Message int
}
