// Package kernel is the contract between tensile's root and its back ends.
package kernel

import (
	"errors"
	"fmt"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/internal/solution"
	"github.com/shale-go/shale/tensile/tensor"
)

// A Backend generates kernels for one kind of device. It never sees an empty form.
type Backend interface {
	// Solutions lists the ways to compute f, with the model's choice first.
	Solutions(t hipgo.Target, f nest.Form) []solution.Params
	// NearlyTies reports whether the model, which prefers best, could well be wrong about other.
	NearlyTies(t hipgo.Target, f nest.Form, best, other solution.Params) bool
	// Build binds f to one of its Solutions. Code is generated only the first time
	// that it is needed.
	Build(dev *hipgo.Device, f nest.Form, s solution.Params) (Runner, error)
	// RunEach runs r for each list of arguments, in any order or together.
	RunEach(c *Context, r Runner, runs [][]Arg) error
	// Panel returns how b is packed, as nest.Packing takes it.
	Panel(t hipgo.Target, b tensor.Layout) (width, depth int)
}

// A Runner is a bound kernel. It is immutable, and Run allocates nothing. The
// arguments have been checked, and belong to Run until it returns.
type Runner interface {
	Run(c *Context, args []Arg) error
}

// An Arg is the memory of an operand or, if DType is set, its value.
type Arg struct {
	Span  hipgo.Span
	Value scalar.Value
	DType tensor.DType
	// Saturating says that Span is packed for the CPU's saturating product of bytes.
	Saturating bool
}

// ErrIndex says that an index read from data was out of range.
var ErrIndex = errors.New("index out of range")

// IndexError reports that the Gather called name met index on an axis of the given size.
func IndexError(name string, index, size int64) error {
	return fmt.Errorf("%s: %w: %d is not in [0, %d)", name, ErrIndex, index, size)
}
