// Package errs holds the sentinel errors that every part of the compiler
// returns. Package graph exports and documents them.
package errs

import "errors"

// The kinds of failure.
var (
	ErrModel       = errors.New("invalid model")
	ErrUnsupported = errors.New("not supported")
	ErrName        = errors.New("wrong name")
)
