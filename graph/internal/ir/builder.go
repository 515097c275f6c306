package ir

import (
	"fmt"
	"slices"

	"github.com/shale-go/shale/graph/internal/errs"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// Builder appends instructions to a graph.
//
// Its methods return no errors, so that importers read like the formulas that
// they implement. A failure unwinds to [Catch] instead.
type Builder struct {
	Graph *Graph
	// Nodes is what new instructions are attributed to.
	Nodes []Node

	checked map[sym.Dim]bool
	read    map[*Value][]sym.Dim
	symbols map[sym.Dim]bool // that this graph gives values to
	made    *int             // counts the symbols of a graph and all its bodies
}

// NewBuilder returns a builder that appends to g.
func NewBuilder(g *Graph) *Builder {
	return &Builder{Graph: g, checked: map[sym.Dim]bool{}, read: map[*Value][]sym.Dim{}, symbols: map[sym.Dim]bool{}, made: new(int)}
}

func (b *Builder) newSymbol(stem string, kind func(name string) sym.Dim) sym.Dim {
	*b.made++
	symbol := kind(fmt.Sprint(stem, *b.made))
	b.symbols[symbol] = true
	return symbol
}

func (b *Builder) defines(symbol sym.Dim) bool { return b.symbols[symbol] }

type failure struct{ err error }

// Catch runs build, and returns the error with which a Builder failed in it.
func Catch(build func()) (err error) {
	defer func() {
		switch caught := recover().(type) {
		case nil:
		case failure:
			err = caught.err
		default:
			panic(caught)
		}
	}()
	build()
	return nil
}

// Rethrow fails with an error that Catch returned, unless it is nil.
func Rethrow(err error) {
	if err != nil {
		panic(failure{err})
	}
}

// Must fails with err, and the current node's name, unless err is nil.
func (b *Builder) Must(err error) {
	if err != nil {
		panic(failure{(&Instr{Nodes: b.Nodes}).Blame(err)})
	}
}

// Fail fails with an error of the given kind.
func (b *Builder) Fail(kind error, format string, args ...any) {
	b.Must(fmt.Errorf("%w: %s", kind, fmt.Sprintf(format, args...)))
}

// Require makes sure that cond is not 0: now if that can be told, and otherwise
// whenever the program is bound. The message has a %v for each of dims.
func (b *Builder) Require(cond sym.Dim, message string, dims ...sym.Dim) {
	check := Check{cond, message, dims}
	switch {
	case cond == sym.Zero:
		b.Must(check.Failure(func(d sym.Dim) any { return d }))
	case !cond.IsConst() && !b.checked[cond]:
		b.checked[cond] = true
		b.Add(&Instr{Op: check})
	}
}

// Failure returns the error of a check that failed, with each Dim as show gives it.
func (c Check) Failure(show func(sym.Dim) any) error {
	args := make([]any, len(c.Dims))
	for i, d := range c.Dims {
		args[i] = show(d)
	}
	return fmt.Errorf("%w: %s", tensor.ErrShape, fmt.Sprintf(c.Message, args...))
}

// SameType fails unless the values have one element type.
func (b *Builder) SameType(values ...*Value) {
	for _, v := range values {
		if v.DType != values[0].DType {
			b.Fail(tensor.ErrDType, "its inputs must have one type, and are %v and %v", values[0].DType, v.DType)
		}
	}
}

// Add appends an instruction, and gives it results of the given types.
func (b *Builder) Add(in *Instr, types ...Type) *Instr {
	for _, e := range []expr.Expr{in.In, in.Out} {
		if e != (expr.Expr{}) && e.Err() != nil {
			b.Fail(tensor.ErrDType, "%v", e.Err())
		}
	}
	if in.Nodes == nil {
		in.Nodes = b.Nodes
	}
	constant := !in.Op.Traits().Effect
	for _, arg := range in.Args {
		arg.Uses++
		constant = constant && arg.Constant
	}
	if op, ok := in.Op.(symbolic); ok {
		constant = constant && isStatic(op.dims())
	}
	for _, t := range types {
		b.CheckType(t)
		in.Results = append(in.Results, &Value{Type: t, ID: b.Graph.Values, Def: in, Constant: constant && isStatic(t.Shape)})
		b.Graph.Values++
	}
	b.afford(in)
	b.Graph.Instrs, in.Bounds = append(b.Graph.Instrs, in), b.Graph.Bounds
	return in
}

// Emit appends an instruction of one result. If the Op has expressions, they
// pass its first input in and its result out unchanged.
func (b *Builder) Emit(op Op, t Type, args ...*Value) *Value {
	in := &Instr{Op: op, Args: slices.Clone(args)}
	if op.Traits().In {
		in.In = expr.Arg(0, in.Inputs()[0].DType)
	}
	if op.Traits().Out {
		in.Out = expr.Result(0, t.DType)
	}
	return b.Add(in, t).Result()
}

func isStatic(dims []sym.Dim) bool {
	return !slices.ContainsFunc(dims, func(d sym.Dim) bool { return !d.IsConst() })
}

// CheckType refuses a type that no tensor can have, whatever its symbols are.
func (b *Builder) CheckType(t Type) {
	if t.Rank() > tensor.MaxRank {
		b.Fail(errs.ErrUnsupported, "a tensor of %d axes; the limit is %d", t.Rank(), tensor.MaxRank)
	}
	var known [tensor.MaxRank]int
	for axis, d := range t.Shape {
		if n, ok := d.Int(); ok {
			known[axis] = int(n)
		}
	}
	b.Must(tensor.Dense(t.DType, known[:t.Rank()]...).Err())
}

// Input adds an input. An axis of negative size gets a symbol of its own, since
// the names that a model gives its axes are not to be trusted.
func (b *Builder) Input(index int, name string, dtype tensor.DType, sizes []int) *Value {
	shape := sym.Consts(sizes...)
	for axis, size := range sizes {
		if size < 0 {
			shape[axis] = sym.Size(fmt.Sprintf("%s[%d]", name, axis))
		}
	}
	return b.Emit(Input{index, name}, Type{dtype, shape})
}

// Output makes v an output.
func (b *Builder) Output(index int, name string, v *Value) {
	b.Add(&Instr{Op: Output{index, name}, Args: []*Value{v}})
}

// maxRead bounds the integers that can act as sizes.
const maxRead = 1 << 16

// Ints returns the elements of an integer tensor, for use as sizes. If they
// depend on data, it cuts the program here to read them.
func (b *Builder) Ints(v *Value) []sym.Dim {
	if !v.DType.IsInteger() && v.DType != tensor.Bool {
		b.Fail(tensor.ErrDType, "sizes and axes must be integers, not %v", v.DType)
	}
	if v.Ints != nil {
		return slices.Clone(v.Ints)
	}
	if _, ok := b.read[v]; !ok {
		count, ok := v.Len().Int()
		if !ok || count > maxRead {
			b.Fail(errs.ErrUnsupported, "a list of %v sizes or axes; its length must be fixed, and at most %d", v.Len(), maxRead)
		}
		symbols := make([]sym.Dim, count)
		for i := range symbols {
			symbols[i] = b.newSymbol("read", sym.Integer)
		}
		b.read[v] = symbols
		b.Add(&Instr{Op: Read{symbols}, Args: []*Value{b.Cast(v, tensor.Int64)}})
	}
	return slices.Clone(b.read[v])
}
