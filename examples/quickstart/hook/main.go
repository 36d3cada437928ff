// Hook is a BeforeModel command hook. Asked "What do you see?", it answers in the
// model's place with the request as earlier hooks left it.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strings"
)

func main() {
	var in struct {
		Request struct {
			Model    string
			Messages []struct{ Content string }
			Tools    []struct{ Name string }
		} `json:"llm_request"`
	}
	if err := json.NewDecoder(os.Stdin).Decode(&in); err != nil {
		log.Fatal(err)
	}
	prompt := ""
	for _, m := range in.Request.Messages {
		prompt = m.Content
	}
	if !strings.HasPrefix(prompt, "What do you see?") {
		return // no output: the call goes on
	}
	var tools []string
	for _, t := range in.Request.Tools {
		tools = append(tools, t.Name)
	}
	text, err := json.Marshal(fmt.Sprintf("model=%s tools=%v prompt=%q (mocked by a hook)", in.Request.Model, tools, prompt))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf(`{"hookSpecificOutput": {"llm_response": {"text": %s}}}`, text)
}
