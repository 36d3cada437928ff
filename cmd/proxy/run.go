package main

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync/atomic"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/modelhook/modelhook/intercept"
	"github.com/modelhook/modelhook/internal/agents"
	"github.com/modelhook/modelhook/internal/statedir"
)

func runCommand() *cobra.Command {
	var f flags
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND...",
		Short: "Run a command with its model calls going through the proxy",
		Long: "Run a command with its model calls going through the proxy.\n\n" +
			"The exit code is the command's; 2 for a bad flag or file; 3 after a call that\n" +
			"the script or cassette could not answer, or a failed expectation.",
		RunE: func(_ *cobra.Command, command []string) error { return run(&f, command) },
	}
	f.addTo(cmd, "a free loopback port", "proxy.log in the state folder")
	cmd.Flags().SetInterspersed(false)
	return cmd
}

func run(f *flags, command []string) error {
	if len(command) == 0 {
		return errors.New("no command to run; try `proxy run [flags] -- COMMAND...`")
	}
	cfg, err := f.load()
	if err != nil {
		return err
	}
	opts, err := proxyOptions(cfg)
	if err != nil {
		return err
	}
	log, err := openRunLog(cfg.Log)
	if err != nil {
		return err
	}
	defer log.Close()
	// A config file's address is for serve: runs that share the file must not collide.
	listener, url, err := listen(cmp.Or(f.listen, "127.0.0.1:0"))
	if err != nil {
		return err
	}
	defer listener.Close()
	offline := (opts.Mock != nil || cfg.Replay != "") && !opts.ForwardMisses
	launch, err := agents.Prepare(command, agents.Target{URL: url, Upstreams: opts.Upstreams, Offline: offline})
	if err != nil {
		return err
	}
	defer launch.Close()

	opts.Upstreams = launch.Upstreams()
	opts.Session = "run-" + strings.ToLower(rand.Text()[:12])
	opts.Log = zerolog.New(log).With().Timestamp().Logger()
	stuck := watchFailures(&opts)
	proxy, err := intercept.New(opts)
	if err != nil {
		return err
	}
	tell(os.Stderr, append(cfg.Notes, launch.Notes...)...)
	return supervise(proxy, listener, launch, stuck)
}

// maxMisses is how many misses an agent may meet before its run is ended. Most stop at the first.
const maxMisses = 20

// watchFailures returns a channel that is closed when an agent keeps asking in vain.
func watchFailures(opts *intercept.Options) <-chan struct{} {
	stuck := make(chan struct{})
	var count atomic.Int64
	opts.OnFailure = func(string) {
		if count.Add(1) == maxMisses {
			close(stuck)
		}
	}
	return stuck
}

func openRunLog(path string) (log *statedir.Log, err error) {
	if path == "" {
		if path, err = statedir.Path("proxy.log"); err != nil {
			return nil, err
		}
	}
	if log, err = statedir.OpenLog(path); err != nil {
		return nil, fmt.Errorf("%w; choose another file with --log", err)
	}
	return log, nil
}

// supervise serves while the child runs, and prints nothing until it has ended.
func supervise(proxy *intercept.Proxy, listener net.Listener, launch *agents.Launch, stuck <-chan struct{}) error {
	served := start(proxy, listener)
	code, err := runChild(launch.Args, launch.Env(), stuck)
	if code != 0 {
		proxy.Fail()
	}
	stopErr := shutdown(proxy)

	report := proxy.Report()
	tell(os.Stderr, report.Warnings...)
	for _, failure := range report.Failures {
		tell(os.Stderr, strings.Split(failure, "\n")...) // a miss comes with a diff
	}
	if len(report.Failures) > 0 {
		code = exitMiss
	}
	return exitError{code, errors.Join(err, stopErr, <-served)}
}
