package problem

import (
	"github.com/shale-go/shale/tensile/tensor"
)

// Contraction computes C = epilogue(A·B) for each batch. C is [batch…, M, N],
// A is [batch…, M, K] and B is [batch…, K, N], with the batch axes of A and B
// broadcast to C's. A and B have the same compute type, in which the sums are
// kept. With K = 0 the sums are 0, and neither is read.
//
// With Patches, A is images, [batch…, spatial…, channels], read as a
// convolution reads them, and C is [batch…, positions…, N]. A row is one output
// position, and k runs over the taps in row-major order and, within a tap, over
// the channels. Whatever lies outside the image is zero. The positions of C and
// of the epilogue's inputs must be evenly spaced in memory, as if they were one axis.
//
// Arguments: C, A, B, then the epilogue's inputs.
type Contraction struct {
	C, A, B tensor.Layout
	// ConjA and ConjB conjugate an operand as it is read.
	ConjA, ConjB bool
	// PackedB says that B's argument comes from tensile.Pack, given a tensor of
	// B's type and shape. B's strides then mean nothing.
	PackedB bool
	// QuantizedB, unless zero, says that B is packed, by tensile.PackQuantized.
	QuantizedB Quantization
	Patches    []Slide
	Epilogue   Epilogue
	// TF32 lets matrix cores keep only 11 significant bits of float32 operands.
	TF32 bool
	// Paired lets a CPU that has hipgo.Adders multiply float32 by a packed B in pairs of steps, as
	// (a₀ + b₁)(a₁ + b₀) − a₀a₁ − b₀b₁. An error is then small beside the lengths of its
	// row of A and column of B, but not always beside its own terms.
	Paired bool
}

func (Contraction) isProblem() {}
