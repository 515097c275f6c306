package gpu

import (
	"testing"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

const (
	f16  = tensor.Float16
	bf16 = tensor.BFloat16
	f32  = tensor.Float32
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func formOf(t testing.TB, p problem.Problem) nest.Form {
	t.Helper()
	f, err := nest.Of(p, func(b tensor.Layout) (int, int) { return Backend{}.Panel(hipgo.Target{}, b) })
	check(t, err)
	return f
}

// resultType is what a product of t is stored as: t itself, unless bytes would overflow.
func resultType(t tensor.DType) tensor.DType {
	if t.IsInteger() {
		return t.Compute()
	}
	return t
}

// gemm has a letter of order for each of A, B and C: n is row-major, t transposed and p packed.
func gemm(a, b tensor.DType, order string, batch, m, n, k int) problem.Contraction {
	matrix := func(t tensor.DType, order byte, rows, columns int) tensor.Layout {
		if order == 't' {
			return tensor.Strided(t, []int{batch, rows, columns}, []int{rows * columns, 1, rows})
		}
		return tensor.Dense(t, batch, rows, columns)
	}
	return problem.Contraction{
		A: matrix(a, order[0], m, k), B: matrix(b, order[1], k, n), C: matrix(resultType(a), order[2], m, n),
		PackedB: order[1] == 'p',
	}
}

// convolution is square and channels-last, and padded to keep its size.
func convolution(t tensor.DType, batch, size, in, out, taps, stride int) problem.Contraction {
	slide, side := problem.Slide{Taps: taps, Stride: stride, Pad: taps / 2}, ceilDiv(size, stride)
	return problem.Contraction{
		A: tensor.Dense(t, batch, size, size, in), B: tensor.Dense(t, taps*taps*in, out), PackedB: true,
		C: tensor.Dense(resultType(t), batch, side, side, out), Patches: []problem.Slide{slide, slide},
	}
}

// uneven is a convolution whose three slides differ in every way.
func uneven(t tensor.DType, in int) problem.Contraction {
	return problem.Contraction{
		A: tensor.Dense(t, 3, 5, 12, 17, in), B: tensor.Dense(t, 2*3*4*in, 40), PackedB: true, C: tensor.Dense(resultType(t), 3, 4, 13, 6, 40),
		Patches: []problem.Slide{{Taps: 2}, {Taps: 3, Dilation: 2, Pad: 3}, {Taps: 4, Stride: 3, Pad: 1}},
	}
}

// gradient is that of convolution's weights: the images are the channels, and the channels a last slide.
func gradient(t tensor.DType, batch, size, in, out, taps, stride int) problem.Contraction {
	side := ceilDiv(size, stride)
	slide := problem.Slide{Taps: side, Dilation: stride, Pad: taps / 2}
	return problem.Contraction{
		A: tensor.Dense(t, batch, size, size, in).Permute(1, 2, 3, 0), B: tensor.Dense(t, side*side*batch, out),
		C: tensor.Dense(t, out, taps, taps, in).Permute(1, 2, 3, 0), Patches: []problem.Slide{slide, slide, {Taps: 1}},
	}
}

// withResidualOf changes the type of p's residual, within its compute type.
func withResidualOf(t tensor.DType, p problem.Contraction) problem.Contraction {
	p.Epilogue.Inputs[1].Layout = tensor.Dense(t, p.C.Shape()...)
	return p
}

// toBytes stores the low byte of a product with a residual, which is bytes too.
func toBytes(p problem.Contraction) problem.Contraction {
	p.C = tensor.Dense(tensor.Int8, p.C.Shape()...)
	return withResidualOf(tensor.Int8, p)
}

// restrided gives A, B, C and then each input new strides, unless they are nil.
func restrided(p problem.Contraction, strides ...[]int) problem.Contraction {
	layouts := []*tensor.Layout{&p.A, &p.B, &p.C}
	for i := range p.Epilogue.Inputs {
		layouts = append(layouts, &p.Epilogue.Inputs[i].Layout)
	}
	for i, each := range strides {
		if l := layouts[i]; each != nil {
			*l = tensor.Strided(l.DType(), l.Shape(), each)
		}
	}
	return p
}

// slid is a convolution of three images, 9 × 17 with 64 channels, that gives rows × columns.
func slid(rows, columns int, down, across problem.Slide) problem.Contraction {
	return problem.Contraction{
		A: tensor.Dense(f16, 3, 9, 17, 64), B: tensor.Dense(f16, down.Taps*across.Taps*64, 72), PackedB: true,
		C: tensor.Dense(f16, 3, rows, columns, 72), Patches: []problem.Slide{down, across},
	}
}

func inTF32(p problem.Contraction) problem.Contraction {
	p.TF32 = true
	return p
}

// biased adds a bias to p, and a ReLU.
func biased(p problem.Contraction) problem.Contraction {
	t := p.C.DType()
	p.Epilogue = problem.Epilogue{
		Value:  expr.ReLU(expr.Add(expr.Result(0, t), expr.Arg(0, t))),
		Inputs: []problem.Input{{Layout: tensor.Dense(t, p.C.Dim(-1))}},
	}
	return p
}

// residual is biased, with a whole tensor added too.
func residual(p problem.Contraction) problem.Contraction {
	t := p.C.DType()
	p = biased(p)
	p.Epilogue.Value = expr.ReLU(expr.Add(expr.Add(expr.Result(0, t), expr.Arg(0, t)), expr.Arg(1, t)))
	p.Epilogue.Inputs = append(p.Epilogue.Inputs, problem.Input{Layout: p.C})
	return p
}

func pointwise(out, in tensor.Layout, f func(expr.Expr) expr.Expr) problem.Map {
	return problem.Map{
		Outputs: []problem.Output{{Layout: out, Value: f(expr.Arg(0, in.DType()))}},
		Inputs:  []problem.Input{{Layout: in}},
	}
}

func transposed(t tensor.DType, rows, columns int) tensor.Layout {
	return tensor.Strided(t, []int{rows, columns}, []int{1, rows})
}

func softmax(l tensor.Layout) problem.Reduce {
	t := l.DType()
	x := expr.Arg(0, t)
	shifted := expr.Exp(expr.Sub(x, expr.Result(0, t)))
	return problem.Reduce{
		Shape: l.Shape(), Axes: 1, Inputs: []problem.Input{{Layout: l}},
		Passes:  []problem.Pass{{Op: problem.Max, Value: x}, {Op: problem.Sum, Value: shifted}},
		Outputs: []problem.Output{{Layout: l, Value: expr.Div(shifted, expr.Result(1, t))}},
	}
}

func rowSums(l tensor.Layout) problem.Reduce {
	t := l.DType()
	return problem.Reduce{
		Shape: l.Shape(), Axes: 1, Inputs: []problem.Input{{Layout: l}},
		Passes:  []problem.Pass{{Op: problem.Sum, Value: expr.Arg(0, t)}},
		Outputs: []problem.Output{{Layout: tensor.Dense(t, l.Dim(0), 1), Value: expr.Result(0, t)}},
	}
}

// storedSums also stores the terms, as it reads them.
func storedSums(l tensor.Layout) problem.Reduce {
	p := rowSums(l)
	p.Outputs = append(p.Outputs, problem.Output{Layout: l, Value: p.Passes[0].Value})
	return p
}

// withTotals also sums the columns.
func withTotals(p problem.Reduce) problem.Reduce {
	l := p.Inputs[0].Layout
	p.Totals = []problem.Output{{Layout: tensor.Dense(l.DType(), l.Dim(1)), Value: expr.Arg(0, l.DType())}}
	return p
}

func embedding(name string, t tensor.DType, tokens, vocabulary, width int) problem.Gather {
	return problem.Gather{
		Name: name, Out: tensor.Dense(t, tokens, width), Source: tensor.Dense(t, width),
		Axes:   []problem.Indexed{{Size: vocabulary, Stride: width, Index: expr.Arg(0, tensor.Int64)}},
		Inputs: []problem.Input{{Layout: tensor.Dense(tensor.Int64, tokens, 1)}},
	}
}

func window(op problem.WindowOp, t tensor.DType, batch, size, channels, stride int) problem.Window {
	slide, side := problem.Slide{Taps: 3, Stride: stride, Pad: 1}, ceilDiv(size, stride)
	return problem.Window{
		X: tensor.Dense(t, batch, size, size, channels), Y: tensor.Dense(t, batch, side, side, channels),
		Op: op, Slides: []problem.Slide{slide, slide}, Weights: tensor.Dense(t, 3, 3, channels),
	}
}

// attend returns causal attention with a mask for the keys.
func attend(t tensor.DType, heads, queries, keys, size int) problem.Attention {
	q, k := tensor.Dense(t, heads, queries, size), tensor.Dense(t, heads, keys, size)
	return problem.Attention{O: q, Q: q, K: k, V: k, Causal: true, Offset: keys - queries, Score: problem.Epilogue{
		Value: expr.Add(expr.Result(0, t), expr.Arg(0, t)), Inputs: []problem.Input{{Layout: tensor.Dense(t, keys)}},
	}}
}

// transform takes the differences of neighbours, in tiles of an image.
func transform(t tensor.DType) problem.Transform {
	line := []expr.Expr{expr.Sub(expr.Result(1, t), expr.Result(0, t)), expr.Sub(expr.Result(2, t), expr.Result(1, t))}
	slide := problem.Slide{Taps: 3, Stride: 2, Pad: 1}
	return problem.Transform{
		Y: tensor.Dense(t, 1, 28, 28, 2, 2, 64), X: tensor.Dense(t, 1, 56, 56, 64),
		Down: line, Across: line, Slides: []problem.Slide{slide, slide},
	}
}

func align(t tensor.DType, steps, batch, classes, labels int) problem.CTC {
	logits, lengths := tensor.Dense(t, steps, batch, classes), tensor.Dense(tensor.Int32, batch)
	return problem.CTC{
		Loss: tensor.Dense(f32, batch), Gradient: logits, Logits: logits, Normalizers: tensor.Dense(f32, steps, batch),
		Labels: tensor.Dense(tensor.Int64, batch, labels), Lengths: lengths, LabelLengths: lengths,
	}
}
