package main

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/modelhook/modelhook/intercept"
	"github.com/modelhook/modelhook/internal/agents"
	"github.com/modelhook/modelhook/internal/statedir"
)

func runCommand() *cobra.Command {
	var f flags
	var session string
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND...",
		Short: "Run a command with its model calls going through the proxy",
		Long: "Run a command with its model calls going through the proxy.\n\n" +
			"The exit code is the command's; 2 for a bad flag or file; 3 after a call that\n" +
			"the script or cassette could not answer, a failed expectation or a budget stop.",
		RunE: func(_ *cobra.Command, command []string) error { return run(&f, session, command) },
	}
	f.addTo(cmd, "a free loopback port", "proxy.log in the state folder")
	cmd.Flags().StringVar(&session, "session", "", "go on with the session `ID` and its budget (default: a new one)")
	cmd.Flags().SetInterspersed(false)
	return cmd
}

func run(f *flags, session string, command []string) error {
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
	opts.Session = cmp.Or(session, "run-"+strings.ToLower(rand.Text()[:12]))
	opts.Log = zerolog.New(log).With().Timestamp().Logger()
	stuck := watchFailures(&opts)
	proxy, err := intercept.New(opts)
	if err != nil {
		return err
	}
	tell(os.Stderr, append(cfg.Notes, launch.Notes...)...)

	// Nothing is printed while the child has the terminal.
	began, served := time.Now(), start(proxy, listener)
	code, err := runChild(launch.Args, append(launch.Env(), sessionVariable+"="+opts.Session), stuck)
	if code != 0 {
		proxy.Fail()
	}
	err = errors.Join(err, shutdown(proxy), <-served)
	report := proxy.Report()
	if report.Calls > 0 {
		if err := printRunCost(cfg, proxy, opts.Session, began); err != nil {
			tell(os.Stderr, "cannot show the cost: "+err.Error())
		}
	}
	return exitError{conclude(report, code), err}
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

// conclude prints a report, and returns the exit code of a run whose child ended with code.
func conclude(report intercept.Report, code int) int {
	tell(os.Stderr, report.Warnings...)
	for _, failure := range report.Failures {
		tell(os.Stderr, strings.Split(failure, "\n")...) // a miss comes with a diff
	}
	if len(report.Failures) > 0 {
		return exitMiss
	}
	return code
}
