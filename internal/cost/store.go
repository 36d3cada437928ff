package cost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/modelhook/modelhook/internal/statedir"
)

const (
	ownFile     = "prices.json"
	updatedFile = "prices-updated.json"
	maxDownload = 16 << 20
)

// stored is a file in the state folder, read again when it changes.
type stored struct {
	path, source string
	info         fs.FileInfo
	layer        *layer
	err          error
}

func newStored(name, source string) stored {
	path, _ := statedir.Path(name) // with no state folder, nothing is stored
	return stored{path: path, source: source, layer: &layer{}}
}

// refresh reports whether the file changed.
func (s *stored) refresh() bool {
	old := s.info
	if s.info, _ = os.Stat(s.path); s.info == nil {
		s.layer, s.err = &layer{}, nil
		return old != nil
	}
	if old != nil && os.SameFile(old, s.info) && old.ModTime().Equal(s.info.ModTime()) && old.Size() == s.info.Size() {
		return false
	}
	var file *File
	if file, s.err = read(s.path); s.err == nil {
		s.layer = newLayer(s.source, file)
	}
	return true
}

// Set stores one of the user's own prices, in place of any for the same
// conditions, and returns the path of the file.
func Set(row Row) (string, error) {
	if err := row.clean(); err != nil {
		return "", err
	}
	path, err := statedir.Path(ownFile)
	if err != nil {
		return "", err
	}
	unlock, err := lockFile(path)
	if err != nil {
		return "", err
	}
	defer unlock()
	file := &File{}
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		if file, err = read(path); err != nil {
			return "", err
		}
	}
	file.Rows = append(slices.DeleteFunc(file.Rows, func(r Row) bool {
		return r.Provider == row.Provider && r.Model == row.Model && r.When == row.When
	}), row)
	return path, replace(path, file)
}

// lockFile keeps two writers from losing each other's change.
func lockFile(path string) (unlock func(), err error) {
	lock := path + ".lock"
	for deadline := time.Now().Add(5 * time.Second); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if err = os.Mkdir(lock, 0o700); !errors.Is(err, fs.ErrExist) {
			return func() { _ = os.Remove(lock) }, err
		}
	}
	return nil, fmt.Errorf("another command is setting a price; if none is, remove %s", lock)
}

// replace writes a file in one step, if it can be read back.
func replace(path string, file *File) error {
	data := file.Marshal()
	if _, err := Parse(path, data); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(path), ".prices-*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(data)
	if err := errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}

// Update downloads a table and, if it is sound, stores it as the updated table.
// It returns the number of models.
func Update(ctx context.Context, address string) (int, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return 0, errors.New("give a URL that starts with https:// or http://; for a file, use --prices")
	}
	name := u.Host + u.Path // the rest may hold a credential
	data, err := download(ctx, address)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", name, err)
	}
	file, err := Parse(name, data)
	if err != nil {
		return 0, err
	}
	if len(file.Rows) == 0 {
		return 0, fmt.Errorf("%s: the table is empty", name)
	}
	path, err := statedir.Path(updatedFile)
	if err != nil {
		return 0, err
	}
	file.Date = cmp.Or(file.Date, time.Now().UTC().Format(time.DateOnly))
	return len(file.byModel()), replace(path, file)
}

func download(ctx context.Context, address string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	resp, err := (&http.Client{Timeout: time.Minute}).Do(req)
	if err != nil {
		return nil, errors.Unwrap(err) // the wrapper quotes the whole URL
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server answered %s; check the URL", resp.Status)
	}
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxDownload+1))
	if len(data) > maxDownload {
		return nil, fmt.Errorf("the table is larger than %d MiB; check the URL", maxDownload>>20)
	}
	return data, err
}
