package tensor

import "fmt"

// DType is the type of a tensor's elements. The zero value is no type.
type DType uint8

// The element types.
const (
	Bool DType = iota + 1
	Int8
	Int16
	Int32
	Int64
	Uint8
	Uint16
	Uint32
	Uint64
	Float16
	BFloat16
	Float32
	Float64
	Complex64
	Complex128
)

// The narrow types, which are ONNX's. Each element takes a byte: a float's bits,
// or an integer's value as an int8 or a uint8. They have no Go types: convert
// them with tensile.Copy. Expressions read and write them, and gathers move them.
//
// In a float's name, E and M count the bits of the exponent and the mantissa. FN
// means that there are no infinities, and UZ that there is no negative zero.
const (
	Int2 DType = iota + Complex128 + 1
	Int4
	Uint2
	Uint4
	Float4E2M1 // has neither infinities nor NaN
	Float8E4M3FN
	Float8E4M3FNUZ
	Float8E5M2
	Float8E5M2FNUZ
	Float8E8M0 // is a positive power of two, or NaN
)

var dtypes = [...]struct {
	name    string
	size    int
	compute DType
}{
	Bool:       {"bool", 1, Bool},
	Int8:       {"int8", 1, Int32},
	Int16:      {"int16", 2, Int32},
	Int32:      {"int32", 4, Int32},
	Int64:      {"int64", 8, Int64},
	Uint8:      {"uint8", 1, Int32},
	Uint16:     {"uint16", 2, Int32},
	Uint32:     {"uint32", 4, Int64},
	Uint64:     {"uint64", 8, Uint64},
	Float16:    {"float16", 2, Float32},
	BFloat16:   {"bfloat16", 2, Float32},
	Float32:    {"float32", 4, Float32},
	Float64:    {"float64", 8, Float64},
	Complex64:  {"complex64", 8, Complex64},
	Complex128: {"complex128", 16, Complex128},

	Int2:           {"int2", 1, Int32},
	Int4:           {"int4", 1, Int32},
	Uint2:          {"uint2", 1, Int32},
	Uint4:          {"uint4", 1, Int32},
	Float4E2M1:     {"float4_e2m1", 1, Float32},
	Float8E4M3FN:   {"float8_e4m3fn", 1, Float32},
	Float8E4M3FNUZ: {"float8_e4m3fnuz", 1, Float32},
	Float8E5M2:     {"float8_e5m2", 1, Float32},
	Float8E5M2FNUZ: {"float8_e5m2fnuz", 1, Float32},
	Float8E8M0:     {"float8_e8m0", 1, Float32},
}

func (t DType) valid() bool { return t != 0 && int(t) < len(dtypes) }

// String returns the type's name as Go and NumPy spell it.
func (t DType) String() string {
	if !t.valid() {
		return fmt.Sprintf("dtype(%d)", uint8(t))
	}
	return dtypes[t].name
}

// Size returns the bytes that one element takes, or 0 if t is no type.
func (t DType) Size() int {
	if !t.valid() {
		return 0
	}
	return dtypes[t].size
}

// Bits returns how many bits tell t's values apart. Only for narrow types is that less than its Size.
func (t DType) Bits() int {
	switch t {
	case Int2, Uint2:
		return 2
	case Int4, Uint4, Float4E2M1:
		return 4
	}
	return 8 * t.Size()
}

// IsNarrow reports whether t is one of the narrow types.
func (t DType) IsNarrow() bool { return t >= Int2 && t <= Float8E8M0 }

// Compute returns the type in which kernels do arithmetic on elements of type
// t: float32 for smaller floats, int32 for integers of up to 16 bits, int64 for
// uint32, and otherwise t.
func (t DType) Compute() DType {
	if !t.valid() {
		return 0
	}
	return dtypes[t].compute
}

// IsInteger reports whether t is a signed or unsigned integer type.
func (t DType) IsInteger() bool { return t >= Int8 && t <= Uint64 || t >= Int2 && t <= Uint4 }

// IsFloat reports whether t is a real floating-point type.
func (t DType) IsFloat() bool {
	return t >= Float16 && t <= Float64 || t >= Float4E2M1 && t <= Float8E8M0
}

// IsComplex reports whether t is a complex type.
func (t DType) IsComplex() bool { return t == Complex64 || t == Complex128 }

// Element is the set of Go types that have a DType.
type Element interface {
	bool | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 |
		F16 | BF16 | float32 | float64 | complex64 | complex128
}

// DTypeOf returns the DType of the Go type T.
func DTypeOf[T Element]() DType {
	switch any((*T)(nil)).(type) {
	case *float32:
		return Float32
	case *float64:
		return Float64
	case *complex64:
		return Complex64
	case *complex128:
		return Complex128
	case *F16:
		return Float16
	case *BF16:
		return BFloat16
	case *int8:
		return Int8
	case *int16:
		return Int16
	case *int32:
		return Int32
	case *int64:
		return Int64
	case *uint8:
		return Uint8
	case *uint16:
		return Uint16
	case *uint32:
		return Uint32
	case *uint64:
		return Uint64
	}
	return Bool
}
