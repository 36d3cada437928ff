package wire_test

import (
	"encoding/json"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/modelhook/modelhook/internal/wire"
	"github.com/modelhook/modelhook/internal/wire/dialects"
)

func TestViewJSONIsTheView(t *testing.T) {
	for path, body := range map[string]string{
		"/v1/messages": `{"model":"m","system":"s\u00e9","temperature":0.5,"tool_choice":{"type":"tool","name":"a"},"tools":[{"name":"a","input_schema":{
			"type":"object"}},{"type":"web_search_1"}],"messages":[{"role":"user","content":[{"text":"a\n"},{"text":""},{"text":"\"b"}]},
			{"role":"assistant","content":[{"type":"tool_use","id":"1","name":"a","input":{
			}}]},{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","content":[{"text":"x"},{"text":"y"}]},{"type":"tool_result","tool_use_id":"2"}]}]}`,
		"/v1/responses":                    `{"model":"m","input":[{"type":"custom_tool_call","call_id":"1","name":"n","input":"free"},{"type":"custom_tool_call_output","call_id":"1","output":"o"}],"tools":[{"type":"namespace","name":"g","tools":[{"name":"n","description":"d"}]}]}`,
		"/v1beta/models/m:generateContent": `{"contents":[{"parts":[{"functionResponse":{"name":"f","response":{"a":1,"b":"2"}}}]}]}`,
		"/v1/chat/completions":             `{"model":"m"}`,
	} {
		endpoint, _ := dialects.Match(path, httptest.NewRequest("POST", path, nil))
		req, err := wire.ReadRequest(endpoint, body)
		if err != nil {
			t.Fatal(err)
		}
		line := strings.Join(req.ViewJSON(nil), "")
		encoded, _ := json.Marshal(req.View())
		var got, want map[string]any
		if json.Unmarshal([]byte(line), &got) != nil || json.Unmarshal(encoded, &want) != nil || strings.Contains(line, "\n") {
			t.Fatalf("%s: not one line of JSON: %s", path, line)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", path, diff)
		}
	}
}
