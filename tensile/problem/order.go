package problem

import "github.com/shale-go/shale/tensile/tensor"

func (Scan) isProblem()    {}
func (Sort) isProblem()    {}
func (Scatter) isProblem() {}

// Scan stores in each element of Y the combination of X's elements along the
// last axis, up to and including that position. X is broadcast to Y's shape, and
// has its compute type. Negative strides scan backwards.
//
// Arguments: Y, X.
type Scan struct {
	_    growable
	Y, X tensor.Layout
	Op   Combiner
}

// Sort orders the real numbers along X's last axis, and stores where in the row
// the first few lie. Positions is int64, and has X's shape but for the last axis,
// which may be shorter. Equal elements keep their order, and NaN is the largest.
//
// Arguments: Positions, X.
type Sort struct {
	_            growable
	Positions, X tensor.Layout
	Descending   bool
}

// Scatter writes row i of the matrix Updates to row Indices[i] of the matrix Out,
// and leaves Out's other rows as they are. Indices is an int64 vector.
//
// With Combine, each update is combined by Op with what is there, in the order
// of i. Without it, where indices repeat, each element comes from any one of them.
//
// An index outside Out is never followed. It is an error that quotes Name.
//
// Arguments: Out, Updates, Indices.
type Scatter struct {
	_                     growable
	Name                  string
	Out, Updates, Indices tensor.Layout
	Combine               bool
	Op                    Combiner
}
