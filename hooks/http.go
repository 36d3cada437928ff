package hooks

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
)

// client follows no redirect, which would send the conversation to a host that nobody chose.
var client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// HTTP posts each event to a URL. The body of a 2xx response is the output; any
// other status is a failure.
type HTTP struct {
	URL    string
	Header http.Header
}

// Handle posts the input. Its errors name only the host, since the rest of a URL
// often holds a credential.
func (h HTTP) Handle(ctx context.Context, in *Input) (*Output, error) {
	input, err := in.line()
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, h.URL, bytes.NewReader(input))
	if err != nil {
		return nil, errors.New("its URL is not valid")
	}
	req.Header.Set("Content-Type", "application/json")
	maps.Copy(req.Header, h.Header)
	body, err := post(req)
	if err != nil {
		return nil, fmt.Errorf("POST to %s: %w", req.URL.Host, err)
	}
	return parseOutput(in, body)
}

func post(req *http.Request) ([]byte, error) {
	resp, err := client.Do(req)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return nil, withURL.Err
	} else if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return nil, fmt.Errorf("status %d, where a hook must answer 2xx", resp.StatusCode)
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxOutput+1))
	if len(body) > maxOutput {
		return nil, errTooMuchOutput
	}
	return body, err
}
