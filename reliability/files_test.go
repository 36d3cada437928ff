//go:build linux

package reliability

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestFilesPastALimitAreRefused(t *testing.T) {
	aliases, wide := "a0: &a0 [x, x, x, x]\n", ""
	for i := 1; i < 30; i++ {
		aliases += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d, *a%[2]d]\n", i, i-1)
	}
	for i := range 6000 {
		wide += fmt.Sprintf("k%d: 1\n", i)
	}
	deep := strings.Repeat("[", 4*mib) + strings.Repeat("]", 4*mib)
	for _, c := range []struct{ flag, file, text, want string }{
		// A file with no text has 4 GiB of zeros.
		{"--config", "huge.json", "", "16 MiB"},
		{"--mock", "huge.yaml", "", "16 MiB"},
		{"--prices", "huge.json", "", "16 MiB"},
		{"--replay", "huge.jsonl", "", "256 MiB"},
		{"--config", "deep.json", `{"a":` + deep + "}", "100"},
		{"--config", "deep.yaml", "a: " + deep, "100"},
		{"--config", "deep.toml", "a = " + deep, "100"},
		{"--config", "wide.yaml", wide, "000 keys"},
		{"--mock", "aliases.yaml", aliases, "32 MiB"},
	} {
		t.Run(c.flag[2:]+"-"+c.file, func(t *testing.T) {
			dir := t.TempDir()
			check(t, os.WriteFile(filepath.Join(dir, c.file), []byte(c.text), 0o600))
			if c.text == "" {
				check(t, os.Truncate(filepath.Join(dir, c.file), 4<<30))
			}
			limits := fmt.Sprintf(`ulimit -d %d && ulimit -t 5 && exec "$@"`, memoryCap<<10)
			cmd := exec.Command("sh", "-c", limits, "sh", binary, "run", c.flag, c.file, "--", "true")
			cmd.Dir, cmd.Env = dir, command(dir).Env
			out, err := cmd.CombinedOutput()
			if _, message, _ := strings.Cut(string(out), c.file); err == nil || !strings.Contains(message, c.want) {
				t.Errorf("got %v: %.300s\nwant an error that names the file and %s", err, out, c.want)
			}
		})
	}
}

func TestAScriptPastItsLimitIsRefused(t *testing.T) {
	p := capped(t, answering(t), 5)
	if got := p.do(http.MethodPut, "/_/api/sessions/one/script", strings.Repeat(" ", 16*mib)+"steps: [{text: a}]"); got.status/100 != 4 {
		t.Errorf("got %v, want a refusal", got)
	}
	p.peakIsUnder(memoryCap / 4)
}
