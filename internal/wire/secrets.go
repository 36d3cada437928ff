package wire

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"
)

// Masked stands in for a credential.
const Masked = "[CREDENTIAL]"

// isSecret reports whether a header, a query parameter or a JSON key of this name holds a credential.
func isSecret(name string) bool {
	name = strings.ToLower(name)
	for _, suffix := range [...]string{"authorization", "auth", "key", "token", "secret", "password", "cookie", "credential", "credentials"} {
		if strings.HasSuffix(name, suffix) {
			return !strings.Contains(name, "cache") && !strings.Contains(name, "idempotency")
		}
	}
	return false
}

// Masker returns a function that removes from any text the credentials that go with
// the request: in headers, in the query, in fields of the body, or in the URL of its
// upstream, which may be nil. It returns nil if there are none.
func (r *Request) Masker(in *http.Request, upstream *url.URL) func(string) string {
	var pairs []string
	add := func(value string) {
		// As in "Bearer KEY", and a cookie's "a=KEY; b=KEY".
		for secret := range strings.FieldsFuncSeq(value, func(c rune) bool { return strings.ContainsRune(" ;,=", c) }) {
			if len(secret) >= 8 { // anything shorter is a placeholder, and would match ordinary text
				pairs = append(pairs, secret, Masked)
			}
		}
	}
	addNamed := func(named map[string][]string) {
		for name, values := range named {
			if isSecret(name) {
				add(strings.Join(values, " "))
			}
		}
	}
	addURL := func(u *url.URL) {
		if addNamed(u.Query()); u.User != nil {
			password, _ := u.User.Password()
			add(cmp.Or(password, u.User.Username()))
			add(base64.StdEncoding.EncodeToString([]byte(u.User.Username() + ":" + password)))
		}
	}
	addNamed(in.Header)
	addURL(in.URL)
	addURL(cmp.Or(upstream, &url.URL{}))
	for _, n := range r.credentials() {
		if !strings.HasSuffix(n.Key(), "url") {
			pairs = append(pairs, n.Lead()+n.Raw(), n.Lead()+`"`+Masked+`"`)
			add(n.Str())
		} else if u, err := url.Parse(n.Str()); err == nil {
			addURL(u)
		}
	}
	if pairs == nil {
		return nil
	}
	const few = 32        // up to here, a search for each is quicker than one pass for all
	const long = 16 << 10 // from here on, a Replacer's skip table pays for itself
	if len(pairs) > few {
		return strings.NewReplacer(pairs...).Replace
	}
	return func(text string) string {
		for i := 0; i < len(pairs); i += 2 {
			if len(text) < long {
				text = strings.ReplaceAll(text, pairs[i], pairs[i+1])
			} else {
				text = strings.NewReplacer(pairs[i], pairs[i+1]).Replace(text)
			}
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
			// In safeguards, a key such as hostCredential names a folder.
			if kid != r.History && kid != r.Schema && kid.Key() != "tools" && kid.Key() != "safeguards" {
				walk(kid, isSecret(kid.Key()) || strings.HasSuffix(kid.Key(), "url") || strings.HasSuffix(n.Key(), "headers"))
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
