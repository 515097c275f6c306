package problems

import (
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

var kinds = map[string]func(*settings) problem.Problem{
	"gemm": gemm,
	"conv": conv,
	"sum":  sum,
}

// types returns those of the inputs and of the output.
func (s *settings) types() (in, out tensor.DType) {
	in = s.dtype("type", tensor.Float32)
	if in.IsInteger() {
		return in, s.dtype("out", in.Compute())
	}
	return in, s.dtype("out", in)
}

// matrices are row-major, or column-major if the flag of that name is given.
func (s *settings) matrices(flag string, t tensor.DType, batch, rows, columns int) tensor.Layout {
	if s.flag(flag) {
		return tensor.Dense(t, batch, columns, rows).Permute(0, 2, 1)
	}
	return tensor.Dense(t, batch, rows, columns)
}

func gemm(s *settings) problem.Problem {
	m, n, k, batch := s.size("m", required), s.size("n", required), s.size("k", required), s.size("batch", 1)
	in, out := s.types()
	return problem.Contraction{
		A:       s.matrices("transa", in, batch, m, k),
		B:       s.matrices("transb", in, batch, k, n),
		C:       s.matrices("transc", out, batch, m, n),
		PackedB: s.flag("packed"),
		Paired:  s.flag("paired"),
	}
}

// conv is an implicit GEMM over square, channels-last images, padded by half the taps.
func conv(s *settings) problem.Problem {
	side, channels, filters := s.size("side", required), s.size("channels", required), s.size("filters", required)
	slide := problem.Slide{Taps: s.size("taps", 3), Stride: s.size("stride", 1)}
	slide.Pad = slide.Taps / 2
	positions := (side+2*slide.Pad-slide.Taps)/slide.Stride + 1
	batch := s.size("batch", 1)
	in, out := s.types()
	weights := tensor.Dense(in, slide.Taps, slide.Taps, channels, filters)
	return problem.Contraction{
		A:       tensor.Dense(in, batch, side, side, channels),
		B:       weights.Reshape(weights.Len()/filters, filters),
		C:       tensor.Dense(out, batch, positions, positions, filters),
		Patches: []problem.Slide{slide, slide},
		PackedB: s.flag("packed"),
		Paired:  s.flag("paired"),
	}
}

// sum adds up each of m rows of k elements.
func sum(s *settings) problem.Problem {
	m, k := s.size("m", required), s.size("k", required)
	in, out := s.types()
	return problem.Reduce{
		Shape: []int{1, m, k}, Axes: 1,
		Passes:  []problem.Pass{{Op: problem.Sum, Value: expr.Arg(0, in)}},
		Outputs: []problem.Output{{Layout: tensor.Dense(out, 1, m, 1), Value: expr.Result(0, in.Compute())}},
		Inputs:  []problem.Input{{Layout: s.matrices("transa", in, 1, m, k)}},
	}
}
