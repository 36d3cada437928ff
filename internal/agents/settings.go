package agents

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/tailscale/hujson"
	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// inHome returns a path in the user's home folder.
func inHome(name string) string {
	home, _ := os.UserHomeDir() // with no home, the agent has no settings there either
	return filepath.Join(home, name)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// readText reads a file as UTF-8, heeding a byte order mark. A missing file is empty.
func readText(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return data, err
}

// readSettings returns a settings file as standard JSON, and {} if there is none.
func readSettings(path string) (string, error) {
	data, err := readText(path)
	if err != nil {
		return "", err
	}
	return parseSettings(path, data)
}

func parseSettings(source string, data []byte) (string, error) {
	if len(bytes.TrimSpace(data)) == 0 {
		return "{}", nil
	}
	data, err := hujson.Standardize(append(data, '\n'))
	if err == nil && !gjson.ParseBytes(data).IsObject() {
		err = errors.New("not a JSON object")
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w; fix it, so that the proxy can tell where the agent's calls go", source, err)
	}
	return strings.TrimSpace(string(data)), nil
}

// dotenv returns a variable from a .env file, or "" if it cannot be read.
func dotenv(path, variable string) (value string) {
	data, _ := readText(path)
	for line := range strings.Lines(string(data)) {
		name, rest, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "=")
		if strings.TrimSpace(name) == variable {
			rest, _, _ = strings.Cut(rest, " #")
			value = strings.Trim(rest, " \t\"'")
		}
	}
	return value
}

// flag is one use of a flag on a command line. It spans args[start:end].
type flag struct {
	value      string
	start, end int
}

// findFlags returns each use of a flag that takes a value, up to any "--".
func findFlags(args []string, names ...string) []flag {
	var found []flag
	for i := 1; i < len(args) && args[i] != "--"; i++ {
		for _, name := range names {
			rest, ok := strings.CutPrefix(args[i], name)
			short := len(name) == len("-c")
			if ok && rest == "" && i+1 < len(args) {
				found = append(found, flag{args[i+1], i, i + 2})
				i++
				break
			} else if ok && rest != "" && (short || rest[0] == '=') {
				found = append(found, flag{strings.TrimPrefix(rest, "="), i, i + 1})
			}
		}
	}
	return found
}

// lastFlag returns the use of a flag that counts. With none, it is the empty span
// just after the program.
func lastFlag(args []string, names ...string) flag {
	if found := findFlags(args, names...); len(found) > 0 {
		return found[len(found)-1]
	}
	return flag{start: 1, end: 1}
}
