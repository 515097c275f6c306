package blas

import (
	"unsafe"

	"github.com/shale-go/shale/tensile/tensor"
)

// Number is the set of types that the BLAS routines compute in.
type Number interface {
	float32 | float64 | complex64 | complex128
}

// Real is the set of real types that they compute in.
type Real interface{ float32 | float64 }

// Scalar is the set of types that [GemmEx] computes in.
type Scalar interface{ Number | int32 }

// A kind is what matters about a scalar when choosing a kernel: BLAS does not
// read what is multiplied by zero, and does not multiply by one.
type kind uint8

const (
	isZero kind = iota
	isOne
	isMinusOne
	isReal // and of a complex type, so that it scales each part by itself
	isGeneral
)

// kindOf is that of a real scalar.
func kindOf[T Scalar](x T) kind {
	switch x {
	case 0:
		return isZero
	case 1:
		return isOne
	}
	return isGeneral
}

func complexKindOf[T Scalar](z T) kind {
	if k := kindOf(z); k != isGeneral || imag(widen(z)) != 0 {
		return k
	}
	return isReal
}

func bytesOf[T any](x *T) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(x)), unsafe.Sizeof(*x)) }

// A factor is a scalar as a routine's plan knows it.
type factor struct {
	kind   kind
	source source
	conj   bool
}

var zero, one, minusOne = factor{kind: isZero}, factor{kind: isOne}, factor{kind: isMinusOne}

func (f factor) conjugate() factor {
	f.conj = !f.conj
	return f
}

// narrow converts z to T, and drops the imaginary part if T is real.
func narrow[T Number](z complex128) (x T) {
	switch p := any(&x).(type) {
	case *float32:
		*p = float32(real(z))
	case *float64:
		*p = real(z)
	case *complex64:
		*p = complex64(z)
	case *complex128:
		*p = z
	}
	return x
}

func fromReal[T Number](x float64) T { return narrow[T](complex(x, 0)) }

func widen[T Scalar](x T) complex128 {
	switch x := any(x).(type) {
	case int32:
		return complex(float64(x), 0)
	case float32:
		return complex(float64(x), 0)
	case float64:
		return complex(x, 0)
	case complex64:
		return complex128(x)
	}
	return any(x).(complex128)
}

// dtypeOf is [tensor.DTypeOf], in a form that compiles to a constant.
func dtypeOf[T Scalar]() tensor.DType {
	switch unit := T(1); {
	case unsafe.Sizeof(unit) == 16:
		return tensor.Complex128
	case unsafe.Sizeof(unit) == 4 && *(*int32)(unsafe.Pointer(&unit)) == 1:
		return tensor.Int32
	case unsafe.Sizeof(unit) == 4:
		return tensor.Float32
	case *(*float64)(unsafe.Pointer(&unit)) == 1:
		return tensor.Float64
	}
	return tensor.Complex64
}
