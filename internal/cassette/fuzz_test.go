package cassette

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelhook/modelhook/internal/conv"
	"github.com/modelhook/modelhook/internal/wire"
)

// FuzzReplay checks that a cassette gives an error that names it, or else only
// answers that can be sent.
func FuzzReplay(f *testing.F) {
	whole := read(sample)
	for _, text := range []string{whole, whole[:len(whole)-9], "\uFEFF" + strings.ReplaceAll(whole, "\n", "\r\n"), ""} {
		f.Add(text)
	}
	path := filepath.Join(f.TempDir(), "c.jsonl")
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		d, err := Open(Options{Replay: path})
		if err != nil {
			if !strings.Contains(err.Error(), "c.jsonl") {
				t.Errorf("the error does not name the file: %v", err)
			}
			return
		}
		_, _, _ = Script(path)
		_, _ = ReadCall(path, 2)
		first := ask("Write /srv/app/x")
		second := ask("Write /srv/app/x", conv.Part{Kind: conv.ToolCall, Name: "sh", Text: `{"cmd":"touch /srv/app/x","z":1}`}, conv.Part{Kind: conv.Result, Name: "sh", Text: "ok"})
		for _, call := range []*conv.Call{first, second, ask("other")} {
			a, _ := d.Answer(call)
			if err := wire.CheckReply(&a.Reply); err != nil {
				t.Error(err)
			}
			if a.Error != nil && (a.Error.Status < 200 || a.Error.Status > 999) {
				t.Errorf("the status %d cannot be sent", a.Error.Status)
			}
		}
	})
}
