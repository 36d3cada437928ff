package cassette

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/modelhook/modelhook/internal/conv"
)

const (
	maxFileSize = 256 << 20
	// shortItem is the size below which an item reads better repeated than referred to.
	shortItem = 200
)

// tape is a cassette in memory. Its lists are paths in one tree, so that a call
// costs only what it adds to an earlier one.
type tape struct {
	recordings []*recording
	lastCall   int
	byAddress  map[string]*node
	byItem     map[item]*node
	children   map[edge]*node
}

// node is an item, and the list that ends with it.
type node struct {
	edge
	address string
}

// items returns the list that ends with n, which is nil for an empty one.
func (n *node) items() (list []item) {
	for ; n != nil; n = n.parent {
		list = append(list, n.item)
	}
	slices.Reverse(list)
	return list
}

type edge struct {
	parent *node
	item
}

// recording is a line with its lists resolved.
type recording struct {
	line
	number int
	ends   [3]*node
}

func newTape() *tape {
	return &tape{byAddress: map[string]*node{}, byItem: map[item]*node{}, children: map[edge]*node{}}
}

// compress returns the entries that stand for a list.
func (t *tape) compress(items []item) []entry {
	var entries []entry
	var known *node
	for len(items) > 0 && t.children[edge{known, items[0]}] != nil {
		known, items = t.children[edge{known, items[0]}], items[1:]
	}
	if known != nil {
		entries = append(entries, entry{Upto: known.address})
	}
	for _, it := range items {
		if same := t.byItem[it]; same != nil && len(it.Text)+len(it.JSON) > shortItem {
			entries = append(entries, entry{Same: same.address})
		} else {
			entries = append(entries, entry{item: it})
		}
	}
	return entries
}

// add resolves a line, so that later ones can refer to it.
func (t *tape) add(l line) (*recording, error) {
	r := &recording{line: l}
	for list, entries := range l.lists() {
		for i, e := range *entries {
			address := cmp.Or(e.Upto, e.Same)
			earlier := t.byAddress[address]
			switch {
			case address != "" && earlier == nil:
				return nil, fmt.Errorf("it refers to %q, which no earlier line holds", address)
			case e.Upto != "" && i > 0:
				return nil, fmt.Errorf(`"upto" is not first in %q`, listNames[list])
			case e.Upto != "":
				r.ends[list] = earlier
				continue
			case e.Same != "":
				e.item = earlier.item
			case !slices.Contains(itemKinds, e.Kind):
				return nil, fmt.Errorf("%q has an entry of unknown kind %q", listNames[list], e.Kind)
			}
			n := &node{edge{r.ends[list], e.item}, fmt.Sprintf("%d/%s/%d", l.Call, listNames[list], i)}
			t.byAddress[n.address], t.children[n.edge], t.byItem[n.item], r.ends[list] = n, n, n, n
		}
	}
	t.lastCall = l.Call
	return r, nil
}

var itemKinds = []conv.Kind{conv.System, conv.User, conv.Model, conv.ToolCall, conv.Result, conv.Media, toolKind, schemaKind}

// readTape reads a cassette that must hold a call.
func readTape(path string) (t *tape, notes []string, err error) {
	t = newTape()
	_, note, err := t.load(path)
	if err != nil {
		return nil, nil, err
	}
	if note != "" {
		notes = append(notes, note)
	}
	if len(t.recordings) == 0 {
		return nil, nil, fmt.Errorf("%s holds no calls: make a cassette with --record", path)
	}
	return t, notes, nil
}

// load reads a cassette into an empty tape. It returns the lines that are whole,
// and a note if the last one is not.
func (t *tape) load(path string) (whole []byte, note string, err error) {
	data, err := readText(path)
	if err != nil {
		return nil, "", err
	}
	data = bytes.TrimRight(data, "\x00 \t\r\n") // a power cut can leave zeros
	number, offset := 0, 0
	for text := range bytes.Lines(data) {
		number, offset = number+1, offset+len(text)
		if text = bytes.TrimSpace(text); len(text) == 0 {
			continue
		}
		err := t.parse(text, number)
		if errors.Is(err, io.ErrUnexpectedEOF) && offset == len(data) {
			return whole, fmt.Sprintf("%s:%d: the last line is cut short, so that call is left out", path, number), nil
		} else if err != nil {
			return nil, "", fmt.Errorf("%s:%d: cannot read this cassette line: %w; restore the file or record it again", path, number, err)
		}
		whole = append(append(whole, text...), '\n')
	}
	return whole, "", nil
}

func (t *tape) parse(text []byte, number int) error {
	var l line
	dec := json.NewDecoder(bytes.NewReader(text))
	dec.DisallowUnknownFields()
	switch err := dec.Decode(&l); {
	case l.Version > version:
		return fmt.Errorf("format version %d needs a newer modelhook", l.Version)
	case err != nil:
		return err
	case int(dec.InputOffset()) != len(text):
		return errors.New("text follows the call")
	case l.Version != version:
		return errors.New(`it has no format version "v"`)
	case l.Call <= t.lastCall:
		return fmt.Errorf(`"call" must be above %d`, t.lastCall)
	case (l.Reply == nil) == (l.Error == nil):
		return errors.New(`it needs either "reply" or "error"`)
	case l.Error != nil && (l.Error.Status < 400 || l.Error.Status > 599):
		return errors.New(`"status" must be from 400 to 599`)
	}
	r, err := t.add(l)
	if err != nil {
		return err
	}
	r.number = number
	t.recordings = append(t.recordings, r)
	return nil
}

// readText returns a file as UTF-8 without a byte order mark.
func readText(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%w; make a cassette with --record", err)
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s: the cassette is larger than %d MiB: record each task to its own file", path, maxFileSize>>20)
	}
	return data, err
}
