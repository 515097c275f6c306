package cpu

import (
	"math"
	"slices"

	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/tensor"
)

// An emitter generates the code of expressions, all of whose lanes have one width.
type emitter struct {
	vec.Builder
	lane  tensor.DType // a type of that width
	lanes int
}

// newEmitter returns an emitter for vectorised expressions over operands of the
// given types, or false if they mix widths.
func newEmitter(b vec.Builder, isa *vec.ISA, operands []operand, outputs int, exprs ...scalar.Expr) (emitter, bool) {
	var narrow, wide, other, hasComplex, realRows bool
	note := func(t tensor.DType) {
		narrow = narrow || t == tensor.Float32 || t == tensor.Int32 || t == tensor.Complex64
		wide = wide || t == tensor.Float64 || t == tensor.Complex128
		other = other || t == tensor.Int64 || t == tensor.Uint64
		hasComplex = hasComplex || t.IsComplex()
	}
	noteOperand := func(op operand) {
		note(rawType(op.dtype).Compute())
		realRows = realRows || !op.perRow && !op.dtype.IsComplex()
	}
	for _, op := range operands[:outputs] {
		noteOperand(op)
	}
	for _, e := range scalar.Order(exprs...) {
		note(e.Type())
		if n := scalar.Root(e); n.Op == scalar.OpArg {
			noteOperand(operands[outputs+n.Index])
		}
	}
	if hasComplex {
		b = vec.WithComplex(b, isa, realRows)
	}
	lane := tensor.Float32
	if wide {
		lane = tensor.Float64
	}
	return emitter{b, lane, isa.Bytes / lane.Size()}, !other && (!narrow || !wide)
}

// advance moves a column on. It counts elements in the 32-bit words of their lanes, so that an
// address can scale it even for complex128.
func (e emitter) advance(column vec.Word, vectors int) {
	e.AddConst(column, vectors*e.lanes*e.lane.Size()/4)
}

// element returns the address of the given vector after a column of a row of type t.
func (e emitter) element(row, column vec.Word, t tensor.DType, vector int) vec.Address {
	return vec.Address{Base: row, Index: column, Scale: t.Size() * 4 / e.lane.Size(), Offset: vector * e.lanes * t.Size()}
}

// rawType returns the type as which the vector unit moves elements of type t.
func rawType(t tensor.DType) tensor.DType {
	switch t {
	case tensor.Bool:
		return tensor.Uint8
	case tensor.BFloat16:
		return tensor.Uint16
	}
	return t
}

func (e emitter) int32(n uint64) vec.Vec { return e.Const(tensor.Int32, scalar.Value{n}) }

// widen turns what was read as rawType(t) into t's compute type.
func (e emitter) widen(t tensor.DType, raw vec.Vec) vec.Vec {
	switch t {
	case tensor.Bool:
		return e.Apply(scalar.OpLess, tensor.Int32, e.int32(0), raw)
	case tensor.BFloat16:
		return e.Apply(scalar.OpShiftLeft, tensor.Int32, raw, e.int32(16))
	}
	return raw
}

func (e emitter) load(t tensor.DType, from vec.Address, part vec.Part) vec.Vec {
	return e.widen(t, e.Load(rawType(t), from, part))
}

func (e emitter) splat(t tensor.DType, from vec.Address) vec.Vec {
	return e.widen(t, e.Splat(rawType(t), from))
}

// addWidened adds x·y to sum, where each lane was loaded from one element of type a or b.
// An unsigned byte in a lane is also a group whose other members are 0, and a dot is faster.
func (e emitter) addWidened(isa *vec.ISA, a, b tensor.DType, sum, x, y vec.Vec) {
	if dot := isa.Dots[b]; a == tensor.Uint8 && b == tensor.Int8 && (dot.A == tensor.Uint8 || dot.A == tensor.Int16) {
		e.AddDot(dot, sum, x, y)
	} else {
		e.AddProduct(a.Compute(), sum, x, y)
	}
}

// storable vectorises value, for store to write as a t.
func storable(value scalar.Expr, t tensor.DType) scalar.Expr {
	if t == tensor.BFloat16 { // the other stores round by themselves
		value = scalar.Cast(value, t)
	}
	if t.IsInteger() && t.Size() < 4 {
		return scalar.VectoriseLow(value)
	}
	return scalar.Vectorise(value)
}

func (e emitter) store(t tensor.DType, to vec.Address, x vec.Vec, part vec.Part) {
	e.Store(rawType(t), to, e.raw(t, x), part)
}

// put is store, for an output that may stream.
func (e emitter) put(op operand, to vec.Address, x vec.Vec, part vec.Part) {
	if op.streams && part == vec.All {
		e.Stream(rawType(op.dtype), to, e.raw(op.dtype, x))
	} else {
		e.store(op.dtype, to, x, part)
	}
}

// raw turns what storable gave into lanes to write as rawType(t).
func (e emitter) raw(t tensor.DType, x vec.Vec) vec.Vec {
	switch t {
	case tensor.Bool:
		x = e.Apply(scalar.OpAnd, tensor.Int32, x, e.int32(1))
	case tensor.BFloat16:
		x = e.Apply(scalar.OpShiftRight, tensor.Int32, x, e.int32(16))
	}
	return x
}

func (e emitter) constant(n scalar.Node) vec.Vec {
	if n.Type == tensor.Bool && scalar.As[bool](n.Value) {
		return e.int32(math.MaxUint32)
	}
	return e.Const(n.Type, n.Value)
}

// A batch evaluates expressions for several vectors at once. Their
// instructions alternate, which hides the latency of each.
type batch struct {
	emitter
	width  int
	values map[scalar.Expr][]vec.Vec
	// given returns the value of an input, of a result, or of anything else that
	// need not be computed, for vector i; otherwise 0.
	given func(x scalar.Expr, i int) vec.Vec
}

func (e emitter) newBatch(width int, given func(x scalar.Expr, i int) vec.Vec) *batch {
	return &batch{e, width, map[scalar.Expr][]vec.Vec{}, given}
}

func (b *batch) eval(x scalar.Expr) []vec.Vec {
	if out, ok := b.values[x]; ok {
		return out
	}
	out, n := make([]vec.Vec, b.width), scalar.Root(x)
	b.values[x] = out
	var compute func(i int) vec.Vec
	for i := range out {
		if n.Op == scalar.OpConst {
			out[i] = b.constant(n)
		} else if out[i] = b.given(x, i); out[i] == 0 {
			if compute == nil {
				compute = b.prepare(n)
			}
			out[i] = compute(i)
		}
	}
	return out
}

// prepare evaluates n's operands, and returns what then computes one of its vectors. A comparison is
// made just before the choice that it decides, so that an instruction set can join the two.
func (b *batch) prepare(n scalar.Node) func(i int) vec.Vec {
	if c := n.Args[0]; n.Op == scalar.OpSelect && scalar.Root(c).Op.IsComparison() && b.values[c] == nil && b.given(c, 0) == 0 {
		choices := b.operands(n.Args[1:])
		compare := b.prepare(scalar.Root(c))
		return func(i int) vec.Vec { return b.Apply(n.Op, n.Type, compare(i), choices[0][i], choices[1][i]) }
	}
	operands := b.operands(n.Operands())
	return func(i int) vec.Vec {
		var args []vec.Vec
		for _, arg := range operands {
			args = append(args, arg[i])
		}
		return b.Apply(n.Op, n.Args[len(args)-1].Type(), args...)
	}
}

// operands loads a constant once for all the vectors: a polynomial would otherwise wait for loads.
func (b *batch) operands(exprs []scalar.Expr) (operands [][]vec.Vec) {
	for _, arg := range exprs {
		operands = append(operands, b.eval(arg))
	}
	for i, arg := range operands {
		if arg[0] < 0 && b.width > 2 {
			operands[i] = slices.Repeat([]vec.Vec{b.Copy(arg[0])}, b.width)
		}
	}
	return operands
}

// crowding returns how many operations a batch spends on each vector of exprs, and the most registers
// that it holds for one. What is fixed is the same for all vectors.
func crowding(exprs []scalar.Expr, fixed func(scalar.Expr) bool) (operations, registers int) {
	var order []scalar.Expr
	uses := map[scalar.Expr]int{}
	var visit func(x scalar.Expr)
	visit = func(x scalar.Expr) {
		n := scalar.Root(x)
		if uses[x]++; uses[x] > 1 || n.Op == scalar.OpConst || fixed(x) {
			return
		}
		for _, arg := range n.Operands() {
			visit(arg)
		}
		order = append(order, x)
	}
	for _, x := range exprs {
		visit(x)
	}
	held := map[scalar.Expr]bool{}
	for _, x := range order {
		n := scalar.Root(x)
		for _, arg := range n.Operands() {
			if uses[arg]--; uses[arg] == 0 {
				delete(held, arg)
			}
		}
		held[x] = true
		registers = max(registers, len(held))
	}
	return len(order), registers
}
