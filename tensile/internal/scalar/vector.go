package scalar

import (
	"math"

	"github.com/shale-go/shale/tensile/tensor"
)

// Vectorise rewrites e in the operations that vector units have. One with no
// vector form stays as it is, and the expression is then evaluated in Go.
func Vectorise(e Expr) Expr {
	done := map[Expr]Expr{}
	for _, x := range Order(e) {
		if form, operand := compound(x); form != nil {
			done[x] = form(done[operand])
			continue
		}
		n := Root(x)
		args := n.Operands()
		for i := range args {
			args[i] = done[args[i]]
		}
		switch {
		case len(args) == 0:
			done[x] = x
		case n.Op == OpCast:
			done[x] = vectorCast(args[0], n.To)
		case n.Type == tensor.Float32 && float32Forms[n.Op] != nil:
			done[x] = float32Forms[n.Op](args[0])
		default:
			done[x] = vectorOp(n.Op, args)
		}
	}
	return done[e]
}

// VectoriseLow is Vectorise, for an int32 of which only the low 16 bits or fewer are stored.
func VectoriseLow(e Expr) Expr {
	if n := Root(e); n.Op == OpCast && n.To == tensor.Int32 && n.Args[0].Type() == tensor.Float32 {
		if x := Vectorise(n.Args[0]); isCapped(x) {
			return Apply(OpTruncate, x)
		}
	}
	return Vectorise(e)
}

func vectorOp(op Op, args []Expr) Expr {
	switch t := args[0].Type(); {
	case op == OpSelect:
		return vectorSelect(args[0], args[1], args[2])
	case t == tensor.Bool && op == OpMin:
		return Apply(OpAnd, args...)
	case t == tensor.Bool && op == OpMax:
		return Apply(OpOr, args...)
	case t == tensor.Bool && op == OpEqual:
		return Apply(OpNot, Apply(OpXor, args...))
	case !t.IsFloat():
	case op == OpAdd:
		// Differences are not fused: x·s − max(x·s) has to be exactly 0 at the maximum.
		for i := range 2 {
			if product := Root(args[i]); product.Op == OpMul {
				return mulAdd(product.Args[0], product.Args[1], args[1-i])
			}
		}
	case op == OpMin || op == OpMax:
		for i := range 2 {
			if c := Root(args[i]); c.Op == OpConst && !math.IsNaN(As[float64](c.Value.Convert(t, tensor.Float64))) {
				return Apply(map[Op]Op{OpMin: OpAtMost, OpMax: OpAtLeast}[op], args[1-i], args[i])
			}
		}
	}
	return Apply(op, args...)
}

// vectorSelect chooses by comparisons where it can, since their answers then need not become lanes.
func vectorSelect(c, x, y Expr) Expr {
	switch n := Root(c); {
	case n.Op == OpNot:
		return vectorSelect(n.Args[0], y, x)
	case n.Op == OpOr && Root(n.Args[0]).Op.IsComparison():
		return Apply(OpSelect, n.Args[0], x, vectorSelect(n.Args[1], x, y))
	}
	return Apply(OpSelect, c, x, y)
}

func vectorCast(x Expr, to tensor.DType) Expr {
	from, compute := x.Type(), to.Compute()
	switch {
	case to == tensor.Bool:
		return Apply(OpNot, Apply(OpEqual, x, Int(from, 0)))
	case from == tensor.Bool:
		return Apply(OpSelect, x, Int(to, 1), Int(to, 0))
	case to.IsComplex() && !from.IsComplex():
		return Apply(OpComplex, vectorCast(x, paired(to)), Int(paired(to), 0))
	case from == tensor.Int32 && compute == tensor.Float32:
		x = Apply(OpToFloat, x)
	case from == tensor.Float32 && compute == tensor.Int32 && to != compute && isCapped(x):
		x = Apply(OpTruncate, x)
	case from == tensor.Float32 && compute == tensor.Int32:
		whole := Apply(OpSelect, Apply(OpLessEqual, f32(0x1p31), x), i32(math.MaxInt32), Apply(OpTruncate, x))
		x = Apply(OpSelect, Apply(OpEqual, x, x), whole, i32(0))
	case from != compute:
		return Cast(x, to)
	}
	spare := i32(int64(32 - 8*to.Size()))
	switch to {
	case compute:
		return x
	case tensor.Float16:
		return Apply(OpRoundToHalf, x)
	case tensor.BFloat16:
		bits := Apply(OpToBits, x)
		toEven := add(i32(0x7fff), Apply(OpAnd, Apply(OpShiftRight, bits, spare), i32(1)))
		rounded := Apply(OpSelect, Apply(OpEqual, x, x), add(bits, toEven), Apply(OpOr, bits, i32(0x400000)))
		return Apply(OpFromBits, Apply(OpAnd, rounded, i32(-1<<16)))
	case tensor.Uint8, tensor.Uint16:
		return Apply(OpAnd, x, i32(1<<(8*to.Size())-1))
	}
	return Apply(OpShiftRight, Apply(OpShiftLeft, x, spare), spare)
}

// isCapped reports whether the vectorised float32 x is sure not to lie above the range of int32.
// Truncating it then gives the low bits of its cast, even for NaN.
func isCapped(x Expr) bool {
	n := Root(x)
	return n.Op == OpAtMost && Root(n.Args[1]).Op == OpConst && As[float32](Root(n.Args[1]).Value) < 0x1p31
}
