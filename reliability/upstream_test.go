//go:build linux

package reliability

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"golang.org/x/sys/unix"
)

// A sample is one exchange in one dialect. Its reply calls bash and read_file.
type sample struct {
	name, dialect, path, request, reply string
	stream                              bool
}

// samples returns each dialect's exchange, first whole and then streamed.
func samples(t *testing.T) (all []sample) {
	t.Helper()
	for _, dialect := range []string{"chat", "responses", "anthropic", "gemini"} {
		archive, err := txtar.ParseFile("../intercept/testdata/" + dialect + ".txtar")
		check(t, err)
		files := map[string]string{}
		for _, f := range archive.Files {
			files[f.Name] = string(f.Data)
		}
		path, streamPath := strings.TrimSpace(files["path"]), strings.TrimSpace(files["stream path"])
		files["stream"] = strings.Replace(files["stream"], ": comment\n\n", "", 1) // it would overtake held events
		if streamPath == "" {
			streamPath = path
		}
		all = append(all,
			sample{dialect, dialect, path, strings.Replace(files["request"], "STREAM", "false", 1), files["body"], false},
			sample{dialect + "-stream", dialect, streamPath, strings.Replace(files["request"], "STREAM", "true", 1), files["stream"], true})
	}
	return all
}

// tagged returns the exchange with a tag in its last prompt and in its reply's text.
func (s sample) tagged(tag string) sample {
	s.request = strings.Replace(s.request, "second question", "tag:"+s.name+":"+tag+";", 1)
	s.reply = strings.ReplaceAll(s.reply, "Mail ", "Mail "+tag+" ")
	return s
}

var tagText = regexp.MustCompile(`tag:([\w-]+):([^;]*);`)

// asked returns the tagged sample whose request this is.
func asked(all []sample, r *http.Request) sample {
	body, _ := io.ReadAll(r.Body)
	if m := tagText.FindSubmatch(body); m != nil {
		for _, s := range all {
			if s.name == string(m[1]) {
				return s.tagged(string(m[2]))
			}
		}
	}
	panic(http.ErrAbortHandler)
}

func (s sample) write(w http.ResponseWriter, text string) {
	if w.Header().Set("Content-Type", "application/json"); s.stream {
		w.Header().Set("Content-Type", "text/event-stream")
	}
	_, _ = io.WriteString(w, text)
	w.(http.Flusher).Flush()
}

func stub(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// answering starts an upstream that answers each tagged request with its own reply.
func answering(t *testing.T) string {
	all := samples(t)
	return stub(t, func(w http.ResponseWriter, r *http.Request) {
		s := asked(all, r)
		s.write(w, s.reply)
	})
}

// stubFor starts an upstream that speaks a route's protocol, and returns the flag that makes a proxy trust it.
func stubFor(t *testing.T, r route, handler http.HandlerFunc) (url string, flags []string) {
	if r.scheme != "https" {
		return stub(t, handler), nil
	}
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2, server.Config.ErrorLog = r.http2, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	ca := filepath.Join(t.TempDir(), "ca.pem")
	check(t, os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	return server.URL, []string{"--upstream-ca", ca}
}

// refusing returns an address that refuses connections. Its port is held, so no other test can get it.
func refusing(t *testing.T) string {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	check(t, err)
	t.Cleanup(func() { _ = unix.Close(socket) })
	check(t, unix.Bind(socket, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	bound, err := unix.Getsockname(socket)
	check(t, err)
	return fmt.Sprint("127.0.0.1:", bound.(*unix.SockaddrInet4).Port)
}

// hangUp answers with text in place of HTTP. Over HTTP/2 it can only reset the stream.
func hangUp(w http.ResponseWriter, text string) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	_, _ = io.WriteString(conn, text)
	_ = conn.Close()
}
