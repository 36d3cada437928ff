package userfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

const (
	maxSize  = 16 << 20
	maxDepth = 100
	// maxExpanded bounds a tree's text and values once YAML aliases are written out.
	maxExpanded = 2 * maxSize
)

var errTooDeep = fmt.Errorf("values are nested more than %d deep: flatten them", maxDepth)

// Read reads and parses a file.
func Read(path string) (*Node, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxSize+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	}
	return Parse(path, data)
}

// Parse parses data in the format that name's extension, or else its first line,
// shows. An empty file is a Null node.
func Parse(name string, data []byte) (*Node, error) {
	if len(data) > maxSize {
		return nil, fmt.Errorf("%s: the file is larger than %d MiB: split it", name, maxSize>>20)
	}
	src, err := newSource(name, data)
	if err != nil {
		return nil, err
	}
	root, err := src.parser()()
	if err != nil {
		if i := bytes.IndexRune(src.text, '\u00a0'); i >= 0 {
			err = fmt.Errorf("%w (line %d has a no-break space: retype it as a plain one)", err, src.at(i).Line)
		}
		return nil, err
	}
	budget := maxExpanded
	if err := root.check(0, &budget); err != nil {
		return nil, err
	}
	return root, nil
}

// source is a file's text as UTF-8 with LF line ends.
type source struct {
	name     string
	text     []byte
	newlines []int
}

func newSource(name string, data []byte) (*source, error) {
	data = bytes.TrimLeft(fromUTF16(data), "\ufeff")
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	s := &source{name: name, text: bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))}
	for i := 0; i < len(s.text); {
		r, size := utf8.DecodeRune(s.text[i:])
		if r == 0 || r == utf8.RuneError && size == 1 {
			return nil, s.at(i).Errorf("this is not UTF-8 or UTF-16 text: save the file as UTF-8")
		}
		if r == '\n' {
			s.newlines = append(s.newlines, i)
		}
		i += size
	}
	return s, nil
}

// fromUTF16 converts data if a byte order mark, or an ASCII first character, shows UTF-16.
func fromUTF16(data []byte) []byte {
	var order unicode.Endianness
	switch {
	case len(data) < 2:
		return data
	case data[0] == 0xff && data[1] == 0xfe, data[1] == 0:
		order = unicode.LittleEndian
	case data[0] == 0xfe && data[1] == 0xff, data[0] == 0:
		order = unicode.BigEndian
	default:
		return data
	}
	if text, err := unicode.UTF16(order, unicode.IgnoreBOM).NewDecoder().Bytes(data); err == nil {
		return text
	}
	return data
}

func (s *source) at(offset int) Pos {
	before, _ := slices.BinarySearch(s.newlines, offset)
	return Pos{s.name, before + 1}
}

var (
	looksLikeJSON = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\s*(\{|//|/\*)`) })
	looksLikeTOML = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(\s|#.*\n)*(\[\[?[A-Za-z]|[\w."-]+\s*=)`)
	})
)

func (s *source) parser() func() (*Node, error) {
	switch strings.ToLower(filepath.Ext(s.name)) {
	case ".json", ".jsonc":
		return s.parseJSON
	case ".toml":
		return s.parseTOML
	case ".yaml", ".yml":
		return s.parseYAML
	}
	switch {
	case looksLikeJSON().Match(s.text):
		return s.parseJSON
	case looksLikeTOML().Match(s.text):
		return s.parseTOML
	}
	return s.parseYAML
}

// check applies the rules that all formats share.
func (n *Node) check(depth int, budget *int) error {
	if depth > maxDepth {
		return n.Errorf("%w", errTooDeep)
	}
	if *budget -= 4 + len(n.Text); *budget < 0 {
		return n.tooLarge()
	}
	for _, item := range n.Items {
		if err := item.check(depth+1, budget); err != nil {
			return err
		}
	}
	seen := map[string]Field{}
	for _, f := range n.Fields {
		if first, ok := seen[f.Key]; ok {
			return f.repeats(first)
		}
		seen[f.Key] = f
		*budget -= len(f.Key)
		if err := f.Value.check(depth+1, budget); err != nil {
			return err
		}
	}
	return nil
}

func (p Pos) tooLarge() error {
	return p.Errorf("the values, with any aliases written out, exceed %d MiB: use fewer", maxExpanded>>20)
}

func (f Field) repeats(first Field) error {
	return f.Errorf("key %q repeats %q of line %d: keep one", f.Key, first.Key, first.Line)
}
