package ir

import (
	"encoding/binary"
	"math"

	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// Tensor returns the literal as a tensor of type t.
func (op Literal) Tensor(t Type) tensor.Tensor {
	data := tensor.New(t.DType, t.Layout().Shape()...)
	bytes, _ := data.Span().Bytes() // Go memory is always visible
	copy(bytes, op.Bytes)
	return data
}

func (op Literal) integer(t tensor.DType, i int) int64 {
	var word [8]byte
	copy(word[:t.Size()], op.Bytes[i*t.Size():])
	n := int64(binary.LittleEndian.Uint64(word[:]))
	if unused := 64 - 8*t.Size(); t >= tensor.Int8 && t <= tensor.Int64 {
		return n << unused >> unused
	}
	return n
}

func (op Literal) float(t tensor.DType, i int) float64 {
	bits := op.integer(t, i)
	switch t {
	case tensor.Float16:
		return float64(tensor.F16{Bits: uint16(bits)}.Float32())
	case tensor.BFloat16:
		return float64(tensor.BF16{Bits: uint16(bits)}.Float32())
	case tensor.Float32:
		return float64(math.Float32frombits(uint32(bits)))
	case tensor.Float64:
		return math.Float64frombits(uint64(bits))
	case tensor.Uint64:
		return float64(uint64(bits))
	}
	return float64(bits)
}

// Floats returns the elements of v, if it is a literal of real numbers that are not narrow.
func (v *Value) Floats() ([]float64, bool) {
	op, ok := DefinedBy[Literal](v)
	if !ok || v.DType.IsComplex() || v.DType.IsNarrow() {
		return nil, false
	}
	floats := make([]float64, len(op.Bytes)/v.DType.Size())
	for i := range floats {
		floats[i] = op.float(v.DType, i)
	}
	return floats, true
}

// Scalar returns the element of v, if it is a literal of one real number.
func (v *Value) Scalar() (float64, bool) {
	if floats, _ := v.Floats(); len(floats) == 1 {
		return floats[0], true
	}
	return 0, false
}

// Uniform returns the real number that every element of v is, if that can be told.
func (v *Value) Uniform() (float64, bool) {
	v = v.Source()
	op, ok := DefinedBy[Literal](v)
	size := v.DType.Size()
	if !ok || v.DType.IsComplex() || v.DType.IsNarrow() || op.Bytes == "" || op.Bytes[size:] != op.Bytes[:len(op.Bytes)-size] {
		return 0, false
	}
	return op.float(v.DType, 0), true
}

// Inline returns an expression that can stand for every element of v, if there is one.
func (v *Value) Inline() (expr.Expr, bool) {
	x, ok := v.Uniform()
	switch {
	case !ok:
		return expr.Expr{}, false
	case v.DType.IsFloat():
		return expr.Float(v.DType, x), true
	}
	return expr.Int(v.DType, v.Source().Def.Op.(Literal).integer(v.DType, 0)), true
}
