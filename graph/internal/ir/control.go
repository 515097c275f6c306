package ir

import (
	"fmt"
	"slices"

	"github.com/shale-go/shale/graph/internal/errs"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// Control flow. A body is a graph of its own, whose inputs are operands of the
// instruction, and whose sizes may use the symbols around it. Like a Read, each
// ends a segment: a symbol in a result's shape gets its value from that result.
type (
	// If runs Then, on its first operands, unless Cond is 0; otherwise it runs
	// Else, on its last. Its results are that body's outputs.
	If struct {
		Cond       sym.Dim
		Then, Else *Graph
	}
	// Loop runs Body at most Trips times. The first Carried outputs of one trip are
	// the first inputs of the next, and those of the last are results. The other
	// results stack the remaining outputs of all trips along a new first axis.
	Loop struct {
		Trips   sym.Dim
		Body    *Graph
		Carried int
		// Conditional says that Body has one more output: whether to go on.
		Conditional bool
		// Stacked lists the new symbols of the stacked results, which are 0 if there is no trip.
		Stacked []sym.Dim
	}
)

//revive:disable:exported These methods belong to the table in ops.go.

func (If) Traits() Traits   { return Traits{Name: "if", Operands: Variadic, Effect: true} }
func (Loop) Traits() Traits { return Traits{Name: "loop", Operands: Variadic, Effect: true} }

//revive:enable:exported

func (op If) String() string { return fmt.Sprintf("{%v}", op.Cond) }

func (op Loop) String() string {
	return fmt.Sprintf("{%v %d %t}", op.Trips, op.Carried, op.Conditional)
}

// Bodies returns the graphs that the instruction runs.
func (in *Instr) Bodies() []*Graph {
	switch op := in.Op.(type) {
	case If:
		return []*Graph{op.Then, op.Else}
	case Loop:
		return []*Graph{op.Body}
	}
	return nil
}

// Each calls visit with g, and then with every body within it.
func (g *Graph) Each(visit func(*Graph)) {
	visit(g)
	for _, in := range g.Instrs {
		for _, body := range in.Bodies() {
			body.Each(visit)
		}
	}
}

// A Body builds the graph of a branch or a loop.
type Body struct {
	*Builder
	args     []*Value // of the graph around it, one for each input
	captured map[*Value]*Value
}

// NewBody starts a body. It leaves no trace unless it is given to [Builder.If].
func (b *Builder) NewBody() *Body {
	inner := NewBuilder(&Graph{Bounds: b.Graph.Bounds})
	inner.Nodes, inner.made = b.Nodes, b.made
	return &Body{Builder: inner, captured: map[*Value]*Value{}}
}

// Capture returns the body's own value for one of the graph around it. Sizes and
// constants are made again inside, so that they fold and pack there too.
func (b *Body) Capture(outer *Value) *Value {
	v, ok := b.captured[outer]
	switch {
	case ok:
	case outer.Ints != nil:
		v = b.sizes(outer.Type, outer.Ints)
	case outer.Constant:
		v = b.copyConstant(outer, b.captured)
	default:
		v = b.parameter(outer, outer.Type)
	}
	b.captured[outer] = v
	return v
}

func (b *Body) parameter(arg *Value, t Type) *Value {
	b.args = append(b.args, arg)
	return b.Emit(Input{Index: len(b.args) - 1}, t)
}

func (b *Body) finish(outputs []*Value) *Graph {
	for i, v := range outputs {
		b.Output(i, "", v)
	}
	b.Graph.Sweep()
	return b.Graph
}

// If returns the values of one of two bodies. They must agree in element type and rank.
func (b *Builder) If(cond sym.Dim, then, otherwise *Body, thenValues, otherValues []*Value) []*Value {
	types := make([]Type, len(thenValues))
	for i, v := range thenValues {
		if v.DType != otherValues[i].DType {
			b.Fail(tensor.ErrDType, "its branches give %v and %v, which must have one type", v.Type, otherValues[i].Type)
		}
		types[i] = Type{v.DType, slices.Clone(v.Shape)}
		for axis, d := range v.Shape {
			if d != otherValues[i].Shape[axis] {
				types[i].Shape[axis] = b.newSymbol("size", sym.Size)
			}
		}
	}
	op := If{cond, then.finish(thenValues), otherwise.finish(otherValues)}
	return b.Add(&Instr{Op: op, Args: slices.Concat(then.args, otherwise.args)}, types...).Results
}

// A Trip is what one trip of a loop gives.
type Trip struct {
	Carried, Stacked []*Value
	// Again is a bool of one element that says whether to go on. Nil means yes.
	Again *Value
	// Revised asks for the body to be built once more, as its maker has learned something.
	Revised bool
}

// Loop adds a loop, whose body trip builds from the trip's number and the values
// carried into it. It returns the carried values, and then the stacked ones.
//
// A carried value is first presumed to keep its shape. Each axis that turns out
// to change gets a symbol, and the body is built again.
func (b *Builder) Loop(trips sym.Dim, initial []*Value, trip func(body *Body, number *Value, carried []*Value) Trip) []*Value {
	initial = slices.Concat([]*Value{b.Size(tensor.Int64, sym.Zero)}, initial)
	varies := make([][tensor.MaxRank]bool, len(initial))
	for {
		body := b.NewBody()
		carried := make([]*Value, len(initial))
		for i, v := range initial {
			carried[i] = body.parameter(v, body.loosen(v.Type, func(axis int) bool { return varies[i][axis] }))
		}
		t := trip(body, carried[0], slices.Clone(carried[1:]))
		next := body.Binary(expr.Add, carried[0], body.Size(tensor.Int64, sym.One))
		t.Carried = slices.Concat([]*Value{next}, t.Carried)
		for i, v := range t.Carried {
			b.checkCarried(carried[i], v)
			for axis, d := range v.Shape {
				if d != carried[i].Shape[axis] && !varies[i][axis] {
					varies[i][axis], t.Revised = true, true
				}
			}
		}
		if !t.Revised {
			return b.addLoop(sym.Max(trips, sym.Zero), body, t, varies)[1:]
		}
	}
}

func (b *Builder) checkCarried(before, after *Value) {
	if before.DType != after.DType {
		b.Fail(tensor.ErrDType, "its body turns a carried %v into %v; the type must stay", before.Type, after.Type)
	}
	if before.Rank() != after.Rank() {
		b.Fail(errs.ErrUnsupported, "its body turns a carried %v into %v; start it with as many axes", before.Type, after.Type)
	}
}

func (b *Builder) addLoop(trips sym.Dim, body *Body, t Trip, varies [][tensor.MaxRank]bool) []*Value {
	op := Loop{Trips: trips, Carried: len(t.Carried)}
	outputs := slices.Concat(t.Carried, t.Stacked)
	if t.Again != nil && !slices.Equal(t.Again.Ints, []sym.Dim{sym.One}) {
		op.Conditional, outputs = true, append(outputs, t.Again)
	}
	var types []Type
	for i := range t.Carried {
		types = append(types, b.loosen(body.args[i].Type, func(axis int) bool { return varies[i][axis] }))
	}
	for _, v := range t.Stacked {
		stack := Type{v.DType, slices.Concat([]sym.Dim{trips}, v.Shape)}
		unknown := func(axis int) bool {
			return axis == 0 && (op.Conditional || !trips.Within(0, sym.MaxSize)) || stack.Shape[axis].Mentions(body.defines)
		}
		types = append(types, b.loosen(stack, unknown))
		for axis, d := range types[len(types)-1].Shape {
			if d != stack.Shape[axis] {
				op.Stacked = append(op.Stacked, d)
			}
		}
	}
	op.Body = body.finish(outputs)
	return b.Add(&Instr{Op: op, Args: body.args}, types...).Results
}

// loosen returns t with a new symbol for each axis that is unknown.
func (b *Builder) loosen(t Type, unknown func(axis int) bool) Type {
	t.Shape = slices.Clone(t.Shape)
	for axis := range t.Shape {
		if unknown(axis) {
			t.Shape[axis] = b.newSymbol("size", sym.Size)
		}
	}
	return t
}
