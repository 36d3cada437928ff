package intercept

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestDefaultUpstreams(t *testing.T) {
	const vertex = "/v1/projects/p/locations/"
	for _, tc := range []struct{ path, header, want string }{
		{"/v1/messages?beta=true", "", "https://api.anthropic.com/v1/messages?beta=true"},
		{"/s/a/v1/chat/completions", "", "https://api.openai.com/v1/chat/completions"},
		{"/responses", "", "https://api.openai.com/v1/responses"},
		{"/openai/v1/responses", "Chatgpt-Account-Id", "https://chatgpt.com/backend-api/codex/responses"},
		{"/v1beta/models/m:generateContent", "", "https://generativelanguage.googleapis.com/v1beta/models/m:generateContent"},
		{"/gemini/v1internal:loadCodeAssist", "", "https://cloudcode-pa.googleapis.com/v1internal:loadCodeAssist"},
		{vertex + "us-east5/publishers/anthropic/models/m:rawPredict", "", "https://us-east5-aiplatform.googleapis.com" + vertex + "us-east5/publishers/anthropic/models/m:rawPredict"},
		{vertex + "global/publishers/google/models/m:countTokens", "", "https://aiplatform.googleapis.com" + vertex + "global/publishers/google/models/m:countTokens"},
		{"/v1/models", "X-Api-Key", "https://api.anthropic.com/v1/models"},
		{"/v1/models", "X-Goog-Api-Key", "https://generativelanguage.googleapis.com/v1/models"},
		{"/v1/models", "Authorization", "https://api.openai.com/v1/models"},
		{"/openai/deployments/d/chat/completions", "Api-Key", "pass --upstream"},
		{"/mistyped/v1/chat/completions", "Authorization", `no upstream is named "mistyped"`},
		{"/mistyped/v1/models", "Authorization", `no upstream is named "mistyped"`},
	} {
		r := httptest.NewRequest(http.MethodPost, tc.path, nil)
		if tc.header != "" {
			r.Header.Set(tc.header, "dummy")
		}
		rt := new(Proxy).route(r)
		target, err := upstreams{}.target(rt, r, rt.endpoint.Model)
		if err != nil && !strings.Contains(err.Error(), tc.want) || err == nil && target.String() != tc.want {
			t.Errorf("%s goes to %v, %v; want %s", tc.path, target, err, tc.want)
		}
	}
}
