//go:build unix

package hooks

import (
	"context"
	"os"
	"os/exec"
	"regexp"
	"syscall"
)

func shell(ctx context.Context, line string) *exec.Cmd {
	path, err := exec.LookPath("bash")
	if err != nil {
		path = "/bin/sh"
	}
	cmd := exec.CommandContext(ctx, path, "-c", quoteFolders(line))
	// A session is a process group that also cannot draw on the agent's terminal.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

func killGroup(p *os.Process) error {
	if syscall.Kill(-p.Pid, syscall.SIGKILL) != nil {
		return os.ErrProcessDone
	}
	return nil
}

var quotedOrFolder = regexp.MustCompile(`(?s)\\.|'[^']*'|"(?:\\.|[^"\\])*"|\$(?:(?:GEMINI|CLAUDE)_PROJECT_DIR|GEMINI_CWD|MODELHOOK_CONFIG_DIR)\b`)

// quoteFolders quotes bare uses of the folder variables. Existing hook files leave
// them bare and still expect a path with spaces to stay one word.
func quoteFolders(line string) string {
	return quotedOrFolder.ReplaceAllStringFunc(line, func(s string) string {
		if s[0] == '$' {
			return `"` + s + `"`
		}
		return s
	})
}
