package agents

import (
	"bytes"
	"cmp"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
)

var proxyVariables = []string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"}

// caVariables name a file of trusted certificates. Most replace the system's.
var caVariables = []string{
	"NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",
	"GIT_SSL_CAINFO", "CODEX_CA_CERTIFICATE", "AWS_CA_BUNDLE",
}

// forward switches the launch to forward mode, in which the command keeps its own
// base URLs and reaches them through the proxy, and adds hosts to decrypt. A base URL
// may stand for its host. What adopt returns works in this mode too.
func (l *Launch) forward(hosts ...string) error {
	for _, host := range hosts {
		l.decrypt(host)
	}
	if l.Forwarding() {
		return nil
	}
	l.target.Forward = true
	for _, sdk := range sdks {
		name, _, _ := strings.Cut(sdk.route, "/")
		if l.leave(os.Getenv(sdk.baseURL)) {
			delete(l.env, sdk.baseURL)
			delete(l.adopted, name)
			delete(l.adopted, sdk.route)
		}
	}
	l.forwardEnv = l.target.proxyEnv()
	return l.trust(os.Getenv)
}

// Forwarding reports whether the launch is in forward mode.
func (l *Launch) Forwarding() bool { return l.forwardEnv != nil }

// Intercept returns the hosts that the proxy must decrypt for this command.
func (l *Launch) Intercept() []string { return slices.Sorted(maps.Keys(l.decrypted)) }

// leave reports whether the command is to keep a base URL, or with "" its default,
// and has its host decrypted if so. Some clients never send loopback calls to a
// proxy, so such a URL is adopted even in forward mode.
func (l *Launch) leave(baseURL string) bool {
	if !l.target.Forward || isLoopback(hostOf(baseURL)) {
		return false
	}
	l.decrypt(baseURL)
	return true
}

func (l *Launch) decrypt(hostOrURL string) {
	if host := hostOf(hostOrURL); host != "" {
		l.decrypted[host] = true
	}
}

func hostOf(hostOrURL string) string {
	text := strings.TrimSpace(hostOrURL)
	if !strings.Contains(text, "://") {
		text = "//" + text
	}
	u, err := url.Parse(text)
	if err != nil {
		return ""
	}
	return strings.ToLower(u.Hostname())
}

func isLoopback(host string) bool {
	ip := net.ParseIP(host)
	return host == "localhost" || ip.IsLoopback() || ip.IsUnspecified()
}

// proxyEnv sends all but loopback calls to the proxy. The user's own NO_PROXY could
// exempt a model host, so it applies only when the proxy dials.
func (t Target) proxyEnv() map[string]string {
	scheme, address, _ := strings.Cut(t.URL, "://")
	address, _, _ = strings.Cut(address, "/")
	direct := t.noProxy("")
	if t.Token != "" {
		address = url.UserPassword("modelhook", t.Token).String() + "@" + address
	}
	env := map[string]string{"NO_PROXY": direct, "no_proxy": direct, "NODE_USE_ENV_PROXY": "1"}
	for _, variable := range proxyVariables {
		env[variable] = scheme + "://" + address
	}
	return env
}

// trust points every CA variable at a bundle. getenv finds the user's own CAs.
func (l *Launch) trust(getenv func(string) string) error {
	ca, err := l.target.CA()
	if err != nil {
		return err
	}
	bundle, notes, err := Bundle(ca, getenv)
	if err != nil {
		return err
	}
	for _, note := range notes {
		if !slices.Contains(l.Notes, note) {
			l.Notes = append(l.Notes, note)
		}
	}
	path, err := l.writeTemp("ca-bundle.pem", string(bundle))
	for _, variable := range caVariables {
		l.forwardEnv[variable] = path
	}
	maps.Copy(l.env, l.forwardEnv)
	return err
}

// Bundle returns, as PEM, the system's roots, the CAs in the files that getenv gives
// for each CA variable, and the one in the file ca. Notes tell of what is left out.
func Bundle(ca string, getenv func(string) string) (bundle []byte, notes []string, err error) {
	ours, err := os.ReadFile(ca)
	if err != nil {
		return nil, nil, err
	}
	all := systemRoots()
	if len(all) == 0 {
		notes = append(notes, "found no system CAs, so other HTTPS hosts may be rejected; set SSL_CERT_FILE to a file of them")
	}
	for _, variable := range caVariables {
		path := getenv(variable)
		if path == "" {
			continue
		}
		text, err := readText(path)
		found := certificatesIn(text)
		if len(found) == 0 {
			notes = append(notes, fmt.Sprintf("%s=%s is left out: %v", variable, path, cmp.Or(err, errNoCertificate)))
		}
		all = append(all, found...)
	}
	seen := map[string]bool{}
	for _, der := range append(all, certificatesIn(ours)...) {
		if !seen[string(der)] {
			seen[string(der)] = true
			bundle = append(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
		}
	}
	return bundle, notes, nil
}

var errNoCertificate = errors.New("the file is missing, or has no PEM certificate")

// certificatesIn leaves out any private key that shares the file.
func certificatesIn(text []byte) (ders [][]byte) {
	text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			ders = append(ders, block.Bytes)
		}
	}
	return ders
}

// ForwardExports returns shell comments with the exports for forward mode.
func ForwardExports(t Target) string {
	const bundle = `"$HOME/modelhook-ca.pem"`
	var b strings.Builder
	b.WriteString("# Or, in forward mode, for a program that takes no base URL:\n# proxy ca bundle >" + bundle + "\n")
	env := t.proxyEnv()
	for _, variable := range slices.Sorted(maps.Keys(env)) {
		fmt.Fprintf(&b, "# export %s=%s\n", variable, env[variable])
	}
	for _, variable := range caVariables {
		fmt.Fprintf(&b, "# export %s=%s\n", variable, bundle)
	}
	return b.String()
}
