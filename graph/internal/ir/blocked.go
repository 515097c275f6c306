package ir

import (
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// Quantized says that a matrix is (level − zero point) · scale, for levels of 4 bits that share
// the other two in blocks along an axis. Readers that can use it never load the matrix itself.
type Quantized struct {
	// Scales and Zeros are matrices, with an element for each block or one for all. Zeros may be absent.
	Levels, Scales, Zeros Stored
	Axis, Block           int
}

// Stored is a constant that belongs to no graph. It is absent if it has no Loader.
type Stored struct {
	Type
	Load Loader
}

// QuantizedOf returns nil unless v is a quantised weight or, as it then reports, the transpose of one.
func QuantizedOf(v *Value) (q *Quantized, transposed bool) {
	if _, transposed = DefinedBy[Transpose](v); transposed {
		v = v.Def.Args[0]
	}
	if weight, ok := DefinedBy[*Weight](v); ok {
		q = weight.Quantized
	}
	return q, transposed
}

// IsQuantized reports whether [QuantizedOf] has anything to say of v.
func (v *Value) IsQuantized() bool {
	q, _ := QuantizedOf(v)
	return q != nil
}

// Converted returns the quantised weight v, or its transpose, as another float type.
func (b *Builder) Converted(v *Value, dtype tensor.DType) *Value {
	if op, ok := DefinedBy[Transpose](v); ok {
		return b.Transpose(b.Converted(v.Def.Args[0], dtype), op.Perm...)
	}
	from := *v.Def.Op.(*Weight)
	to := from
	to.Load = func(into tensor.Tensor) error {
		data, err := from.Load.Read(v.Type)
		if err != nil {
			return err
		}
		return tensile.Copy(nil, into, data)
	}
	return b.Emit(&to, Type{dtype, v.Shape})
}
