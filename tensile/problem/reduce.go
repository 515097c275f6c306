package problem

import (
	"github.com/shale-go/shale/tensile/expr"
)

// Reduce makes passes along the rows of Shape, a row being its last Axes axes.
// Pass i may use expr.Result(j) for j < i, and the outputs may use every result.
//
// An output has Shape's rank. It has Shape itself, or size 1 along the row, and
// then it can read only results and inputs that are constant along the row. If no
// output of the whole shape uses a result, they can share the passes' reading of the inputs.
//
// Arguments: the outputs, the totals, then the inputs.
type Reduce struct {
	Shape   []int
	Axes    int
	Passes  []Pass
	Outputs []Output
	// Totals are sums across the rows, which can be taken in the same reading. Each is broadcast
	// to Shape, and receives the sum of its Value wherever it is repeated. They use no results,
	// and overlap no input.
	Totals []Output
	Inputs []Input
}

func (Reduce) isProblem() {}

// A Pass combines Value over a row.
type Pass struct {
	Op    Combiner
	Value expr.Expr
}

// A Combiner reduces many values to one, in an order that is fixed for a
// problem and a device. Over no values it gives its identity, which for Min and
// Max is the type's far end (an infinity for floats).
type Combiner uint8

// The combiners. Min and Max give NaN if any value is NaN.
const (
	Sum Combiner = iota
	Product
	Min
	Max
)
