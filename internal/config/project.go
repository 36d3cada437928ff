package config

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/modelhook/modelhook/internal/trust"
	"github.com/modelhook/modelhook/internal/userfile"
)

// Trust is the state of a project's review.
type Trust string

// A project is in effect only if it is Trusted or Bypassed.
const (
	Untrusted Trust = "untrusted"
	Changed   Trust = "changed"
	Trusted   Trust = "trusted"
	Bypassed  Trust = "bypassed"
)

// Project is a .modelhook folder that was found, not named. It is reviewed as a whole.
type Project struct {
	Dir   string
	Trust Trust
	// Snapshot is set by [Project.Read].
	Snapshot      *trust.Snapshot
	shared, local []string
	// problem says why trust could not be checked.
	problem error
}

// FindProjects returns the projects of src.WorkDir, outermost first, without reading them.
func FindProjects(src Sources) []*Project { return findProjects(src, Watch{}) }

func findProjects(src Sources, w Watch) (projects []*Project) {
	if src.WorkDir == "" {
		return nil
	}
	for _, parent := range upToRepository(identity(src.WorkDir)) {
		dir := filepath.Join(parent, ".modelhook")
		p := &Project{Dir: dir, Trust: Untrusted, shared: w.configFiles(dir, "config"), local: w.configFiles(dir, "config.local")}
		if len(p.Files()) > 0 && (src.UserDir == "" || identity(src.UserDir) != dir) {
			projects = slices.Insert(projects, 0, p)
		}
	}
	return projects
}

// upToRepository returns dir and its parents as far as the repository's root. Outside
// a repository it returns only dir, as the folders above may be anyone's.
func upToRepository(dir string) []string {
	for dirs := []string{dir}; ; dirs = append(dirs, dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dirs
		}
		if dir == filepath.Dir(dir) {
			return dirs[:1]
		}
		dir = filepath.Dir(dir)
	}
}

// Files returns the project's own config files.
func (p *Project) Files() []string { return slices.Concat(p.shared, p.local) }

// InEffect reports whether the project's files are applied.
func (p *Project) InEffect() bool { return p.Trust == Trusted || p.Trust == Bypassed }

// check sets p.Trust. It opens no file of a project that was never trusted.
func (p *Project) check(src Sources, w Watch) {
	if src.BypassTrust {
		p.Trust = Bypassed
		return
	}
	if src.Trust == "" {
		return
	}
	w.add(src.Trust.Path(p.Dir))
	var reviewed trust.Hashes
	if reviewed, p.problem = src.Trust.Get(p.Dir); reviewed == nil {
		return
	}
	p.Trust = Changed
	if p.read(w) == nil && maps.Equal(reviewed, p.Snapshot.Hashes()) {
		p.Trust = Trusted
	}
}

// Read takes the snapshot of all that a review covers.
func (p *Project) Read() error { return p.read(Watch{}) }

func (p *Project) read(w Watch) error {
	p.Snapshot = trust.NewSnapshot(func(path string) { w.add(path) })
	g := gatherer{p.Snapshot, w, map[string]bool{}}
	if err := each(p.Files(), layer{}, g.file); err != nil {
		return err
	}
	return g.Add(p.Dir)
}

// Entries returns the hooks of a project as they would be if it were trusted, to show
// them. It fails where loading the project would.
func (p *Project) Entries() ([]Entry, error) {
	if p.Snapshot == nil {
		if err := p.Read(); err != nil {
			return nil, err
		}
	}
	l := loader{read: map[string]bool{}}
	l.Upstreams, l.Watch = map[string]string{}, Watch{}
	err := l.loadProject(p)
	return l.Entries, err
}

// Untrusted returns a note for each project that is not in effect.
func (l Layers) Untrusted() (notes []string) {
	for _, p := range l.Projects {
		why := "not trusted"
		if p.problem != nil {
			why += " (" + p.problem.Error() + ")"
		} else if p.Trust == Changed {
			why = "changed since the last review"
		}
		if !p.InEffect() {
			notes = append(notes, fmt.Sprintf("%s: %s, so not in effect; review with `proxy hooks trust`", strings.Join(p.Files(), " and "), why))
		}
	}
	return notes
}

// gatherer follows the paths in config files, and makes no hooks of them.
type gatherer struct {
	*trust.Snapshot
	watch Watch
	seen  map[string]bool
}

func (g gatherer) file(name string, in layer) error {
	if g.seen[name] {
		return nil
	}
	g.seen[name] = true
	if err := g.Add(name); err != nil {
		return err
	}
	root, err := userfile.Parse(name, g.Files[name])
	if err != nil {
		return err
	}
	return errors.Join(
		each(pathsAt(root, "include", "includes"), in, g.file),
		each(pathsAt(root, "bundles", "bundle"), in, g.bundle),
		each(pathsAt(root, "mock", "prices", "upstreamCA", "upstreamCAs"), in, g.data),
		each(g.watch.rulesIn(root), in, g.data))
}

func (g gatherer) bundle(dir string, in layer) error {
	if err := g.Add(dir); err != nil {
		return err
	}
	return each(g.watch.bundleFiles(dir), in, g.file)
}

// data takes in a file that is no config file. If it is missing, its reader will say so.
func (g gatherer) data(name string, _ layer) error {
	if _, err := os.Stat(name); err != nil {
		g.watch.add(name)
		return nil
	}
	return g.Add(name)
}

// pathsAt returns the paths under some keys. What is no path is left for the loader to refuse.
func pathsAt(root *userfile.Node, keys ...string) (paths []path) {
	for _, key := range keys {
		var found []path
		if n := root.Get(key); n != nil && n.Decode(&found) == nil {
			paths = append(paths, slices.DeleteFunc(found, func(p path) bool { return p == "" })...)
		}
	}
	return paths
}

// rulesIn returns the files of the rules hooks within n.
func (w Watch) rulesIn(n *userfile.Node) (paths []path) {
	if kind := n.Get("type"); kind != nil && userfile.SameKey(kind.Text, "rules") {
		for _, pattern := range pathsAt(n, "files", "file") {
			paths = append(paths, pattern) // a name may look like a pattern, or have no file yet
			matches, _ := filepath.Glob(string(pattern))
			for _, match := range matches {
				paths = append(paths, path(match))
			}
			if strings.ContainsAny(filepath.Base(string(pattern)), "*?[") {
				w.add(filepath.Dir(string(pattern))) // to see a new match
			}
		}
	}
	for _, item := range n.Items {
		paths = append(paths, w.rulesIn(item)...)
	}
	for _, f := range n.Fields {
		paths = append(paths, w.rulesIn(f.Value)...)
	}
	return paths
}
