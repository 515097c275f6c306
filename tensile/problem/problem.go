// Package problem describes what tensile can compute. A problem is a plain
// struct that says what is wanted, down to sizes and strides, and nothing of how.
//
// Each problem lists the arguments that its kernel takes. An output may be the
// very memory of an [Input] with the same layout, since an element is read before
// it is written. It must overlap nothing else, nor itself.
package problem

import (
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// A Problem is one of this package's problem structs.
type Problem interface{ isProblem() }

// MaxOperands is the most inputs and outputs that one problem can have.
const MaxOperands = 24

// A Source is where an input's values come from.
type Source uint8

const (
	// Memory is a tensor on the device. Its argument is a span.
	Memory Source = iota
	// Scalar is one value for all elements. Its argument is that value.
	Scalar
	// Position is what the element's offset would be, were it in memory: the sum of
	// each index times its stride, plus the argument. Its type is int32, int64 or float64.
	Position
	// Bound is an int64 Position that no expression reads: where it is negative,
	// nothing is stored, and little is computed. Strides of 1 along the rows and −1
	// along the columns keep to the lower triangle. A Map or a Contraction may have one.
	Bound
)

// An Input is what expr.Arg reads. It is broadcast to the problem's shape.
type Input struct {
	Layout tensor.Layout
	Source Source
	// Cold says that no cache holds the input, small as it is, because it is a piece of a
	// large tensor. It is a hint to fetch ahead, and changes no result.
	Cold bool
}

// An Output receives Value, cast to the layout's type.
type Output struct {
	Layout tensor.Layout
	Value  expr.Expr
	// Cold says that the output will have left the caches before it is read. It is a hint
	// to store past them, and changes no result.
	Cold bool
}

// An Epilogue turns what a problem computed, expr.Result(0), into what it
// stores. Its inputs are broadcast to the output's shape. The zero Epilogue
// stores the result as it is.
type Epilogue struct {
	Value  expr.Expr
	Inputs []Input
}

// growable keeps callers from comparing a struct, so that it can gain a slice in a later release.
type growable [0]func()
