package scalar

import (
	"unsafe"

	"github.com/shale-go/shale/tensile/tensor"
)

// Columns point at the operands of a Loop: dense arrays of a compute type.
type Columns [3]unsafe.Pointer

// A Loop evaluates one operation in Go, for n elements in order. Working a column at a
// time spreads the cost of interpreting an expression.
type Loop func(out unsafe.Pointer, in Columns, n int)

type (
	integer interface {
		int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
	}
	float    interface{ float32 | float64 }
	ordered  interface{ integer | float }
	complexT interface{ complex64 | complex128 }
	number   interface{ ordered | complexT }
)

func column[T any](p unsafe.Pointer, n int) []T { return unsafe.Slice((*T)(p), n) }

func unary[T, R any](f func(T) R) Loop {
	return func(out unsafe.Pointer, in Columns, n int) {
		z := column[R](out, n)
		for i, x := range column[T](in[0], n) {
			z[i] = f(x)
		}
	}
}

func binary[T, R any](f func(T, T) R) Loop {
	return func(out unsafe.Pointer, in Columns, n int) {
		z, y := column[R](out, n), column[T](in[1], n)
		for i, x := range column[T](in[0], n) {
			z[i] = f(x, y[i])
		}
	}
}

// GoLoop returns the Go form of the operation at the root of n, which is no leaf.
func GoLoop(n Node) Loop {
	args := n.Operands()
	t := args[len(args)-1].Type()
	if n.Op == OpCast {
		return Caster(t, n.To)
	}
	return n.Op.Def().loop(n.Op, t)
}

// loop returns the Go form of op for operands of type t, or nil if it has none.
func (d *Def) loop(op Op, t tensor.DType) Loop {
	if !d.accepts(t) {
		return nil
	}
	if op == OpToBits || op == OpFromBits {
		return func(out unsafe.Pointer, in Columns, n int) {
			copy(column[byte](out, n*t.Size()), column[byte](in[0], n*t.Size()))
		}
	}
	switch t {
	case tensor.Bool:
		return boolLoop(op)
	case tensor.Int32:
		return integerLoop[int32](op)
	case tensor.Int64:
		return integerLoop[int64](op)
	case tensor.Uint64:
		return integerLoop[uint64](op)
	case tensor.Float32:
		return floatLoop[float32](op)
	case tensor.Float64:
		return floatLoop[float64](op)
	case tensor.Complex64:
		return complexLoop[complex64, float32](op)
	}
	return complexLoop[complex128, float64](op)
}

func boolLoop(op Op) Loop {
	switch op {
	case OpAnd, OpMin:
		return binary(func(x, y bool) bool { return x && y })
	case OpOr, OpMax:
		return binary(func(x, y bool) bool { return x || y })
	case OpXor:
		return binary(func(x, y bool) bool { return x != y })
	case OpNot:
		return unary(func(x bool) bool { return !x })
	}
	return comparableLoop[bool](op)
}

func comparableLoop[T comparable](op Op) Loop {
	if op == OpEqual {
		return binary(func(x, y T) bool { return x == y })
	}
	return func(out unsafe.Pointer, in Columns, n int) { // OpSelect
		z, x, y := column[T](out, n), column[T](in[1], n), column[T](in[2], n)
		for i, first := range column[bool](in[0], n) {
			if first {
				z[i] = x[i]
			} else {
				z[i] = y[i]
			}
		}
	}
}

func numberLoop[T number](op Op) Loop {
	switch op {
	case OpAdd, OpSub, OpMul, OpDiv:
		return func(out unsafe.Pointer, in Columns, n int) {
			arithmetic(op, column[T](out, n), column[T](in[0], n), column[T](in[1], n))
		}
	case OpNeg:
		return unary(func(x T) T { return -x })
	}
	return comparableLoop[T](op)
}

// arithmetic spells out the commonest loops, which saves a call for each element.
func arithmetic[T number](op Op, z, x, y []T) {
	switch op {
	case OpAdd:
		for i := range z {
			z[i] = x[i] + y[i]
		}
	case OpSub:
		for i := range z {
			z[i] = x[i] - y[i]
		}
	case OpMul:
		for i := range z {
			z[i] = x[i] * y[i]
		}
	default:
		for i := range z {
			z[i] = x[i] / y[i]
		}
	}
}

func orderedLoop[T ordered](op Op) Loop {
	switch op {
	case OpMin:
		return binary(func(x, y T) T { return min(x, y) })
	case OpMax, OpAtLeast:
		return binary(func(x, y T) T { return max(x, y) })
	case OpLess:
		return binary(func(x, y T) bool { return x < y })
	case OpLessEqual:
		return binary(func(x, y T) bool { return x <= y })
	}
	return numberLoop[T](op)
}

func floatLoop[T float](op Op) Loop {
	switch def := op.Def(); {
	case def.real != nil:
		return unary(func(x T) T { return T(def.real(float64(x))) })
	case def.real2 != nil:
		return binary(func(x, y T) T { return T(def.real2(float64(x), float64(y))) })
	case op == OpComplex && unsafe.Sizeof(T(0)) == 4:
		return binary(func(x, y T) complex64 { return complex(float32(x), float32(y)) })
	case op == OpComplex:
		return binary(func(x, y T) complex128 { return complex(float64(x), float64(y)) })
	}
	return orderedLoop[T](op)
}

func complexLoop[T complexT, R float](op Op) Loop {
	switch op {
	case OpReal:
		return unary(func(x T) R { return R(real(complex128(x))) })
	case OpImag:
		return unary(func(x T) R { return R(imag(complex128(x))) })
	}
	return numberLoop[T](op)
}

func integerLoop[T integer](op Op) Loop {
	switch op {
	case OpDiv:
		return binary(quotient[T])
	case OpRem:
		return binary(remainder[T])
	case OpPow:
		return binary(power[T])
	case OpAbs:
		return unary(func(x T) T {
			if x < 0 {
				return -x
			}
			return x
		})
	case OpAnd:
		return binary(func(x, y T) T { return x & y })
	case OpOr:
		return binary(func(x, y T) T { return x | y })
	case OpXor:
		return binary(func(x, y T) T { return x ^ y })
	case OpNot:
		return unary(func(x T) T { return ^x })
	case OpShiftLeft:
		return binary(func(x, y T) T { return x << uint64(y) })
	case OpShiftRight:
		return binary(func(x, y T) T { return x >> uint64(y) })
	}
	return orderedLoop[T](op)
}

func quotient[T integer](x, y T) T {
	if y == 0 {
		return 0
	}
	return x / y
}

func remainder[T integer](x, y T) T {
	if y == 0 {
		return 0
	}
	return x % y
}

func power[T integer](x, y T) T {
	if y < 0 { // 1/x^-y truncates to zero unless x is ±1
		if x == 1 || x+1 == 0 {
			return power(x, y&1)
		}
		return 0
	}
	z := T(1)
	for ; y > 0; x, y = x*x, y>>1 {
		if y&1 == 1 {
			z *= x
		}
	}
	return z
}
