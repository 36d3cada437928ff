package hooks

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"
)

const (
	// exitBlock is the exit code with which a command refuses the call.
	exitBlock = 2
	// pipeGrace is how long a hook's own children may hold its pipes after it exits.
	pipeGrace = 500 * time.Millisecond
	maxStderr = 4 << 10
)

// Command runs a shell command for each event, in the proxy's working directory,
// with the input on stdin and the output on stdout. Exit code 2 refuses the call
// with stderr as the reason.
type Command struct {
	// Line is run by bash (sh where there is none), or by PowerShell on Windows.
	Line string
	// Env holds NAME=value entries that are added to the proxy's environment.
	Env []string
}

// Handle runs the command. When ctx ends, so does the command's process group.
func (c Command) Handle(ctx context.Context, in *Input) (*Output, error) {
	input, err := in.line()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stdout, stderr := &capped{overflow: cancel}, &tail{}
	cmd := shellCommand(ctx, c.Line, in.Cwd, append([]string{"GEMINI_SESSION_ID=" + in.SessionID}, c.Env...))
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), stdout, stderr
	runErr := cmd.Run()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	out, err := parseOutput(in, stdout.data)
	switch {
	case runErr == nil || errors.Is(runErr, exec.ErrWaitDelay):
		return out, err
	case cmd.ProcessState.ExitCode() == exitBlock:
		return &Output{Deny: true, Reason: cmp.Or(stderr.String(), cmp.Or(out, &Output{}).Reason)}, nil
	case out != nil && (out.Stop || out.Deny && out.Reply == nil):
		return out, nil // a printed refusal holds, however the command ended
	}
	return nil, stderr.explain(runErr)
}

// shellCommand prepares line to run in a process group that ends with ctx.
func shellCommand(ctx context.Context, line, project string, env []string) *exec.Cmd {
	if project == "" {
		project, _ = os.Getwd()
	}
	cmd := shell(ctx, line)
	cmd.Env = append(os.Environ(), "GEMINI_PROJECT_DIR="+project, "GEMINI_CWD="+project, "CLAUDE_PROJECT_DIR="+project)
	cmd.Env = append(cmd.Env, env...)
	cmd.Cancel = func() error { return killGroup(cmd.Process) }
	cmd.WaitDelay = pipeGrace
	return cmd
}

// capped collects up to maxOutput bytes.
type capped struct {
	data     []byte
	overflow func(error)
}

func (c *capped) Write(p []byte) (int, error) {
	if len(c.data)+len(p) > maxOutput {
		c.overflow(errTooMuchOutput)
		return 0, errTooMuchOutput
	}
	c.data = append(c.data, p...)
	return len(p), nil
}

// tail keeps the last maxStderr bytes.
type tail struct {
	mu   sync.Mutex
	data []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p...)
	t.data = t.data[max(len(t.data)-maxStderr, 0):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(strings.ToValidUTF8(string(t.data), ""))
}

func (t *tail) explain(err error) error {
	if text := t.String(); text != "" {
		return fmt.Errorf("%w: %q", err, text)
	}
	return err
}
