package config

import (
	"path/filepath"
	"strings"

	"github.com/modelhook/modelhook/hooks"
	"github.com/modelhook/modelhook/internal/userfile"
)

// hookOrigin says where a file of hooks comes from. BundleRoot is empty outside a bundle.
type hookOrigin struct{ Path, BundleRoot, ProjectDir string }

// readHooks returns the hooks of a parsed file. A foreign file is another agent's,
// and its other keys are not ours to read.
func readHooks(root *userfile.Node, origin hookOrigin) (list []hooks.Hook, notes []string, foreign bool, err error) {
	var e events
	if n := root.Get("hooks"); n != nil && n.Kind != userfile.Null {
		err = e.DecodeNode(n)
	}
	return e.hooks, e.notes, strings.Contains(filepath.ToSlash(origin.Path), ".gemini/"), err
}
