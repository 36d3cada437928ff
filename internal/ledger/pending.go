package ledger

import (
	"context"
	"errors"

	"github.com/modelhook/modelhook/internal/cost"
)

// Ledger has only its signatures so far.
type Ledger struct{}

var errTodo = errors.ErrUnsupported

func Open(Options) (*Ledger, error)                                    { return &Ledger{}, nil }
func (*Ledger) Ping(context.Context) error                             { return errTodo }
func (*Ledger) Close(context.Context) error                            { return nil }
func (*Ledger) Add(Call)                                               {}
func (*Ledger) SessionCost(context.Context, string) cost.USD           { return 0 }
func (*Ledger) Reserve(context.Context, Budget, Claim) (string, error) { return "", nil }
func (*Ledger) Report(context.Context, Query) (Report, error)          { return Report{}, errTodo }
func (*Ledger) Calls(context.Context, string) ([]Entry, error)         { return nil, errTodo }
func (*Ledger) LastSession(context.Context, string) (string, error)    { return "", errTodo }
func (*Ledger) Version(context.Context) (int64, error)                 { return 0, errTodo }
func (*Exceeded) Error() string                                        { return "budget exceeded" }
