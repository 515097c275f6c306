// Package dnn holds the primitives of neural networks, for the CPU and for GPUs.
//
// Each primitive has a description, which gives layouts and parameters; a plan,
// which is made from one for a device; and arguments, which give the memory for
// one run. A plan is immutable, and any number of goroutines may run it, each on
// its own [tensile.Handle]. A nil device or handle means the CPU. Planning a new
// size generates no code, and running allocates nothing.
//
// Images have the shape [batch, channels, spatial…] however they lie in memory:
// strides alone say that a tensor is [ChannelsLast].
//
// An epilogue is an expression that is applied to each result before it is
// stored. It reads the result as expr.Result(0) and its own inputs, which are
// broadcast to the output's shape, as expr.Arg(i). A prologue has the same form,
// and is applied to each element of X as it is read.
//
// An error names the argument at fault, and wraps one of this package's errors, or
// one of hipgo's if the device failed.
package dnn

import (
	"errors"

	"github.com/shale-go/shale/dnn/internal/conv"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// Errors that [errors.Is] tells apart. An error of one name is one value in all of shale's packages.
var (
	// ErrShape says that shapes do not fit together.
	ErrShape = tensor.ErrShape
	// ErrDType says that an element type is not the one that is needed.
	ErrDType = tensor.ErrDType
	// ErrIndex says that a sequence's length or label is out of range.
	ErrIndex = tensile.ErrIndex
	// ErrInvalid says that a stride, an axis or the like is out of range, or that
	// a run's arguments are not the ones planned for.
	ErrInvalid = hipgo.ErrInvalid
	// ErrOverlap says that an output shares memory with an input.
	ErrOverlap = tensor.ErrOverlap
	// ErrNoSolver says that the solver that a description names is unknown, does not
	// apply or is ruled out, or that all of them are ruled out.
	ErrNoSolver = conv.ErrNoSolver
	// ErrNotFusable says that the primitives of a [FusionDesc] must be called one by one.
	ErrNotFusable = errors.New("cannot be fused")
	// ErrNotFinite says that a call wrote a NaN or an infinity. See [SetCheckNumerics].
	ErrNotFinite = errors.New("not finite")
)

// growable keeps callers from comparing a struct, so that it can gain a slice in a later release.
type growable [0]func()
