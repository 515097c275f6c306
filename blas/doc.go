// Package blas is dense linear algebra on the CPU and on GPUs, with the
// semantics of the reference BLAS.
//
// A routine such as [Gemm] is one generic function for all its element types.
// Its operands are [Matrix] views, which carry the storage order, the transpose
// and the batch. It runs on a [tensile.Handle], and a nil handle means the CPU.
//
// A [GemmPlan] is for products that are known ahead: it takes any strides and
// element types, weights that are packed once, and a fused epilogue.
//
// Arguments are checked before anything is written. An error names the argument,
// and wraps one of this package's errors, [tensor.ErrShape] or [tensor.ErrDType].
package blas

import "errors"

// Errors that [errors.Is] tells apart.
var (
	// ErrShort says that a matrix or a vector reaches past the end of its slice or span.
	ErrShort = errors.New("memory too short")
	// ErrStride says that a leading dimension or a batch's stride is too small.
	ErrStride = errors.New("bad stride")
	// ErrOverlap says that an output shares memory with an input, or with itself.
	ErrOverlap = errors.New("overlapping memory")
)
