package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/modelhook/modelhook/certs"
	"github.com/modelhook/modelhook/hooks"
	"github.com/modelhook/modelhook/intercept"
	"github.com/modelhook/modelhook/internal/cassette"
	"github.com/modelhook/modelhook/internal/config"
	"github.com/modelhook/modelhook/internal/cost"
	"github.com/modelhook/modelhook/mocks"
)

const tokenVariable = "MODELHOOK_TOKEN"

var tokenText = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w-]*$`) })

// flags are those that run and serve share.
type flags struct {
	ledgerFlags
	budget                           string
	noIncludeUsage                   bool
	listen, mock, log                string
	upstreams, denyTools, allowTools []string
	record, replay, onMiss           string
	masks, replayIgnore              []string
	replayPace                       bool
	idleTimeout                      time.Duration
	intercept, upstreamCA            []string
	origins                          []string
	token, uninspected               string
	// forward is nil unless run was given --forward.
	forward *bool
}

func (f *flags) addTo(cmd *cobra.Command, defaultListen, defaultLog string) {
	set := cmd.Flags()
	set.StringVar(&f.listen, "listen", "", "listen on `ADDR` (default: "+defaultListen+")")
	set.StringArrayVar(&f.upstreams, "upstream", nil, "send calls to `[NAME=]URL`; without NAME, all of them (repeatable)")
	set.StringArrayVar(&f.intercept, "intercept", nil, "in forward mode, decrypt `HOST` too (repeatable)")
	set.StringArrayVar(&f.upstreamCA, "upstream-ca", nil, "trust the CAs in `FILE` when dialling an upstream (repeatable)")
	f.addTokenTo(cmd)
	set.StringArrayVar(&f.origins, "allow-origin", nil, "let web pages from `ORIGIN` make model calls (repeatable)")
	set.StringVar(&f.uninspected, "uninspected", "", "what to do with a call that the proxy cannot read: `pass|refuse` (default: pass, unless a guard would miss it)")
	f.ledgerFlags.addTo(cmd)
	f.addSwitchesTo(cmd)
	set.Func("budget", "refuse calls once a session has cost `USD`", func(usd string) error {
		f.budget = usd
		_, err := cost.ParseUSD(usd)
		return err
	})
	set.BoolVar(&f.noIncludeUsage, "no-include-usage", false, "do not ask for usage on streams that omit it, which leaves their cost unknown")
	set.StringArrayVar(&f.denyTools, "deny-tool", nil, "remove tools that match `PATTERN`: a name, a glob, or shell, read, write, edit, web (repeatable)")
	set.StringArrayVar(&f.allowTools, "allow-tool", nil, "keep only tools that match `PATTERN` (repeatable)")
	set.StringVar(&f.mock, "mock", "", "answer from the script in `FILE`, and dial no upstream")
	set.StringVar(&f.record, "record", "", "write each call to the cassette `FILE`")
	set.StringVar(&f.replay, "replay", "", "answer from the cassette `FILE`, and dial no upstream")
	set.StringVar(&f.onMiss, "on-miss", "", "what to do with a call that the script or cassette cannot answer: `fail|forward` (default: fail)")
	set.StringArrayVar(&f.masks, "mask", nil, "on replay, let text that matches `REGEX` differ (repeatable)")
	set.StringSliceVar(&f.replayIgnore, "replay-ignore", nil, "on replay, do not match on `PART`: "+strings.Join(cassette.Ignorable, ", "))
	set.BoolVar(&f.replayPace, "replay-pace", false, "replay at the recorded pace")
	set.DurationVar(&f.idleTimeout, "idle-timeout", 0, "give up on an upstream that is silent for `DURATION` (default: 10m)")
	set.StringVar(&f.log, "log", "", "append the log to `FILE` (default: "+defaultLog+")")
}

func (f *flags) addTokenTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.token, "token", "", "serve only clients that give `TOKEN` (default: $"+tokenVariable+")")
}

// load reads the config files and lays the flags over them.
func (f *flags) load() (config.Layers, error) {
	if err := f.check(); err != nil {
		return config.Layers{}, err
	}
	cfg, err := f.ledgerFlags.load()
	if err != nil {
		return cfg, err
	}
	cfg.Listen = cmp.Or(f.listen, cfg.Listen)
	cfg.Forward = *cmp.Or(f.forward, &cfg.Forward)
	cfg.Intercept, cfg.UpstreamCA = append(cfg.Intercept, f.intercept...), append(cfg.UpstreamCA, f.upstreamCA...)
	cfg.Origins = append(cfg.Origins, f.origins...)
	cfg.Uninspected = cmp.Or(f.uninspected, cfg.Uninspected)
	if cfg.Token = cmp.Or(f.token, os.Getenv(tokenVariable), cfg.Token); !tokenText().MatchString(cfg.Token) {
		return cfg, errors.New("the token must fit in a URL; use only letters, digits, - and _, as `openssl rand -hex 16` does")
	}
	cfg.Mock = cmp.Or(f.mock, cfg.Mock)
	cfg.Record, cfg.Replay = cmp.Or(f.record, cfg.Record), cmp.Or(f.replay, cfg.Replay)
	cfg.OnMiss = cmp.Or(f.onMiss, cfg.OnMiss)
	cfg.ReplayIgnore, cfg.ReplayPace = append(cfg.ReplayIgnore, f.replayIgnore...), cfg.ReplayPace || f.replayPace
	for _, mask := range f.masks {
		re, err := regexp.Compile(mask)
		if err != nil {
			return cfg, fmt.Errorf("--mask: %w; put a backslash before a character that is meant literally", err)
		}
		cfg.Masks = append(cfg.Masks, re)
	}
	cfg.Budget.Session.USD = cmp.Or(f.budget, cfg.Budget.Session.USD)
	cfg.NoIncludeUsage = cfg.NoIncludeUsage || f.noIncludeUsage
	cfg.Log = cmp.Or(f.log, cfg.Log)
	cfg.IdleTimeout = cmp.Or(f.idleTimeout, cfg.IdleTimeout)
	cfg.DenyTools = append(cfg.DenyTools, splitPatterns(f.denyTools)...)
	cfg.AllowTools = append(cfg.AllowTools, splitPatterns(f.allowTools)...)
	if cfg.Upstreams == nil {
		cfg.Upstreams = map[string]string{}
	}
	for _, upstream := range f.upstreams {
		name, url, ok := strings.Cut(upstream, "=")
		if !ok || strings.Contains(name, ":") { // that = is in the URL's query
			name, url = "", upstream
		}
		cfg.Upstreams[name] = url
	}
	return cfg, checkRecord(cfg.Record, slices.Concat([]string{cfg.Mock, cfg.Ledger}, cfg.Prices, f.named.Files))
}

// checkRecord keeps a recording from replacing a file that the same command reads.
func checkRecord(record string, inputs []string) error {
	target, err := os.Stat(record)
	isTarget := func(path string) bool {
		input, err := os.Stat(path)
		return err == nil && os.SameFile(target, input)
	}
	if err == nil && slices.ContainsFunc(inputs, isTarget) {
		return fmt.Errorf("--record would replace %s, which another setting reads; record to a file of its own, such as task.jsonl", record)
	}
	return nil
}

func (f *flags) check() error {
	if !slices.Contains([]string{"", "fail", "forward"}, f.onMiss) {
		return fmt.Errorf("--on-miss %q is unknown; use fail or forward", f.onMiss)
	}
	if !slices.Contains([]string{"", "pass", "refuse"}, f.uninspected) {
		return fmt.Errorf("--uninspected %q is unknown; use pass or refuse", f.uninspected)
	}
	if f.idleTimeout < 0 {
		return fmt.Errorf("--idle-timeout %v is negative; give a duration such as 90s", f.idleTimeout)
	}
	if slices.Contains(splitPatterns(slices.Concat(f.denyTools, f.allowTools)), "") {
		return errors.New("--deny-tool or --allow-tool has an empty pattern; give a name, a glob or an alias such as shell")
	}
	return nil
}

// splitPatterns reads "shell,web" as two patterns. As one it would guard nothing.
func splitPatterns(values []string) []string {
	var patterns []string
	for _, value := range values {
		for pattern := range strings.SplitSeq(value, ",") {
			patterns = append(patterns, strings.TrimSpace(pattern))
		}
	}
	return patterns
}

// proxyOptions turns a configuration into the proxy's options, all but the log.
func proxyOptions(cfg config.Config) (opts intercept.Options, err error) {
	opts = intercept.Options{Upstreams: cfg.Upstreams, Hooks: allHooks(cfg), Edits: "default", IdleTimeout: cfg.IdleTimeout,
		Ledger: cfg.Ledger, Prices: cfg.Prices, KeepStreamOptions: cfg.NoIncludeUsage,
		Budget:    budgetOf(cfg),
		Intercept: cfg.Intercept, UpstreamCA: cfg.UpstreamCA, Token: cfg.Token, Origins: cfg.Origins, Uninspected: cfg.Uninspected,
		CA:            sync.OnceValues(func() (*certs.Authority, error) { return withCA(certs.Open) }),
		ForwardMisses: cfg.OnMiss == "forward",
		Cassette:      intercept.Cassette{Record: cfg.Record, Replay: cfg.Replay, Masks: cfg.Masks, Ignore: cfg.ReplayIgnore, Pace: cfg.ReplayPace}}
	if cfg.Mock != "" {
		opts.Mock, err = mocks.Load(cfg.Mock)
	}
	return opts, err
}

func budgetOf(cfg config.Config) intercept.Budget {
	return intercept.Budget{Session: intercept.Limit(cfg.Budget.Session), Day: intercept.Limit(cfg.Budget.Day), WarnAt: cfg.Budget.WarnAt}
}

// allHooks returns the files' hooks, and then the one that denyTool and allowTool stand for.
func allHooks(cfg config.Config) []hooks.Hook {
	if len(cfg.DenyTools)+len(cfg.AllowTools) == 0 {
		return cfg.Hooks
	}
	return append(slices.Clip(cfg.Hooks), hooks.Hook{
		Event:   hooks.BeforeToolSelection,
		Name:    "tool filter",
		Handler: hooks.Tools{Allow: cfg.AllowTools, Deny: cfg.DenyTools},
	})
}
