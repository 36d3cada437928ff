// Package config turns configuration files into values.
package config

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/modelhook/modelhook/hooks"
	"github.com/modelhook/modelhook/internal/userfile"
	"github.com/modelhook/modelhook/internal/weborigin"
)

// Config is the sum of some files. A setting that none of them has is zero.
type Config struct {
	Listen string
	// Upstreams maps a name to a base URL. The empty name takes all calls.
	Upstreams              map[string]string
	DenyTools, AllowTools  []string
	Mock, Log              string
	Record, Replay, OnMiss string
	Masks                  []*regexp.Regexp
	ReplayIgnore           []string
	ReplayPace             bool
	IdleTimeout            time.Duration
	Budget                 Budget
	Prices                 []string
	Ledger                 string
	NoIncludeUsage         bool
	Forward                bool
	Intercept, UpstreamCA  []string
	Token, Uninspected     string
	Origins                []string
	Hooks                  []hooks.Hook
	// Notes tell the user of what was read but has no effect.
	Notes []string
}

// file has a key for each flag.
type file struct {
	Listen          address          `key:"listen"`
	Upstreams       upstreams        `key:"upstream,upstreams"`
	DenyTools       toolNames        `key:"denyTool,denyTools"`
	AllowTools      toolNames        `key:"allowTool,allowTools"`
	Mock            path             `key:"mock"`
	Record          path             `key:"record"`
	Replay          path             `key:"replay"`
	OnMiss          onMiss           `key:"onMiss"`
	Masks           []*regexp.Regexp `key:"mask,masks"`
	ReplayIgnore    []string         `key:"replayIgnore"`
	ReplayPace      *bool            `key:"replayPace"`
	Log             path             `key:"log"`
	IdleTimeout     time.Duration    `key:"idleTimeout"`
	Budget          budget           `key:"budget"`
	Prices          []path           `key:"prices"`
	Ledger          ledgerPlace      `key:"ledger"`
	NoIncludeUsage  *bool            `key:"noIncludeUsage"`
	Forward         *bool            `key:"forward"`
	Intercept       []string         `key:"intercept,intercepts"`
	UpstreamCA      []path           `key:"upstreamCA,upstreamCAs"`
	Token           string           `key:"token"`
	Origins         []origin         `key:"allowOrigin,allowOrigins"`
	Uninspected     uninspected      `key:"uninspected"`
	Include         []path           `key:"include,includes"`
	Bundles         []path           `key:"bundles,bundle"`
	DisabledHooks   []string         `key:"disabledHooks,disableHook"`
	DisableAllHooks bool             `key:"disableAllHooks,noHooks"`
	Hooks           *userfile.Node   `key:"hooks"`   // for readHooks
	Schema          *userfile.Node   `key:"$schema"` // for editors
}

// Changed returns the keys of the settings that differ in next, leaving out those that become hooks.
func (c Config) Changed(next Config) (keys []string) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[file]()) {
		old, now := reflect.ValueOf(c).FieldByName(field.Name), reflect.ValueOf(next).FieldByName(field.Name)
		isHook := field.Name == "Hooks" || field.Type == reflect.TypeFor[toolNames]()
		if old.IsValid() && !isHook && fmt.Sprint(old) != fmt.Sprint(now) {
			key, _, _ := strings.Cut(field.Tag.Get("key"), ",")
			keys = append(keys, key)
		}
	}
	return keys
}

func (c *Config) add(f file) {
	c.Listen = cmp.Or(string(f.Listen), c.Listen)
	c.Mock = cmp.Or(string(f.Mock), c.Mock)
	c.Record = cmp.Or(string(f.Record), c.Record)
	c.Replay = cmp.Or(string(f.Replay), c.Replay)
	c.OnMiss = cmp.Or(string(f.OnMiss), c.OnMiss)
	c.Masks = append(c.Masks, f.Masks...)
	c.ReplayIgnore = append(c.ReplayIgnore, f.ReplayIgnore...)
	c.ReplayPace = *cmp.Or(f.ReplayPace, &c.ReplayPace)
	c.Log = cmp.Or(string(f.Log), c.Log)
	c.IdleTimeout = cmp.Or(f.IdleTimeout, c.IdleTimeout)
	c.Budget = f.Budget.over(c.Budget)
	c.Ledger = cmp.Or(string(f.Ledger), c.Ledger)
	c.NoIncludeUsage = *cmp.Or(f.NoIncludeUsage, &c.NoIncludeUsage)
	for _, p := range f.Prices {
		c.Prices = append(c.Prices, string(p))
	}
	c.Forward = *cmp.Or(f.Forward, &c.Forward)
	c.Intercept = append(c.Intercept, f.Intercept...)
	for _, p := range f.UpstreamCA {
		c.UpstreamCA = append(c.UpstreamCA, string(p))
	}
	c.Token = cmp.Or(f.Token, c.Token)
	for _, o := range f.Origins {
		c.Origins = append(c.Origins, string(o))
	}
	c.Uninspected = cmp.Or(string(f.Uninspected), c.Uninspected)
	maps.Copy(c.Upstreams, f.Upstreams)
	c.DenyTools = append(c.DenyTools, f.DenyTools...)
	c.AllowTools = append(c.AllowTools, f.AllowTools...)
}

// toolNames refuses a name that no tool can have, which would silently filter nothing.
type toolNames []string

var toolName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w*?.:/-]*[\w*?-]$`) })

func (t *toolNames) DecodeNode(n *userfile.Node) error {
	var items []*userfile.Node
	if err := n.Decode(&items); err != nil {
		return err
	}
	for _, item := range items {
		name := strings.TrimSpace(item.Text)
		if !toolName().MatchString(name) {
			return item.Errorf("%.80q is not a tool's name: give each name, alias or glob with * and ? as its own list item", name)
		}
		*t = append(*t, name)
	}
	return nil
}

type onMiss string

func (o *onMiss) DecodeNode(n *userfile.Node) error {
	return choose(o, n, "onMiss", "fail", "forward")
}

type uninspected string

func (u *uninspected) DecodeNode(n *userfile.Node) error {
	return choose(u, n, "uninspected", "pass", "refuse")
}

func choose[T ~string](into *T, n *userfile.Node, key string, choices ...string) error {
	i, err := n.Choose(key, choices...)
	if err == nil {
		*into = T(choices[i])
	}
	return err
}

type address string

func (a *address) DecodeNode(n *userfile.Node) error {
	if _, _, err := net.SplitHostPort(n.Text); err != nil {
		return n.Errorf(`"listen" needs a host and a port, such as "127.0.0.1:7788"`)
	}
	*a = address(n.Text)
	return nil
}

type origin string

func (o *origin) DecodeNode(n *userfile.Node) error {
	text, err := weborigin.Parse(n.Text)
	if err != nil {
		return n.Errorf("%w", err)
	}
	*o = origin(text)
	return nil
}

// path is relative to the file that names it, or to the home folder after ~/.
type path string

func (p *path) DecodeNode(n *userfile.Node) error {
	var name string
	if err := n.Decode(&name); err != nil {
		return err
	}
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return n.Errorf("%w: write the path in full", err)
		}
		name = filepath.Join(home, rest)
	} else if name != "" && !filepath.IsAbs(name) {
		name = filepath.Join(filepath.Dir(n.File), name)
	}
	*p = path(name)
	return nil
}

// ledgerPlace is a database's URL, "default", or else a path.
type ledgerPlace string

func (l *ledgerPlace) DecodeNode(n *userfile.Node) error {
	if n.Text == "default" || strings.Contains(n.Text, "://") {
		*l = ledgerPlace(n.Text)
		return nil
	}
	return (*path)(l).DecodeNode(n)
}

// upstreams is written as the flag is, [NAME=]URL, once or in a list, or as names with URLs.
type upstreams map[string]string

func (u *upstreams) DecodeNode(n *userfile.Node) error {
	*u = upstreams{}
	for _, f := range n.Fields {
		if err := u.add(f.Pos, f.Key, f.Value.Text); err != nil {
			return err
		}
	}
	if n.Kind == userfile.Object {
		return nil
	}
	var items []*userfile.Node
	if err := n.Decode(&items); err != nil {
		return err
	}
	for _, item := range items {
		name, base, named := strings.Cut(item.Text, "=")
		if !named || strings.Contains(name, ":") { // the = is within the URL
			name, base = "", item.Text
		}
		if err := u.add(item.Pos, name, base); err != nil {
			return err
		}
	}
	return nil
}

func (u upstreams) add(pos userfile.Pos, name, base string) error {
	if _, ok := u[name]; ok {
		return pos.Errorf("two upstreams have the name %q: give each its own, as NAME=URL", name)
	}
	u[name] = base
	return checkURL(pos, base)
}

// checkURL does not quote the URL, which may hold a credential.
func checkURL(pos userfile.Pos, text string) error {
	if u, err := url.Parse(text); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return pos.Errorf("expected a URL that starts with http:// or https:// and names a host")
	}
	return nil
}
