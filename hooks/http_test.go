package hooks

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestHTTP(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch {
		case r.URL.Path == "/moved":
			http.Redirect(w, r, "/", http.StatusTemporaryRedirect)
		case r.URL.Path == "/drop":
			panic(http.ErrAbortHandler)
		case r.URL.Path == "/flood":
			_, _ = w.Write(make([]byte, (64<<20)+1))
		case r.Header.Get("X-Token") == "t" && strings.Contains(string(body), `"session_id":"s1"`):
			_, _ = io.WriteString(w, `{"decision":"deny"}`)
		}
	}))
	defer server.Close()
	call := func(path string) (*Output, error) {
		url := strings.Replace(server.URL, "//", "//secret:secret@", 1) + path + "?key=secret"
		return HTTP{URL: url, Header: http.Header{"X-Token": {"t"}}}.Handle(t.Context(), sampleInput(BeforeModel))
	}
	if out, err := call("/"); err != nil || out == nil || !out.Deny {
		t.Errorf("got %+v, %v", out, err)
	}
	for path, want := range map[string]string{"/moved": "status 307", "/drop": "POST to 127.0.0.1", "/flood": "larger than", "/%zz": "not valid"} {
		if _, err := call(path); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want %s and no credential", path, err, want)
		}
	}
}
