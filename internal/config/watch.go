package config

import (
	"io/fs"
	"os"
	"path/filepath"
)

// Watch holds some paths as they were last seen. Compare two with maps.Equal.
type Watch map[string]stamp

// stamp is zero for a path at which there is nothing.
type stamp struct {
	exists         bool
	size, modified int64
	mode           fs.FileMode
}

// Again returns the same paths as they are now.
func (w Watch) Again() Watch {
	now := make(Watch, len(w))
	for path := range w {
		now.add(path)
	}
	return now
}

// add notes a path before it is read, and reports whether it exists.
func (w Watch) add(path string) bool {
	if _, ok := w[path]; !ok {
		w[path] = stamp{}
		info, err := os.Stat(path)
		if err != nil {
			info, err = os.Lstat(path) // a broken link is an error to report, not a file to skip
		}
		if err == nil {
			w[path] = stamp{true, info.Size(), info.ModTime().UnixNano(), info.Mode()}
		}
	}
	return w[path].exists
}

// configFiles returns the files in dir that have this name and a format's extension.
func (w Watch) configFiles(dir, name string) (files []string) {
	if dir == "" {
		return nil
	}
	for _, extension := range []string{".jsonc", ".json", ".toml", ".yaml", ".yml"} {
		if path := filepath.Join(dir, name+extension); w.add(path) {
			files = append(files, path)
		}
	}
	return files
}
