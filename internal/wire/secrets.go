package wire

import (
	"net/http"
	"strings"
)

// Masked stands in for a credential.
const Masked = "[CREDENTIAL]"

// isSecret reports whether a header, a query parameter or a JSON key of this name holds a credential.
func isSecret(name string) bool {
	name = strings.ToLower(name)
	for _, suffix := range [...]string{"authorization", "key", "token", "secret", "password", "cookie", "credential", "credentials"} {
		if strings.HasSuffix(name, suffix) {
			return !strings.Contains(name, "cache") && !strings.Contains(name, "idempotency")
		}
	}
	return false
}

// Masker returns a function that removes from any text the credentials that came
// with the request, in headers, in the query or in fields of the body. It returns
// nil if there are none.
func (r *Request) Masker(in *http.Request) func(string) string {
	var pairs []string
	add := func(secret string) {
		// Anything shorter is a placeholder, and would match ordinary text.
		if len(secret) >= 8 {
			pairs = append(pairs, secret, Masked)
		}
	}
	for _, named := range []map[string][]string{in.Header, in.URL.Query()} {
		for name, values := range named {
			if isSecret(name) {
				for _, value := range values {
					add(value[strings.LastIndexByte(value, ' ')+1:]) // without "Bearer "
				}
			}
		}
	}
	for _, n := range r.credentials() {
		pairs = append(pairs, n.Member(), strings.TrimSuffix(n.Member(), n.Raw())+`"`+Masked+`"`)
		add(n.Str()[strings.LastIndexByte(n.Str(), ' ')+1:])
	}
	if pairs == nil {
		return nil
	}
	return func(text string) string {
		for i := 0; i < len(pairs); i += 2 {
			text = strings.ReplaceAll(text, pairs[i], pairs[i+1])
		}
		return text
	}
}

// credentials finds the body's fields that hold one, outside the conversation and the tools' schemas.
func (r *Request) credentials() (found []*Node) {
	var walk func(n *Node, secret bool)
	walk = func(n *Node, secret bool) {
		if secret && n.HasText() {
			found = append(found, n)
		}
		for _, kid := range n.Children() {
			if kid != r.History && kid != r.Schema && kid.Key() != "tools" {
				walk(kid, isSecret(kid.Key()) || strings.HasSuffix(n.Key(), "headers"))
			}
		}
	}
	walk(r.Root, false)
	for _, t := range r.Tools {
		if t.Fields.Get(t.SchemaKey) == nil { // a remote tool, such as an MCP server
			walk(t.Node, false)
		}
	}
	return found
}
