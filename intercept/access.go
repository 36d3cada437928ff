package intercept

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/netip"
	"strings"
)

const tokenHeader = "X-Modelhook-Token"

// admit reports whether a request may use the proxy, and answers it if not. It
// takes the token out of the path.
func (p *Proxy) admit(w http.ResponseWriter, r *http.Request, proxied bool) bool {
	if originOf(r) != nil { // its CONNECT was admitted
		return true
	}
	if p.opts.Token == "" {
		// Serve checks its listener, but a program may mount the handler anywhere.
		if local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr); ok && !local.IP.IsLoopback() {
			writeJSON(w, http.StatusForbidden, map[string]string{"error": "modelhook: " + errNeedsToken.Error()})
			return false
		}
		return true
	}
	user, password, _ := (&http.Request{Header: http.Header{"Authorization": r.Header["Proxy-Authorization"]}}).BasicAuth()
	offered := []string{r.Header.Get(tokenHeader), cmp.Or(password, user), strings.TrimPrefix(r.Header.Get("Proxy-Authorization"), "Bearer ")}
	if rest, ok := strings.CutPrefix(r.URL.EscapedPath(), "/t/"); ok && !proxied {
		token, rest, _ := strings.Cut(rest, "/")
		offered = append(offered, unescape(token))
		r.URL.RawPath, r.URL.Path = "/"+rest, unescape("/"+rest)
	}
	want := sha256.Sum256([]byte(p.opts.Token))
	for _, token := range offered {
		if got := sha256.Sum256([]byte(token)); subtle.ConstantTimeCompare(got[:], want[:]) == 1 {
			return true
		}
	}
	if !proxied && r.URL.Path == "/_/health" {
		return true
	}
	status := http.StatusUnauthorized
	if proxied {
		status = http.StatusProxyAuthRequired
		w.Header().Set("Proxy-Authenticate", `Basic realm="modelhook"`)
	}
	c := call{proxy: p, w: w, r: r, route: p.route(r, nil)}
	c.writeError(&failure{status: status, final: true,
		message: "the proxy needs its token: put /t/TOKEN in the base URL, send " + tokenHeader + ", or give it as the password in the proxy URL"})
	return false
}

// checkListener refuses to be an open relay, and notes the address as our own.
func (p *Proxy) checkListener(listener net.Listener) error {
	addr, err := netip.ParseAddrPort(listener.Addr().String())
	if err != nil { // a Unix socket, say
		return nil
	}
	if !addr.Addr().IsLoopback() && p.opts.Token == "" {
		return errNeedsToken
	}
	p.listening.Store(addr, true)
	return nil
}
