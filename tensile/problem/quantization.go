package problem

import "github.com/shale-go/shale/tensile/tensor"

// A Quantization says that the B of a [Contraction] is a [K, N] matrix of int4 or
// uint4 levels, each of which stands for (level − zero point) · scale. Each column has
// a scale and a zero point for each block of K, of which the last may be short.
//
// A computes in float32, and so do the sums. They may be taken before the zero points
// and scales are applied, so an infinity in A can give NaN.
type Quantization struct {
	// Block is a multiple of 8, or at least K.
	Block int
	// Scale is float32, float16 or bfloat16.
	Scale tensor.DType
	// Zero is one of those, or the levels' type. If it is 0, so are the zero points.
	Zero tensor.DType
}
