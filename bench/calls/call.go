package main

import (
	"fmt"

	"github.com/shale-go/shale/blas"
	"github.com/shale-go/shale/dnn"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/tensor"
)

// A call is one routine on three dense operands, as gpu_calls.py describes it.
type call struct {
	Routine, Type  string
	Lengths        [3]int
	M, N, K, Batch int
	TransA, TransB bool

	// A convolution is square, from K channels to N, on images of side M.
	Taps, Stride int
	Direction    dnn.ConvDirection
}

var kinds = map[string]struct {
	dtype tensor.DType
	run   func(*call, *rig) error
}{
	"float16":  {tensor.Float16, gemm[float32, tensor.F16]},
	"bfloat16": {tensor.BFloat16, gemm[float32, tensor.BF16]},
	"float32":  {tensor.Float32, routine[float32]},
	"float64":  {tensor.Float64, routine[float64]},
}

func matrix[T tensor.Element](span hipgo.Span, rows, columns int, transposed bool) blas.Matrix[T] {
	if transposed {
		return blas.ColMajorSpan[T](span, rows, columns, rows)
	}
	return blas.RowMajorSpan[T](span, rows, columns, columns)
}

func gemm[S blas.Real, T tensor.Element](c *call, r *rig) error {
	a := matrix[T](r.operands[0], c.M, c.K, c.TransA).Batch(c.Batch, c.M*c.K)
	b := matrix[T](r.operands[1], c.K, c.N, c.TransB).Batch(c.Batch, c.K*c.N)
	out := matrix[T](r.operands[2], c.M, c.N, false).Batch(c.Batch, c.M*c.N)
	return blas.GemmEx(r.handle, S(1), a, b, 0, out, out)
}

func routine[T float32 | float64](c *call, r *rig) error {
	h, a, out := r.handle, r.operands[0], r.operands[2]
	vector := func(operand int) blas.Vector[T] { return blas.VecSpan[T](r.operands[operand], c.Lengths[operand], 1) }
	switch c.Routine {
	case "gemm":
		return gemm[T, T](c, r)
	case "trsm":
		if c.TransA {
			return blas.Trsm(h, blas.Right, 1, matrix[T](a, c.N, c.N, false).Lower().T(), matrix[T](out, c.M, c.N, false))
		}
		return blas.Trsm(h, blas.Left, 1, matrix[T](a, c.M, c.M, false).Lower(), matrix[T](out, c.M, c.N, false))
	case "gemv":
		return blas.Gemv(h, 1, matrix[T](a, c.M, c.K, c.TransA), vector(1), 0, vector(2))
	case "dot":
		return blas.DotTo(h, vector(0), vector(1), vector(2))
	case "nrm2":
		return blas.Nrm2To(h, vector(0), vector(2))
	case "axpy":
		return blas.Axpy(h, 0.5, vector(0), vector(2))
	case "scal":
		return blas.Scal(h, -1, vector(2))
	}
	return fmt.Errorf("there is no routine %q", c.Routine)
}

// convolution reads the first two operands: X and W, DY and W, or X and DY. All are channels-last.
// The forward direction packs its weights once, as inference does; the backward ones cannot.
func (c *call) convolution(t tensor.DType, r *rig) func() error {
	side := (c.M-1)/c.Stride + 1
	d := dnn.ConvDesc{
		X: dnn.ChannelsLast(t, c.Batch, c.K, c.M, c.M), W: dnn.ChannelsLast(t, c.N, c.K, c.Taps, c.Taps), Y: dnn.ChannelsLast(t, c.Batch, c.N, side, side),
		Stride: []int{c.Stride, c.Stride}, Pad: []int{c.Taps / 2, c.Taps / 2}, Direction: c.Direction, PackedW: c.Direction == dnn.ConvForward,
	}
	places := [...][3]int{dnn.ConvForward: {0, 1, 2}, dnn.ConvBackwardData: {2, 1, 0}, dnn.ConvBackwardWeights: {0, 2, 1}}[c.Direction]
	a := dnn.ConvArgs{X: tensor.View(r.operands[places[0]], d.X), W: tensor.View(r.operands[places[1]], d.W), Y: tensor.View(r.operands[places[2]], d.Y)}
	a.DX, a.DW, a.DY = a.X, a.W, a.Y
	plan, err := dnn.NewConv(r.handle.Device(), d)
	return func() error {
		if err == nil && d.PackedW && a.PackedW == nil {
			if a.PackedW, err = dnn.PackFilter(r.handle, d, a.W); err == nil {
				r.owned = append(r.owned, a.PackedW)
			}
		}
		switch {
		case err != nil:
			return err
		case d.PackedW:
			return plan.Forward(r.handle, a)
		}
		return plan.Backward(r.handle, a)
	}
}
