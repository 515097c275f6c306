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

// Compute returns the type in which kernels do arithmetic on elements of type
// t: float32 for the half types, int32 for 8- and 16-bit integers, int64 for
// uint32, and otherwise t.
func (t DType) Compute() DType {
	if !t.valid() {
		return 0
	}
	return dtypes[t].compute
}

// IsInteger reports whether t is a signed or unsigned integer type.
func (t DType) IsInteger() bool { return t >= Int8 && t <= Uint64 }

// IsFloat reports whether t is a real floating-point type.
func (t DType) IsFloat() bool { return t >= Float16 && t <= Float64 }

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
