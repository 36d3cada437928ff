package intercept_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/modelhook/modelhook/hooks"
	"github.com/modelhook/modelhook/intercept"
	"github.com/modelhook/modelhook/llm"
)

// A Go function as a hook: this one answers in the model's place.
func ExampleNew() {
	proxy, err := intercept.New(intercept.Options{Hooks: []hooks.Hook{{
		Event: hooks.BeforeModel,
		Handler: hooks.Func(func(_ context.Context, in *hooks.Input) (*hooks.Output, error) {
			return &hooks.Output{Reply: &llm.Reply{Text: "You said " + in.Request.Messages[0].Content}}, nil
		}),
	}}})
	if err != nil {
		panic(err)
	}
	defer func() { _ = proxy.Shutdown(context.Background()) }()

	body := strings.NewReader(`{"model":"m","messages":[{"role":"user","content":"hello"}]}`)
	proxy.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/v1/chat/completions", body))
	fmt.Println(proxy.Calls("")[0].Reply.Text)
	// Output: You said hello
}
