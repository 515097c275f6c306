package blasverb

import (
	"cmp"

	"github.com/shale-go/shale/blas"
	"github.com/shale-go/shale/tensile/tensor"
	"github.com/shale-go/shale/tools/internal/cli"
)

// A mixed is the operands of gemm_ex, whose types are found one at a time.
type mixed struct{ a, b, c, d *operand }

func gemmEx(j *job) {
	var m mixed
	m.a, m.b, m.c = j.productOperands(read)
	m.d = j.matrix("d", j.m, j.n, "N", overwritten)
	j.shown = append(j.shown, "a_type", "b_type", "c_type", "d_type")
	switch m.a.dtype {
	case tensor.Float16:
		chooseFloatB[tensor.F16](m)
	case tensor.BFloat16:
		chooseFloatB[tensor.BF16](m)
	case tensor.Float32:
		chooseFloatB[float32](m)
	case tensor.Int8:
		chooseIntegerB[int8](m)
	case tensor.Uint8:
		chooseIntegerB[uint8](m)
	case tensor.Int32:
		bind[int32, int32, int32, int32, int32](m)
	case tensor.Float64:
		bind[float64, float64, float64, float64, float64](m)
	case tensor.Complex64:
		bind[complex64, complex64, complex64, complex64, complex64](m)
	default:
		bind[complex128, complex128, complex128, complex128, complex128](m)
	}
	if m.a.dtype.IsInteger() && (float64(int32(j.alphaRe)) != j.alphaRe || float64(int32(j.betaRe)) != j.betaRe) {
		j.err = cmp.Or(j.err, cli.Usagef("--alpha and --beta must be 32-bit integers, as the sums are"))
	}
	j.expect(m.d, func(e int) dense { return combine(j.alpha(), m.a.was(e).times(m.b.was(e)), j.beta(), m.c.was(e)) })
}

func chooseIntegerB[A tensor.Element](m mixed) {
	if m.b.dtype == tensor.Uint8 {
		bind[int32, A, uint8, int32, int32](m)
	} else {
		bind[int32, A, int8, int32, int32](m)
	}
}

// forFloat calls the one of three functions that is for o's type.
func (m mixed) forFloat(o *operand, f16, bf16, f32 func(mixed)) {
	switch o.dtype {
	case tensor.Float16:
		f16(m)
	case tensor.BFloat16:
		bf16(m)
	default:
		f32(m)
	}
}

func chooseFloatB[A tensor.Element](m mixed) {
	m.forFloat(m.b, chooseFloatC[A, tensor.F16], chooseFloatC[A, tensor.BF16], chooseFloatC[A, float32])
}

func chooseFloatC[A, B tensor.Element](m mixed) {
	m.forFloat(m.c, chooseFloatD[A, B, tensor.F16], chooseFloatD[A, B, tensor.BF16], chooseFloatD[A, B, float32])
}

func chooseFloatD[A, B, C tensor.Element](m mixed) {
	m.forFloat(m.d, bind[float32, A, B, C, tensor.F16], bind[float32, A, B, C, tensor.BF16], bind[float32, A, B, C, float32])
}

// refuseUnless names the flag of the first operand that is not of the type given for it.
func (m mixed) refuseUnless(b, c, d tensor.DType) {
	for i, t := range []tensor.DType{b, c, d} {
		if j, name := m.a.job, "bcd"[i:i+1]; j.types[name].DType != t {
			j.err = cmp.Or(j.err, cli.Usagef("--%s_type %v does not go with --a_type %v", name, j.types[name], j.types["a"]))
		}
	}
}

func bind[S blas.Scalar, A, B, C, D tensor.Element](m mixed) {
	m.refuseUnless(tensor.DTypeOf[B](), tensor.DTypeOf[C](), tensor.DTypeOf[D]())
	j, a, b, c, d := m.a.job, mat[A](m.a), mat[B](m.b), mat[C](m.c), mat[D](m.d)
	alpha, beta := scalarsOf[S](j)
	j.run = func() error { return blas.GemmEx(j.h, alpha, a, b, beta, c, d) }
}
