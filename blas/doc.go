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
// and wraps one of this package's errors.
package blas

import (
	"errors"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/tensor"
)

// Errors that [errors.Is] tells apart. An error of one name is one value in all of shale's packages.
var (
	// ErrInvalid says that a plan's arguments are not the ones that it was made for.
	ErrInvalid = hipgo.ErrInvalid
	// ErrShape says that shapes do not fit together.
	ErrShape = tensor.ErrShape
	// ErrDType says that an element type is not the one that is needed.
	ErrDType = tensor.ErrDType
	// ErrShort says that a matrix or a vector reaches past the end of its slice or span.
	ErrShort = errors.New("memory too short")
	// ErrStride says that a leading dimension or a batch's stride is too small.
	ErrStride = errors.New("bad stride")
	// ErrOverlap says that an output shares memory with an input, or with itself.
	ErrOverlap = tensor.ErrOverlap
)
