// Package mocks answers model calls without a model, from a script that serves
// every API and agent alike.
package mocks

import "github.com/modelhook/modelhook/internal/script"

// Script is a set of replies, to pass to intercept.New. It is safe for concurrent use.
type Script script.Script

// Load reads a script in YAML, JSON or TOML, a file or folder of aimock fixtures,
// or a Gemini CLI .responses file.
func Load(path string) (*Script, error) {
	s, err := script.Load(path)
	return (*Script)(s), err
}

// Parse is Load for the contents of a file. The name appears in errors, and its
// extension, if it has one, gives the format.
func Parse(name string, data []byte) (*Script, error) {
	s, err := script.Parse(name, data)
	return (*Script)(s), err
}
