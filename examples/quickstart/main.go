// Quickstart stands in for an agent: it asks two questions over the Chat
// Completions API, and prints what it sent and what came back. Run it with
//
//	go run ./cmd/proxy run --config examples/quickstart/modelhook.jsonc -- go run ./examples/quickstart
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
)

const model = "big-model"

var tools = []string{"read_file", "run_shell_command"}

type object = map[string]any

func main() {
	log.SetFlags(0)
	if os.Getenv("MODELHOOK_URL") == "" {
		log.Fatal("start this with: go run ./cmd/proxy run --config examples/quickstart/modelhook.jsonc -- go run ./examples/quickstart")
	}
	for _, prompt := range []string{"What do you see? My key is sk-live-12345.", "Say hello."} {
		fmt.Printf("sent:  model=%s tools=%v prompt=%q\n", model, tools, prompt)
		reply, err := ask(prompt)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("reply: %s\n\n", reply)
	}
}

func ask(prompt string) (string, error) {
	var offered []object
	for _, name := range tools {
		offered = append(offered, object{"type": "function", "function": object{"name": name, "parameters": object{"type": "object"}}})
	}
	body, err := json.Marshal(object{"model": model, "tools": offered, "messages": []object{{"role": "user", "content": prompt}}})
	if err != nil {
		return "", err
	}
	resp, err := http.Post(os.Getenv("OPENAI_BASE_URL")+"/chat/completions", "application/json", bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	if body, err = io.ReadAll(resp.Body); err != nil {
		return "", err
	}
	var reply struct {
		Choices []struct{ Message struct{ Content string } }
	}
	if json.Unmarshal(body, &reply) != nil || len(reply.Choices) == 0 {
		return "", fmt.Errorf("%s: %s", resp.Status, body)
	}
	return reply.Choices[0].Message.Content, nil
}
