package problem

import (
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// Gather copies through computed indices. For each element of Out it evaluates
// every axis's Index, and reads Source at that element's own offset plus each
// index times its axis's stride. So Source holds the axes that are not indexed:
// it has Out's type and is broadcast to Out's shape.
//
// An index outside [0, Size) is never followed. It is an error that quotes Name.
//
// Arguments: the output, the source, then the inputs.
type Gather struct {
	Name        string
	Out, Source tensor.Layout
	Axes        []Indexed
	Inputs      []Input
}

func (Gather) isProblem() {}

// Indexed is an axis of a Gather's source. Index is an int32 or int64 expression.
type Indexed struct {
	Size, Stride int
	Index        expr.Expr
}
