package ir

import (
	"slices"

	"github.com/shale-go/shale/tensile/tensor"
)

// Host is a computation in plain Go, for a rare operator that has no kernel. A
// GPU waits for it, and its arguments and results are copied.
//
// A result whose size depends on data is as large as it could ever be, and
// another result says how much of it counts.
type Host struct {
	// Run fills out from in. All are dense, and in host memory. It tells pace of the steps
	// that it takes, now and then, and that does not return once the run is cancelled.
	Run func(pace func(work int), in, out []tensor.Tensor) error
	// Varies says that it gives other results each time, so it is never folded or shared.
	Varies bool
}

// Traits implements Op.
func (op *Host) Traits() Traits { return Traits{Name: "host", Operands: Variadic, Effect: op.Varies} }

func (*Host) String() string { return "" }

// Host appends a computation in plain Go, whose results have the given types.
func (b *Builder) Host(op *Host, args []*Value, results ...Type) []*Value {
	return b.Add(&Instr{Op: op, Args: slices.Clone(args)}, results...).Results
}
