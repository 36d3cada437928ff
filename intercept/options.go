package intercept

import (
	"time"

	"github.com/rs/zerolog"

	"github.com/modelhook/modelhook/hooks"
	"github.com/modelhook/modelhook/mocks"
)

// Options configure a [Proxy]. The zero value passes every call to its provider.
type Options struct {
	// Upstreams maps a name to a base URL; /NAME/... goes there. "anthropic",
	// "openai" and "gemini" replace those providers, and the empty name takes every
	// call that no other entry does. A name may span segments: "openai/v1" also
	// consumes the /v1, for a base URL that must be used exactly as it is.
	Upstreams map[string]string
	Hooks     []hooks.Hook
	// Mock answers calls in place of any upstream.
	Mock *mocks.Script
	// Session, if set, is the session of every call that does not name its own by
	// header or path.
	Session string
	// IdleTimeout is how long an upstream may stay silent. It defaults to ten minutes.
	IdleTimeout time.Duration
	// Log receives one line a call, and warnings. The zero value discards them.
	Log zerolog.Logger
}
