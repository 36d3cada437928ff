package agents

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/tidwall/gjson"
)

var pi = agent{
	name:          "pi",
	marks:         []mark{{"User-Agent", "pi/"}},
	opening:       "You are a coding assistant running inside pi,",
	sessionHeader: "Session-Id",
	cwdAfter:      "<cwd>",
	cwdBefore:     "</cwd>",
	program:       "pi",
	recipe:        launchPi,
	usage:         "set the provider's baseUrl in models.json to {url}/anthropic or {url}/openai/v1",
	volatile:      []Mask{NewMask(`\S*/pi-coding-agent\b`, "<install>")},
}

func launchPi(l *Launch) error {
	const dirVariable, file = "PI_CODING_AGENT_DIR", "models.json"
	dir := cmp.Or(os.Getenv(dirVariable), inHome(".pi/agent"))
	models, err := readSettings(filepath.Join(dir, file))
	if err != nil {
		return err
	}
	l.ensureKey("ANTHROPIC_API_KEY", gjson.Get(models, "providers").Exists() || anySet(providerKeys...) || hasLogin(filepath.Join(dir, "auth.json")))
	if models, changed := l.reachAll(models, "providers"); changed {
		// Sessions must outlive the temporary folder.
		_ = os.MkdirAll(filepath.Join(dir, "sessions"), 0o700) // a read-only home only loses them
		if err := l.standIn(dirVariable, dir, file, models); err != nil {
			return err
		}
	}
	return l.forward()
}
