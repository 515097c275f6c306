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

func (Map) isProblem()         {}
func (Reduce) isProblem()      {}
func (Contraction) isProblem() {}
func (Window) isProblem()      {}
func (Gather) isProblem()      {}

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

// Map evaluates expressions for each element. All outputs have one shape.
//
// Arguments: the outputs, then the inputs.
type Map struct {
	Outputs []Output
	Inputs  []Input
}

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

// Indexed is an axis of a Gather's source. Index is an int32 or int64 expression.
type Indexed struct {
	Size, Stride int
	Index        expr.Expr
}

// MaxSpatial is the most axes that a window can slide along.
const MaxSpatial = 3

// A Slide is how a window moves along one axis of an image: output position o
// reads, for each tap t, position o·Stride + t·Dilation − Pad.
type Slide struct {
	Taps             int
	Stride, Dilation int // 0 means 1
	Pad              int // before the image
	// PadAfter matters to [MeanWithPadding] alone: elsewhere the output's size
	// says how far the window goes, and it may go past the image.
	PadAfter int
}

// Contraction computes C = epilogue(A·B) for each batch. C is [batch…, M, N],
// A is [batch…, M, K] and B is [batch…, K, N], with the batch axes of A and B
// broadcast to C's. A and B have the same compute type, in which the sums are
// kept. With K = 0 the sums are 0, and neither is read.
//
// With Patches, A is images, [batch…, spatial…, channels], read as a
// convolution reads them, and C is [batch…, positions…, N]. A row is one output
// position, and k runs over the taps in row-major order and, within a tap, over
// the channels. Whatever lies outside the image is zero. The positions of C and
// of the epilogue's inputs must be evenly spaced in memory, as if they were one axis.
//
// Arguments: C, A, B, then the epilogue's inputs.
type Contraction struct {
	C, A, B tensor.Layout
	// ConjA and ConjB conjugate an operand as it is read.
	ConjA, ConjB bool
	// PackedB says that B's argument comes from tensile.Pack, given a tensor of
	// B's type and shape. B's strides then mean nothing.
	PackedB bool
	// QuantizedB, unless zero, says that B is packed, by tensile.PackQuantized.
	QuantizedB Quantization
	Patches    []Slide
	Epilogue   Epilogue
	// TF32 lets matrix cores keep only 11 significant bits of float32 operands.
	TF32 bool
	// Paired lets a CPU that has hipgo.Adders multiply float32 by a packed B in pairs of steps, as
	// (a₀ + b₁)(a₁ + b₀) − a₀a₁ − b₀b₁. An error is then small beside the lengths of its
	// row of A and column of B, but not always beside its own terms.
	Paired bool
}

// Window slides a window over each channel of X by itself, and stores
// Y = epilogue(result). Both are [batch, spatial…, channels], with any strides.
// The result has X's compute type, and only taps inside the image take part.
//
// Arguments: Y, X, for [WeightedSum] the weights, then the epilogue's inputs.
type Window struct {
	Y, X     tensor.Layout
	Slides   []Slide
	Op       WindowOp
	Weights  tensor.Layout // for WeightedSum: [taps…, channels], of X's compute type
	Epilogue Epilogue
}

// A WindowOp is how a Window combines its taps.
type WindowOp uint8

const (
	// WeightedSum is a depthwise convolution.
	WeightedSum WindowOp = iota
	// Total is the plain sum.
	Total
	// Largest is the maximum, as [Max] gives it.
	Largest
	// Mean divides the sum by the number of taps inside the image.
	Mean
	// MeanWithPadding divides it by the number inside the image or its padding.
	MeanWithPadding
)

// growable keeps callers from comparing a struct, so that it can gain a slice in a later release.
type growable [0]func()
