package intercepttest_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/modelhook/modelhook/hooks"
	"github.com/modelhook/modelhook/intercept/intercepttest"
)

// runAgent stands for the program under test.
func runAgent(baseURL string) {
	resp, err := http.Post(baseURL+"/v1/messages", "application/json",
		strings.NewReader(`{"model":"m","messages":[{"role":"user","content":"Hi"}],"tools":[{"name":"Bash"},{"name":"Read"}]}`))
	if err != nil {
		panic(err)
	}
	defer resp.Body.Close()
	_, _ = io.Copy(io.Discard, resp.Body)
}

// exampleT stands for the *testing.T that an example does not have.
type exampleT struct {
	testing.TB
	cleanup func()
}

func (*exampleT) Helper()               {}
func (*exampleT) Failed() bool          { return false }
func (t *exampleT) Cleanup(f func())    { t.cleanup = f }
func (*exampleT) Errorf(string, ...any) { fmt.Println("the test fails") }

func ExampleNewServer() {
	t := &exampleT{}
	server := intercepttest.NewServer(t, "steps: [{text: Hello.}]",
		hooks.Hook{Event: hooks.BeforeToolSelection, Handler: hooks.Tools{Deny: []string{"shell"}}})
	runAgent(server.URL)
	call := server.Calls()[0]
	fmt.Println(call.Request.Messages[0].Content, call.Request.Tools[0].Name, call.Reply.Text)
	t.cleanup()
	// Output: Hi Read Hello.
}

func ExampleNewServer_expectation() {
	t := &exampleT{}
	runAgent(intercepttest.NewServer(t, "steps: [{text: Hello., expect: {tools_absent: [shell]}}]").URL)
	t.cleanup()
	// Output: the test fails
}
