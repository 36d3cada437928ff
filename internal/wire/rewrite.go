package wire

import (
	"slices"
	"strings"

	"github.com/modelhook/modelhook/internal/conv"
	"github.com/modelhook/modelhook/internal/jsontree"
)

// A Rewriter edits text that comes in pieces, and returns as many as it was given.
type Rewriter func(pieces []string) []string

// structural lists the keys whose values are identifiers, media or signed, and
// that a request would not survive having rewritten.
var structural = map[string]bool{
	"type": true, "role": true, "name": true, "namespace": true, "status": true, "phase": true,
	"id": true, "call_id": true, "tool_call_id": true, "tool_use_id": true, "tool_name": true, "file_id": true,
	"thinking": true, "signature": true, "thoughtSignature": true, "thought_signature": true, "reasoning_details": true,
	"data": true, "file_data": true, "media_type": true, "mimeType": true, "mime_type": true,
	"tools": true, "tool": true, "output_config": true, cacheMarker: true,
}

// RewriteText applies rewrite to all the text of the conversation. It walks every
// string, so that text in a block of an unknown type is covered too.
func (r *Request) RewriteText(rewrite Rewriter) {
	done := map[*Node]bool{}
	for _, m := range r.messages() {
		// A match may span the blocks of one message.
		if old := partTexts(m.parts); len(old) > 1 {
			for i, text := range rewrite(old) {
				done[m.parts[i].Value] = true
				if text != old[i] {
					r.SetText(m.parts[i], text)
				}
			}
		}
	}
	for _, p := range r.Parts {
		switch {
		case p.Kind == conv.ToolCall && p.Value.IsString():
			p.Value.SetStr(rewriteArgs(p.Value.Str(), p.FreeText, rewrite))
		case p.Kind == conv.ToolCall, p.Kind == conv.System, p.Kind == conv.Result && p.Value.IsObject():
			rewriteStrings(p.Value, rewrite, nil)
		default:
			continue
		}
		done[p.Value] = true
	}
	rewriteStrings(r.History, rewrite, func(n *Node) bool { return done[n] || opaque(n) })
	for _, aside := range r.Asides { // its own key may be any word
		rewriteStrings(aside, rewrite, func(n *Node) bool { return n != aside && opaque(n) })
	}
	r.Reread()
}

func opaque(n *Node) bool {
	if n.Key() == "data" && n.Parent().Get("type").Str() == "text" { // a plain-text document
		return false
	}
	return structural[n.Key()] || strings.HasPrefix(n.Key(), "encrypted_") ||
		strings.HasSuffix(n.Key(), "url") && strings.HasPrefix(n.Str(), "data:")
}

func rewriteStrings(n *Node, rewrite Rewriter, skip func(*Node) bool) {
	if skip != nil && skip(n) {
		return
	}
	if n.HasText() {
		old := []string{n.Str()}
		if text := rewrite(old); !slices.Equal(text, old) {
			n.SetStr(text[0])
		}
	}
	for _, kid := range n.Children() {
		rewriteStrings(kid, rewrite, skip)
	}
}

// rewriteArgs rewrites the strings inside arguments, so that they stay valid JSON
// and an escape cannot hide a match.
func rewriteArgs(args string, freeText bool, rewrite Rewriter) string {
	root, err := jsontree.Parse(args)
	if freeText || err != nil {
		return rewrite([]string{args})[0]
	}
	rewriteStrings(root, rewrite, nil)
	return root.Document()
}

// RewriteJSON applies rewrite to every string in a document.
func RewriteJSON(text string, rewrite Rewriter) string { return rewriteArgs(text, false, rewrite) }
