package agents

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tidwall/gjson"

	"github.com/modelhook/modelhook/internal/conv"
)

var crush = agent{
	name:    "crush",
	opening: "You are Crush,",
	kinds: map[string]conv.CallKind{
		"you will generate a short title based on the first message": conv.Side,
		"You are summarizing a conversation to preserve context":     conv.Side,
		"You are an agent for Crush.":                                conv.Subagent,
	},
	sessionHeader: "X-Session-Id",
	cwdAfter:      "Working directory: ",
	cwdBefore:     "\n",
	program:       "crush",
	recipe:        launchCrush,
	usage:         "ANTHROPIC_API_ENDPOINT={url}/anthropic OPENAI_API_ENDPOINT={url}/openai/v1 crush",
	volatile: []Mask{
		NewMask(`(Is directory a git repo|Platform): .*`, "$1: <any>"),
		NewMask(`(?s)Today's date: .*?</env>`, "</env>"), // and the git status
	},
}

func launchCrush(l *Launch) error {
	const file = "crush.json"
	setUp := anySet(providerKeys...)
	for variable, base := range map[string]string{"CRUSH_GLOBAL_CONFIG": configHome(), "CRUSH_GLOBAL_DATA": dataHome()} {
		dir := cmp.Or(os.Getenv(variable), filepath.Join(base, "crush"))
		config, err := readSettings(filepath.Join(dir, file))
		if err != nil {
			return err
		}
		setUp = setUp || gjson.Get(config, "providers").Exists()
		if config, changed := l.reachAll(config, "providers"); changed {
			if err := l.standIn(variable, dir, file, config); err != nil {
				return err
			}
		}
	}
	for _, path := range inProject(file, "."+file) {
		config, err := readSettings(path)
		if err != nil {
			return err
		}
		setUp = setUp || gjson.Get(config, "providers").Exists()
		if _, local := l.reachAll(config, "providers"); local { // nothing beats a project's file
			l.Notes = append(l.Notes, fmt.Sprintf("calls to the loopback provider in %s bypass the proxy; move it to your own %s", path, file))
		}
	}
	for _, variable := range []string{"ANTHROPIC_API_ENDPOINT", "OPENAI_API_ENDPOINT", "GEMINI_API_ENDPOINT"} {
		l.reachVariable(variable, os.Getenv(variable))
	}
	l.ensureKey("ANTHROPIC_API_KEY", setUp)
	return l.forward()
}
