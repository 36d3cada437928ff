// Package policy applies .rules files to the shell commands that a model asks for.
package policy

import (
	"errors"

	"github.com/modelhook/modelhook/hooks"
)

// LoadRules reads .rules files, folders of them or globs, and returns a BeforeTool handler.
func LoadRules(paths ...string) (hooks.Handler, error) {
	return nil, errors.New("rules cannot be loaded yet")
}
