package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// openBrowser starts the first browser that will start, away from our terminal, and does not wait.
func openBrowser(url string) (err error) {
	for _, words := range browsers() {
		args := slices.Clone(words[1:])
		if at := slices.IndexFunc(args, func(arg string) bool { return strings.Contains(arg, "%s") }); at >= 0 {
			args[at] = strings.ReplaceAll(args[at], "%s", url)
		} else {
			args = append(args, url)
		}
		browser := exec.Command(words[0], args...)
		browser.SysProcAttr = detached
		if err = browser.Start(); err == nil {
			go func() { _ = browser.Wait() }()
			return nil
		}
	}
	return err
}

// browsers returns the commands in $BROWSER, a list like $PATH, or else the platform's opener.
func browsers() (commands [][]string) {
	for _, entry := range filepath.SplitList(os.Getenv("BROWSER")) {
		if _, err := exec.LookPath(entry); err == nil { // its path may have spaces
			commands = append(commands, []string{entry})
		} else if words := strings.Fields(entry); len(words) > 0 {
			commands = append(commands, words)
		}
	}
	switch {
	case len(commands) > 0:
		return commands
	case runtime.GOOS == "darwin":
		return [][]string{{"open"}}
	case runtime.GOOS == "windows":
		return [][]string{{"rundll32", "url.dll,FileProtocolHandler"}}
	}
	return [][]string{{"xdg-open"}}
}
