package pass

import (
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/tensile/tensor"
)

// preferUnsigned stores signed activations as unsigned ones, 128 greater, which x86
// multiplies fastest. The zero point that follows a ReLU, −128, then becomes 0. One that
// is 0 already stays, since kernels pad with it.
func preferUnsigned(b *ir.Builder, in *ir.Instr) *ir.Value {
	v := in.Result()
	if steps, zero := levelOf(v); zero != nil && v.DType == tensor.Int8 && zero.DType == v.DType && !v.Constant && !isZero(b, zero) {
		return flipped(b, b.Level(steps, flipped(b, zero), tensor.Uint8))
	}
	levels, zero := centreOf(v)
	if unsigned := unary(levels, toSigned); unsigned != nil && unsigned.DType == tensor.Uint8 && levels.DType == tensor.Int8 {
		return b.Centre(unsigned, flipped(b, zeroOr(b, zero, tensor.Int8)))
	}
	return nil
}
