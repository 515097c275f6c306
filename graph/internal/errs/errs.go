// Package errs holds the sentinel errors that every part of the compiler
// returns. Package graph exports and documents them.
package errs

import (
	"errors"

	"github.com/shale-go/shale/hipgo"
)

// The kinds of failure.
var (
	ErrModel       = errors.New("invalid model")
	ErrUnsupported = hipgo.ErrUnsupported
	ErrName        = errors.New("wrong name")
)
