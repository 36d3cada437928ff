package intercept

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/modelhook/modelhook/internal/wire"
)

// streamWriter gathers what is ready for the agent, to send it in one write.
type streamWriter struct {
	w        http.ResponseWriter
	encoder  wire.Encoder
	timeout  time.Duration
	buf      []byte
	flushed  time.Time // zero until the headers have gone
	deadline time.Time
	err      error
}

func (c *call) newStreamWriter(array bool) *streamWriter {
	return &streamWriter{w: c.w, encoder: wire.Encoder{Array: array}, timeout: c.proxy.opts.IdleTimeout}
}

func (s *streamWriter) Write(p []byte) (int, error) {
	s.buf = append(s.buf, p...)
	return len(p), s.err
}

func (s *streamWriter) writeString(text string) { s.buf = append(s.buf, text...) }

func (s *streamWriter) flush() error {
	if s.err != nil || len(s.buf) == 0 && !s.flushed.IsZero() {
		return s.err
	}
	s.flushed = time.Now()
	control := http.NewResponseController(s.w)
	if s.deadline.Sub(s.flushed) < s.timeout { // moving it for each event would cost more than the write
		s.deadline = s.flushed.Add(s.timeout + time.Second)
		_ = control.SetWriteDeadline(s.deadline) // not every ResponseWriter can
	}
	_, err := s.w.Write(s.buf)
	if s.buf = s.buf[:0]; err == nil {
		err = control.Flush()
	}
	if err != nil && !errors.Is(err, http.ErrNotSupported) {
		s.err = fmt.Errorf("%w: %w", errClientGone, err)
	}
	return s.err
}

// flushFirst sends all that is ready before each read, so that no event waits for the next.
type flushFirst struct {
	io.Reader
	out *streamWriter
}

func (f flushFirst) Read(p []byte) (int, error) {
	if err := f.out.flush(); err != nil {
		return 0, err
	}
	return f.Reader.Read(p)
}
