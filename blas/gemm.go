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
// where A is m×k, B is k×n and C is m×n. If C is a batch, each of A and B is a
// batch of as many matrices, or one matrix that serves them all.
//
// With beta = 0, C is not read. With alpha = 0 or k = 0, A and B are not read. C
// may lie between the rows of A or B, but must share no element with them.
//
// On a GPU, Gemm returns before the work is done. A call that repeats the shapes
// of a recent one allocates nothing.
func Gemm[T Number](h *tensile.Handle, alpha T, a, b Matrix[T], beta T, c Matrix[T]) error {
	return call(h, &gemm, alpha, beta, &c.view, &a.view, &b.view)
}

const (
	gemmC argument = iota
	gemmA
	gemmB
)

var gemm = routine{name: "gemm", operands: []string{gemmC: "C", gemmA: "A", gemmB: "B"}, problem: gemmProblem}

func gemmProblem(s *signature, operands []tensor.Layout) (problem.Problem, []argument, error) {
	a, b, c := operands[gemmA], operands[gemmB], operands[gemmC]
	if err := checkProduct(a, b, c); err != nil {
		return nil, nil, err
	}
	hasProduct := s.alpha != zero && a.Dim(2) > 0
	if c.Len() == 0 || !hasProduct && s.beta == one {
		return nil, nil, nil
	}
	f, out := formula{dtype: s.dtype}, &s.operands[gemmC]
	kept := expr.Int(s.dtype, 0)
	if s.beta != zero {
		kept = f.scale(out.through(f.read(gemmC, problem.Input{Layout: c})), betaArg, s.beta)
	}
	if !hasProduct {
		scaling := problem.Map{Outputs: []problem.Output{{Layout: c, Value: out.through(kept)}}, Inputs: f.inputs}
		return scaling, append([]argument{gemmC}, f.arguments...), nil
	}
	value := f.scale(expr.Result(0, s.dtype), alphaArg, s.alpha)
	if s.beta != zero {
		value = expr.Add(value, kept)
	}
	product := problem.Contraction{
		C: c, A: a, B: b,
		ConjA: s.operands[gemmA].isConjugated(), ConjB: s.operands[gemmB].isConjugated(),
		Epilogue: problem.Epilogue{Value: out.through(value), Inputs: f.inputs},
	}
	return product, append([]argument{gemmC, gemmA, gemmB}, f.arguments...), nil
}

// checkProduct checks that A·B has the shape of C. Each is [batch, rows, columns].
func checkProduct(a, b, c tensor.Layout) error {
	if a.Dim(1) != c.Dim(1) || a.Dim(2) != b.Dim(1) || b.Dim(2) != c.Dim(2) {
		return fmt.Errorf("%w: A is %d×%d, B is %d×%d and C is %d×%d; they must be m×k, k×n and m×n",
			tensor.ErrShape, a.Dim(1), a.Dim(2), b.Dim(1), b.Dim(2), c.Dim(1), c.Dim(2))
	}
	if a.Dim(0) != 1 && a.Dim(0) != c.Dim(0) || b.Dim(0) != 1 && b.Dim(0) != c.Dim(0) {
		return fmt.Errorf("%w: A has %d matrices, B has %d and C has %d; A and B must have 1, or as many as C",
			tensor.ErrShape, a.Dim(0), b.Dim(0), c.Dim(0))
	}
	return nil
}
