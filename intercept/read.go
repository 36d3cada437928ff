package intercept

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
	"unsafe"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"github.com/modelhook/modelhook/internal/jsontree"
	"github.com/modelhook/modelhook/internal/wire"
)

// maxRequest bounds a model call's body, before and after it is decompressed.
const maxRequest = 64 << 20

var errTooLarge = errors.New("too large")

// read takes in the request, or refuses one that hooks could not rely on.
func (c *call) read() error {
	control := http.NewResponseController(c.w)
	_ = control.SetReadDeadline(time.Now().Add(c.proxy.opts.IdleTimeout)) // not every ResponseWriter can
	var err error
	c.plain, err = c.readBody()
	_ = control.SetReadDeadline(time.Time{})
	if errors.Is(err, errTooLarge) {
		return &failure{status: http.StatusRequestEntityTooLarge, final: true,
			message: fmt.Sprintf("the request is larger than %d MiB; shorten the conversation or send files by reference", maxRequest>>20)}
	}
	if err == nil {
		c.req, err = wire.ReadRequestIn(c.arena, c.route.endpoint, c.plain)
	}
	if err == nil && !c.chain.Empty() {
		err = c.req.Ambiguous()
	}
	if err != nil {
		return &failure{status: http.StatusBadRequest, message: "cannot read the request: " + err.Error(), final: true}
	}
	return nil
}

func (c *call) readBody() (plain string, err error) {
	const trusted = 8 << 20 // a claimed size gets no more memory than this up front
	switch size := c.r.ContentLength; {
	case size > maxRequest:
		err = errTooLarge
	case size >= 0 && size <= trusted:
		c.arena = jsontree.NewArena(int(size))
		_, err = io.ReadFull(c.r.Body, c.arena.Text)
		c.body = asString(c.arena.Text)
	default:
		c.body, err = readAll(c.r.Body, maxRequest)
	}
	if err != nil || !encoded(c.r.Header) {
		return c.body, err
	}
	decoder, err := decode(c.r.Header, strings.NewReader(c.body))
	if err != nil {
		return "", err
	}
	defer decoder.Close()
	return readAll(decoder, maxRequest)
}

func readAll(r io.Reader, limit int64) (string, error) {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if int64(len(data)) > limit {
		err = errTooLarge
	}
	if err != nil {
		return "", err
	}
	return asString(data), nil
}

// asString saves a large copy. data must not change while the string is in use.
func asString(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

func encoding(h http.Header) string {
	return strings.ToLower(strings.TrimSpace(strings.Join(h.Values("Content-Encoding"), ", ")))
}

func encoded(h http.Header) bool { return encoding(h) != "" && encoding(h) != "identity" }

var errEncoding = errors.New("use gzip, zstd, br, deflate or none")

// decode undoes the Content-Encoding in h.
func decode(h http.Header, r io.Reader) (io.ReadCloser, error) {
	switch name := encoding(h); name {
	case "", "identity":
		return io.NopCloser(r), nil
	case "gzip", "x-gzip":
		return gzip.NewReader(r)
	case "deflate":
		return zlib.NewReader(r)
	case "br":
		return io.NopCloser(brotli.NewReader(r)), nil
	case "zstd":
		d, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(maxRequest))
		if err != nil {
			return nil, err
		}
		return d.IOReadCloser(), nil
	default:
		return nil, fmt.Errorf("unknown Content-Encoding %.40q: %w", name, errEncoding)
	}
}
