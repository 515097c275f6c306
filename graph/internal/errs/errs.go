// Package errs holds the sentinel errors that every part of the compiler
// returns. Package graph exports and documents them.
package errs

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/shale-go/shale/hipgo"
)

// The kinds of failure.
var (
	ErrModel       = errors.New("invalid model")
	ErrUnsupported = hipgo.ErrUnsupported
	ErrLimit       = errors.New("over a limit")
	ErrInternal    = errors.New("a fault in shale")
	ErrName        = errors.New("wrong name")
)

// Recover is deferred to turn a mistake that the runtime caught into ErrInternal,
// so that a model which nobody foresaw does not end the caller's process.
func Recover(err *error) {
	switch caught := recover().(type) {
	case nil:
	case runtime.Error:
		hipgo.Logger().Debug("recovered", "cause", caught, "stack", string(debug.Stack()))
		*err = fmt.Errorf("%w: %w; SHALE_LOG=debug shows where", ErrInternal, caught)
	default:
		panic(caught)
	}
}
