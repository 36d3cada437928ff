package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

const (
	googleLogin = "GOOGLE_GENAI_USE_GCA=true GOOGLE_CLOUD_ACCESS_TOKEN=" + userKey
	vertexLogin = "GOOGLE_GENAI_USE_VERTEXAI=true GOOGLE_API_KEY=" + userKey
)

// codeAssist is the service behind a Google login. It wraps the replies of s, and knows one account.
func codeAssist(t *testing.T, s *stub) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(strings.ToLower(r.URL.Path), "generatecontent") {
			_, _ = io.Copy(io.Discard, r.Body)
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, `{"currentTier":{"id":"standard-tier"},"cloudaicompanionProject":"p"}`)
			return
		}
		if event, streamed := strings.CutPrefix(strings.TrimSpace(s.answer(w, r)), "data: "); streamed {
			fmt.Fprint(w, `data: {"response":`+event+"}\n\n")
		} else {
			fmt.Fprint(w, `{"response":`+event+`}`)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestGeminiCLIsOtherLogins(t *testing.T) {
	for name, login := range map[string]string{"google": googleLogin, "vertex": vertexLogin} {
		t.Run(name+" with a script", func(t *testing.T) {
			u := newUser(t, "gemini")
			u.env = append(u.env, strings.Fields(login)...)
			expectTaskDone(t, u, u.run("--mock", testdata(t, "two-steps.yaml")))
		})
		t.Run(name+" with hooks", func(t *testing.T) {
			u, s := newUser(t, "gemini"), newStub(t, "cat secret.txt")
			u.env = append(u.env, strings.Fields(login+" GOOGLE_VERTEX_BASE_URL="+s.url+" CODE_ASSIST_ENDPOINT="+codeAssist(t, s))...)
			expectFinished(t, u.run("--config", editingHooks(u)))
			turns := s.expectTurns(t, 2)
			expectFrom(t, turns, 1, "result-withheld")
			expectFrom(t, turns, len(turns), secret)
			if got := turns[0]; strings.Contains(got.path, "v1internal") != (login == googleLogin) || !strings.Contains(fmt.Sprint(got.header), userKey) {
				t.Errorf("got %s with %v; want this login's service and credential", got.path, got.header)
			}
		})
	}
}
