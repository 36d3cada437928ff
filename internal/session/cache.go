// Package session follows conversations from one call to the next.
package session

import (
	"slices"
	"strconv"
	"sync"

	"github.com/modelhook/modelhook/internal/conv"
)

// Stage is a request as the agent sent it (Hook is ""), or as a hook left it.
type Stage struct {
	Hook   string
	Prefix conv.Prefix
}

// CacheWatch finds the calls that cannot use the prompt cache of the one before.
// Its zero value is ready, and it is safe for concurrent use.
type CacheWatch struct {
	mu   sync.Mutex
	last Recent[string, seen]
}

type seen struct {
	step   int
	stages []Stage
}

// Next takes a conversation's next request, in all its stages. If that does not
// extend the previous one, it returns where it differs and which hook is the cause.
func (w *CacheWatch) Next(conversation string, step int, stages []Stage) (at, by string) {
	w.mu.Lock()
	before, _ := w.last.Get(conversation)
	w.last.Put(conversation, seen{step, stages})
	w.mu.Unlock()
	if before.stages == nil || step <= before.step { // a retry, or a new conversation
		return "", ""
	}
	at = difference(before.stages[len(before.stages)-1].Prefix, stages[len(stages)-1].Prefix)
	if at == "" {
		return "", ""
	}
	// The cause is the stage after the last one at which the two still agree there.
	earlier := before.stages[0].Prefix
	for _, stage := range stages {
		if i := slices.IndexFunc(before.stages, func(s Stage) bool { return s.Hook == stage.Hook }); i >= 0 {
			earlier = before.stages[i].Prefix
		}
		if by = stage.Hook; difference(earlier, stage.Prefix) == at {
			break
		}
	}
	return at, by
}

func difference(before, after conv.Prefix) string {
	switch {
	case before.Model != after.Model:
		return "model"
	case before.Tools != after.Tools:
		return "tools"
	}
	for i, part := range before.Parts {
		if i < len(after.Parts) && part.Hash == after.Parts[i].Hash {
			continue
		}
		if part.Message == 0 || i < len(after.Parts) && after.Parts[i].Message == 0 {
			return "system text"
		}
		return "message " + strconv.Itoa(part.Message)
	}
	return ""
}
