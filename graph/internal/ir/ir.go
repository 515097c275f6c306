// Package ir is the compiler's intermediate form: a list of instructions from
// a small set, on values whose shapes are symbolic.
//
// A [Builder] makes instructions, and works out their types. [Graph.Rewrite]
// is how passes change them, and [Graph.Verify] says what is legal.
package ir

import (
	"fmt"
	"slices"

	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// Graph is a program. Each instruction comes after those whose results it reads.
type Graph struct {
	Instrs []*Instr
	// Values counts the values made, and so bounds their IDs.
	Values int
	Bounds *Bounds
	// Containers describes, by name, the inputs and outputs that are not tensors.
	Containers struct{ Inputs, Outputs map[string]Container }
}

// Type is what is known of a value before it is computed.
type Type struct {
	DType tensor.DType
	Shape []sym.Dim
}

// Rank returns the number of axes.
func (t Type) Rank() int { return len(t.Shape) }

// Dim returns the length of an axis. Negative axes count from the last, and
// one that t lacks has length 1, as in broadcasting.
func (t Type) Dim(axis int) sym.Dim {
	if axis < 0 {
		axis += t.Rank()
	}
	if axis < 0 || axis >= t.Rank() {
		return sym.One
	}
	return t.Shape[axis]
}

// Len returns the number of elements.
func (t Type) Len() sym.Dim { return sym.Product(t.Shape...) }

// Equal reports whether t and u are sure to be the same.
func (t Type) Equal(u Type) bool { return t.DType == u.DType && slices.Equal(t.Shape, u.Shape) }

// Value is the result of one instruction.
type Value struct {
	Type
	ID  int
	Def *Instr
	// Uses counts the arguments that are this value.
	Uses int
	// Constant says that the elements depend on nothing that a run is given.
	Constant bool
	// Ints holds the elements of a small integer or bool tensor, in row-major
	// order, if they follow from constants and shapes alone. Otherwise it is nil.
	Ints []sym.Dim
	// Order lists the axes from the outermost in memory to the innermost, as the
	// value's readers would like them. If it is nil, the binding chooses.
	Order []int
	// Part, unless nil, says where in a Concat's result the value should be computed.
	Part *Part
}

// Part is a place in the result of a Concat.
type Part struct {
	Of    *Value
	Start sym.Dim // along its axis
}

// maxViews bounds how far Source looks, which keeps its callers linear.
const maxViews = 16

// Source returns the value that v is a view of, through any others, or else v.
func (v *Value) Source() *Value {
	for i := 0; i < maxViews && v.Def.Op.Traits().View; i++ {
		v = v.Def.Args[0]
	}
	return v
}

// Instr is an instruction.
//
// Args begins with the Op's own operands. The rest are the inputs of its
// expressions: expr.Arg(i) reads Inputs()[i], broadcast by NumPy's rules. So
// fusing a pointwise neighbour into any instruction is the same few lines.
type Instr struct {
	Op      Op
	Args    []*Value
	Results []*Value
	// In gives the elements that the Op works on, if its Traits have In.
	In expr.Expr
	// Out turns what the Op computed, expr.Result(0), into what is stored, if
	// its Traits have Out.
	Out expr.Expr
	// Nodes has, for each instruction fused into this one, the node that it came from.
	Nodes []Node
	// Bounds are those of the graph that it was added to.
	Bounds *Bounds
}

// Result returns the first result.
func (in *Instr) Result() *Value { return in.Results[0] }

// Operands returns the Op's own arguments.
func (in *Instr) Operands() []*Value { return in.Args[:len(in.Args)-len(in.Inputs())] }

// Inputs returns the arguments that the expressions read.
func (in *Instr) Inputs() []*Value {
	if t := in.Op.Traits(); t.In || t.Out {
		return in.Args[t.Operands:]
	}
	return nil
}

// Domain returns the type that the instruction's inputs are broadcast to.
func (in *Instr) Domain() Type {
	t := in.Result().Type
	switch op := in.Op.(type) {
	case Reduce:
		t.Shape = op.Shape
	case Attention:
		t.Shape = With(t.Shape, t.Rank()-1, in.Args[2].Dim(-2))
	}
	return t
}

// EndsSegment reports whether what follows can be bound only once the instruction has run.
func (in *Instr) EndsSegment() bool {
	_, reads := in.Op.(Read)
	return reads || in.Bodies() != nil
}

// Blame adds to err the node that the instruction came from.
func (in *Instr) Blame(err error) error {
	if err == nil || len(in.Nodes) == 0 {
		return err
	}
	return fmt.Errorf("%v: %w", in.Nodes[0], err)
}

// Node identifies a node of the model.
type Node struct{ Name, OpType string }

func (n Node) String() string { return fmt.Sprintf("node %q (%s)", n.Name, n.OpType) }

// DefinedBy returns v's instruction's Op, if that is an O.
func DefinedBy[O Op](v *Value) (O, bool) {
	op, ok := v.Def.Op.(O)
	return op, ok
}

// Axes returns the axes from first up to, but without, end.
func Axes(first, end int) []int {
	axes := make([]int, 0, max(end-first, 0))
	for axis := first; axis < end; axis++ {
		axes = append(axes, axis)
	}
	return axes
}

// Pick returns the elements of list at the given positions.
func Pick[T any](list []T, positions []int) []T {
	picked := make([]T, len(positions))
	for i, p := range positions {
		picked[i] = list[p]
	}
	return picked
}

// Ones returns a shape of n axes of length 1.
func Ones(n int) []sym.Dim { return slices.Repeat([]sym.Dim{sym.One}, n) }

// With returns a copy of shape in which one axis has another length.
func With(shape []sym.Dim, axis int, length sym.Dim) []sym.Dim {
	shape = slices.Clone(shape)
	shape[axis] = length
	return shape
}

// ChannelsLast returns the Order in which convolutions read and write
// [batch, channels, spatial…].
func ChannelsLast(rank int) []int { return slices.Concat([]int{0}, Axes(2, rank), []int{1}) }
