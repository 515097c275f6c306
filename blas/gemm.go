package blas

import (
	"fmt"

	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// Gemm computes
//
//	C = alpha·A·B + beta·C
//
// where A is m×k, B is k×n and C is m×n. With beta = 0, C is not read. With
// alpha = 0 or k = 0, A and B are not read.
func Gemm[T Number](h *tensile.Handle, alpha T, a, b Matrix[T], beta T, c Matrix[T]) error {
	return call(h, &gemm, alpha, beta, &a.view, &b.view, &c.view)
}

var gemm = routine{
	name:     "gemm",
	operands: []operand{{"A", "mk", input}, {"B", "kn", input}, {"C", "mn", output}},
	plan:     planProduct,
	replay:   replayGemm,
}

// Gemv computes
//
//	y = alpha·A·x + beta·y
//
// where A is m×n. It is [Gemm] for one column: with n = 0, y is still scaled.
func Gemv[T Number](h *tensile.Handle, alpha T, a Matrix[T], x Vector[T], beta T, y Vector[T]) error {
	return call(h, &gemv, alpha, beta, &a.view, &x.view, &y.view)
}

var gemv = routine{
	name:     "gemv",
	operands: []operand{{"A", "mn", input}, {"x", "n", input}, {"y", "m", output}},
	plan:     planProduct,
	replay:   replayGemv,
}

func planProduct(p *planner, x []part) { p.product(p.alpha, x[0], x[1], p.beta, x[2]) }

// GemmEx is [Gemm] in mixed precision, with an output apart from C:
//
//	D = alpha·A·B + beta·C
//
// S is the type of the scalars and of the sums. It is float32 for A and B of
// [tensor.F16], [tensor.BF16] or float32; int32, which wraps and never saturates,
// for int8, uint8 or int32; and otherwise their own type. C and D may have any
// types, and may be the same view. With beta = 0, C is not read, and may be D.
//
// [GemmPlan] adds a fused bias and activation, and a B that is packed once.
func GemmEx[S Scalar, A, B, C, D tensor.Element](h *tensile.Handle, alpha S, a Matrix[A], b Matrix[B], beta S, c Matrix[C], d Matrix[D]) error {
	types := typeOf[A](0) | typeOf[B](1) | typeOf[C](2) | typeOf[D](3)
	return callMixed(h, &gemmEx, types, alpha, beta, &a.view, &b.view, &c.view, &d.view)
}

var gemmEx = routine{
	name:     "gemm_ex",
	operands: []operand{{"A", "mk", input}, {"B", "kn", input}, {"C", "mn", mayBeOutput}, {"D", "mn", output}},
	plan: func(p *planner, x []part) {
		for i, name := range []string{"A", "B"} {
			if t := x[i].dtype; t.Compute() != p.scalars {
				p.err = fmt.Errorf("%s: %w: %v is summed in %v, and the scalars are %v", name, tensor.ErrDType, t, t.Compute(), p.scalars)
				return
			}
		}
		p.productInto(p.alpha, x[0], x[1], p.beta, x[2], x[3])
	},
	replay: replayGemmEx,
}

// product plans c = alpha·a·b + beta·c, on c's triangle if it is one.
func (p *planner) product(alpha factor, a, b part, beta factor, c part) {
	p.productInto(alpha, a, b, beta, c, c)
}

func (p *planner) productInto(alpha factor, a, b part, beta factor, c, d part) {
	if alpha.kind == isZero || a.cols == 0 {
		p.scale(beta, c, d)
		return
	}
	if b.cols == 1 {
		b = p.gathered(b, a.rows)
	}
	value := d.through(p.plus(p.times(alpha, expr.Result(0, p.scalars)), beta, c))
	p.confine(d)
	p.add(problem.Contraction{
		C: d.layout(), A: a.layout(), B: b.layout(), ConjA: a.conj, ConjB: b.conj,
		Epilogue: problem.Epilogue{Value: value, Inputs: p.inputs},
	}, d, a, b)
}
