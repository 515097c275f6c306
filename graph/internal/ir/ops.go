package ir

import (
	"github.com/shale-go/shale/dnn"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/problem"
)

// An Op is what an instruction does. It is a plain struct that holds only
// what the types of the arguments and results do not already say.
type Op interface{ Traits() Traits }

// Traits is what passes need to know of an Op that they otherwise don't.
type Traits struct {
	Name string
	// Operands counts the Op's own arguments, or is Variadic.
	Operands int
	// In and Out say which of an Instr's expressions the Op evaluates.
	In, Out bool
	// View says that the result is the operand's memory, seen another way.
	View bool
	// Effect says that the instruction is needed even if no result is.
	Effect bool
}

// Variadic stands for any number of operands.
const Variadic = -1

// The edges of a program.
type (
	// Input is the input of that position. It gives its value to each axis that is a symbol.
	Input struct {
		Index int
		Name  string
	}
	// Output makes its operand the output of that position.
	Output struct {
		Index int
		Name  string
	}
	// Check fails the run if Cond is 0. Message is a format for Dims.
	Check struct {
		Cond    sym.Dim
		Message string
		Dims    []sym.Dim
	}
	// Read sets Symbols to the elements of its int64 operand. That is how a size
	// comes to depend on data, and it ends a segment: the instructions after it
	// are bound only once it has run.
	Read struct{ Symbols []sym.Dim }
)

// Values made from nothing.
type (
	// Literal is a small constant, as its bytes.
	Literal struct{ Bytes string }
	// Weight is a large constant, which is loaded only when it is needed.
	Weight struct {
		Name string
		Load Loader
		// Work counts the graphs that Load evaluates, if it is computed from other constants.
		Work int
		// Quantized, unless nil, is the same elements in less memory.
		Quantized *Quantized
	}
	// Sizes is a small tensor of integers that follow from shapes.
	Sizes struct{ Elements []sym.Dim }
	// Iota is the int64 vector 0, 1, 2, and so on. Expressions read it from no memory.
	Iota struct{}
)

// Views. Each has its result's shape.
type (
	// Reshape keeps the elements' row-major order. It copies if no strides can.
	Reshape struct{}
	// Broadcast repeats its operand, by NumPy's rules.
	Broadcast struct{}
	// Transpose makes axis Perm[i] of its operand axis i.
	Transpose struct{ Perm []int }
	// Slice takes positions Start, Start+Step, and so on, along an axis.
	Slice struct {
		Axis        int
		Start, Step sym.Dim
	}
)

// Computations.
type (
	// Map stores Out for each element.
	Map struct{}
	// Reinterpret is its operand's bits, as another type of the same size.
	Reinterpret struct{}
	// Concat joins its operands along an axis.
	Concat struct{ Axis int }
	// Gather indexes the first axes of its first operand by the other operands,
	// one for each axis, counting from the end where they are negative. They, and
	// the axes that are left, are broadcast to the result's shape.
	Gather struct{}
	// Reduce combines In, which has Shape, along the axes where the result has
	// length 1. With Mean, it divides by the number of elements combined.
	Reduce struct {
		Combiner problem.Combiner
		Mean     bool
		Shape    []sym.Dim
	}
	// Softmax is the softmax of In along an axis, or its logarithm.
	Softmax struct {
		Axis int
		Log  bool
	}
	// LayerNorm brings In to mean 0 and variance 1 over the axes from Axis on.
	// With RMS it takes the mean to be 0, and only scales.
	LayerNorm struct {
		Axis    int
		Epsilon float64
		RMS     bool
	}
	// MatMul multiplies [batch…, M, K] by [batch…, K, N]. Each is broadcast to
	// the result along every axis but K.
	MatMul struct{}
	// Conv convolves [batch, channels, spatial…] with [filters, channels/Groups, taps…].
	Conv struct {
		Slides []Slide
		Groups int
	}
	// ConvTranspose spreads each pixel of [batch, channels, spatial…] by
	// [channels, filters/Groups, taps…], and cuts the padding off. A negative After adds zeros.
	ConvTranspose Conv
	// Pool combines windows of [batch, channels, spatial…]. With Ceil, a last
	// window may overhang the padding, if it starts before the image ends.
	Pool struct {
		Op     dnn.PoolOp
		Slides []Slide
		Ceil   bool
	}
	// ArgPool gives, for each window of a max pooling, where in its operand the first largest element is.
	ArgPool struct {
		Pool      Pool
		Numbering dnn.PoolNumbering
	}
	// LRN divides by (K + Alpha·the mean square of Size neighbouring channels)^Beta.
	LRN struct {
		Size           int
		Alpha, Beta, K float64
	}
)

// Slide is how a window moves along one axis.
type Slide struct {
	Taps, Stride, Dilation int
	Before, After          sym.Dim // the padding
}

// IsPadded reports whether the window may reach outside the axis.
func (s Slide) IsPadded() bool { return s.Before != sym.Zero || s.After != sym.Zero }

// Reach returns how many positions lie from the first tap to the last.
func (s Slide) Reach() int { return (s.Taps-1)*s.Dilation + 1 }

// Span returns how much of an axis so many positions of the window cover.
func (s Slide) Span(positions sym.Dim) sym.Dim {
	return sym.Add(sym.Mul(sym.Sub(positions, sym.One), sym.Const(s.Stride)), sym.Const(s.Reach()))
}

//revive:disable:exported These methods are one table.

func (Input) Traits() Traits     { return Traits{Name: "input", Effect: true} }
func (Output) Traits() Traits    { return Traits{Name: "output", Operands: 1, Effect: true} }
func (Check) Traits() Traits     { return Traits{Name: "check", Effect: true} }
func (Read) Traits() Traits      { return Traits{Name: "read", Operands: 1, Effect: true} }
func (Literal) Traits() Traits   { return Traits{Name: "literal"} }
func (*Weight) Traits() Traits   { return Traits{Name: "weight"} }
func (Sizes) Traits() Traits     { return Traits{Name: "sizes"} }
func (Iota) Traits() Traits      { return Traits{Name: "iota"} }
func (Reshape) Traits() Traits   { return Traits{Name: "reshape", Operands: 1, View: true} }
func (Broadcast) Traits() Traits { return Traits{Name: "broadcast", Operands: 1, View: true} }
func (Transpose) Traits() Traits { return Traits{Name: "transpose", Operands: 1, View: true} }
func (Slice) Traits() Traits     { return Traits{Name: "slice", Operands: 1, View: true} }
func (Map) Traits() Traits       { return Traits{Name: "map", Out: true} }
func (Concat) Traits() Traits    { return Traits{Name: "concat", Operands: Variadic} }
func (Gather) Traits() Traits    { return Traits{Name: "gather", Operands: Variadic} }
func (Reduce) Traits() Traits    { return Traits{Name: "reduce", In: true, Out: true} }
func (Softmax) Traits() Traits   { return Traits{Name: "softmax", In: true, Out: true} }
func (LayerNorm) Traits() Traits { return Traits{Name: "layernorm", In: true, Out: true} }
func (MatMul) Traits() Traits    { return Traits{Name: "matmul", Operands: 2, Out: true} }
func (Conv) Traits() Traits      { return Traits{Name: "conv", Operands: 2, Out: true} }
func (Pool) Traits() Traits      { return Traits{Name: "pool", Operands: 1, Out: true} }

func (ConvTranspose) Traits() Traits { return Traits{Name: "convtranspose", Operands: 2, Out: true} }
func (ArgPool) Traits() Traits       { return Traits{Name: "argpool", Operands: 1} }
func (LRN) Traits() Traits           { return Traits{Name: "lrn", Operands: 1} }
func (Reinterpret) Traits() Traits   { return Traits{Name: "reinterpret", Operands: 1} }

//revive:enable:exported

// symbolic is an Op that holds Dims. It is constant only if they are.
type symbolic interface{ dims() []sym.Dim }

func (op Sizes) dims() []sym.Dim  { return op.Elements }
func (op Slice) dims() []sym.Dim  { return []sym.Dim{op.Start, op.Step} }
func (op Reduce) dims() []sym.Dim { return op.Shape }
