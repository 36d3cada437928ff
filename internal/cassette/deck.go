// Package cassette records model calls to a file and replays them.
package cassette

import (
	"errors"
	"regexp"

	"github.com/modelhook/modelhook/internal/conv"
)

// Options say which files to use and how closely a call must match.
type Options struct {
	Replay, Record string
	Masks          []*regexp.Regexp
	Ignore         []string
	Pace           bool
}

// Deck replays one cassette and records one.
type Deck struct{ opts Options }

// Open reads the cassette to replay.
func Open(o Options) (*Deck, error) { return &Deck{o}, nil }

// Notes are warnings from opening.
func (d *Deck) Notes() []string { return nil }

// Replays reports whether there is a cassette to replay.
func (d *Deck) Replays() bool { return d.opts.Replay != "" }

// Records reports whether calls are recorded.
func (d *Deck) Records() bool { return d.opts.Record != "" }

// Answer returns the recorded answer.
func (d *Deck) Answer(*conv.Call) (conv.Answer, error) { return conv.Answer{}, errors.ErrUnsupported }

// Record writes a call.
func (d *Deck) Record(*conv.Call, conv.Answer) error { return errors.ErrUnsupported }

// Reset forgets what a session has replayed.
func (d *Deck) Reset(string) {}

// Close ends the recording.
func (d *Deck) Close(bool) (note string, err error) { return "", nil }
