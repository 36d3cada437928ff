// Package statedir finds the folder in which the proxy keeps its state, and keeps
// a log of bounded size there.
package statedir

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// Path returns the path of a file in the state folder, which it creates for this
// user alone. The folder is $MODELHOOK_HOME, or else the platform's usual one.
func Path(name string) (string, error) {
	dir, err := folder()
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return "", fmt.Errorf("no state folder: %w; set MODELHOOK_HOME to a folder that you can write", err)
	}
	return filepath.Join(dir, name), nil
}

func folder() (string, error) {
	if dir := os.Getenv("MODELHOOK_HOME"); dir != "" {
		return dir, nil
	}
	base, err := platformFolder()
	return filepath.Join(base, "modelhook"), err
}

func platformFolder() (string, error) {
	switch runtime.GOOS {
	case "windows":
		return os.UserCacheDir() // %LocalAppData%, which does not roam
	case "darwin":
		return os.UserConfigDir()
	}
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state"), err
}
