package tensile_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

func TestQuantized(t *testing.T) { runCases(t, quantizedCases(), largeProduct) }

// quantized makes p's B levels of type t.
func (p product) quantized(name string, t tensor.DType, q problem.Quantization) testCase {
	p = p.typed(p.c.DType(), p.a.DType(), t)
	declaredEpilogue, final, inputs := p.epilogue.resolve(p.a.DType(), p.c)
	contraction := problem.Contraction{C: p.c, A: p.a, B: p.b, PackedB: true, QuantizedB: q, Patches: p.patches, Epilogue: declaredEpilogue}
	return testCase{name, contraction, p.c.Len() * p.b.Dim(0), func(t *trial) {
		c, a := t.output(p.c), t.input(input{layout: p.a})
		columns, ins := p.dealLevels(t, q), t.inputs(inputs)
		batchAxes := p.c.Rank() - max(len(p.patches), 1) - 1
		for at := range indices(c.shape[:len(c.shape)-1]) {
			row := p.row(a, at[:batchAxes], at[batchAxes:])
			row = append(row, row...)
			for n, column := range columns {
				index := append(slices.Clone(at), n)
				c.expect(index, final.eval(read(nil, ins, index), []number{dot(f32, row, column, t.whole)}))
			}
		}
	}}
}

// dealLevels adds B to t. Each column that it returns is level·scale and then −zero·scale,
// both counted from the type's lowest level, since a kernel may sum them apart.
func (p product) dealLevels(t *trial, q problem.Quantization) [][]complex128 {
	k, n, lowest := p.b.Dim(0), p.b.Dim(1), 0
	if p.b.DType() == tensor.Int4 {
		lowest = -8
	}
	deal := func(l tensor.Layout, f fill) *operand {
		return (&trial{random: t.random, whole: t.whole}).input(input{layout: l, fill: f})
	}
	blocks, draw := (k+q.Block-1)/q.Block, between(lowest, lowest+16)
	scale, zero := anything, draw
	if p.a.DType() != f32 { // to which the weights may be rounded
		scale = oneOf(1, -2, 4)
	} else if q.Zero.IsFloat() {
		zero = shifted(float64(lowest + 8))
	}
	levels, scales := deal(p.b, draw), deal(transposed(dense(q.Scale, blocks, n)), scale)
	b, zeros := tensile.Quantized{Levels: levels.tensor(), Scales: scales.tensor(), Block: q.Block}, deal(dense(f32, 1, 1), oneOf(0))
	if q.Zero != 0 {
		zeros = deal(dense(q.Zero, blocks, n), zero)
		b.Zeros = zeros.tensor()
	}
	t.add(input{layout: dense(f32, 0)}).pack = func(h *tensile.Handle) (*tensile.Packed, error) { return tensile.PackQuantized(h, b) }

	fromLowest := func(o *operand, index ...int) complex128 {
		if o.layout.DType().IsInteger() {
			return complex(float64(int(int8(o.before[o.place(index)]))-lowest), 0)
		}
		return o.at(index).x - complex(float64(lowest), 0)
	}
	columns := make([][]complex128, n)
	for j := range columns {
		columns[j] = make([]complex128, 2*k)
		for i := range k {
			scale := scales.at([]int{i / q.Block, j}).x
			columns[j][i], columns[j][k+i] = fromLowest(levels, i, j)*scale, -fromLowest(zeros, i/q.Block, j)*scale
		}
	}
	return columns
}

func quantizedCases() []testCase {
	const i4, u4 = tensor.Int4, tensor.Uint4
	usual := problem.Quantization{Block: 32, Scale: f32}
	var cases []testCase
	for _, s := range [][]int{
		{1, 1, 1}, {0, 5, 3}, {5, 19, 0}, {1, 131, 67}, {2, 64, 64}, {3, 17, 2100}, {4, 70, 96}, {7, 33, 31}, {70, 65, 41}, {1, 4201, 777}, {37, 131, 1187},
	} {
		cases = append(cases, gemm(f32, s[0], s[1], s[2]).then(biasReLU).quantized(label("size", s...), i4, usual))
	}
	for _, f := range []struct {
		a, levels tensor.DType
		problem.Quantization
	}{
		{f32, u4, problem.Quantization{Block: 16, Scale: f32}},
		{f32, u4, problem.Quantization{Block: 128, Scale: f16, Zero: u4}},
		{f32, i4, problem.Quantization{Block: 24, Scale: bf16, Zero: i4}},
		{f32, u4, problem.Quantization{Block: 64, Scale: f32, Zero: f32}},
		{f32, i4, problem.Quantization{Block: 1001, Scale: f16, Zero: f16}},
		{f16, u4, problem.Quantization{Block: 32, Scale: f16, Zero: u4}},
		{bf16, i4, problem.Quantization{Block: 8, Scale: bf16}},
	} {
		name := fmt.Sprintf("%v-%v-%d-%v-%v", f.a, f.levels, f.Block, f.Scale, f.Zero)
		cases = append(cases, gemm(f.a, 2, 83, 603).laid(plain, plain, transposed).quantized(name, f.levels, f.Quantization))
	}
	for _, s := range styles {
		cases = append(cases, gemm(f32, 6, 21, 75).laid(s.apply, s.apply, s.apply).quantized(s.name, i4, usual))
	}
	for _, e := range epilogues {
		cases = append(cases, gemm(f32, 3, 45, 40).then(e.make).quantized("epilogue-"+e.name, i4, usual))
	}
	batched := product{c: dense(f32, 3, 2, 21), a: ordered(dense(f32, 3, 2, 40), 0, 1, 0, 2), b: dense(f32, 40, 21)}
	return append(cases,
		batched.then(rowBias).quantized("batch", i4, usual),
		gemm(f32, 21, 19, 600).laid(plain, transposed, plain).quantized("turned", i4, usual),
		same3x3.convolution(f32, 1, 5, 19).quantized("patches", i4, usual))
}

func TestQuantizedMistakes(t *testing.T) {
	good := tensile.Quantized{Levels: tensor.New(tensor.Int4, 40, 3), Scales: tensor.New(f32, 2, 3), Block: 32}
	for want, spoil := range map[string]func(*tensile.Quantized){
		"int4 or uint4":    func(q *tensile.Quantized) { q.Levels = tensor.New(i8, 40, 3) },
		"[K, N]":           func(q *tensile.Quantized) { q.Levels = tensor.New(tensor.Int4, 40) },
		"multiple of 8":    func(q *tensile.Quantized) { q.Block = 20 },
		"a block of 0":     func(q *tensile.Quantized) { q.Block = 0 },
		"the scales are":   func(q *tensile.Quantized) { q.Scales = tensor.Tensor{} },
		"the scales:":      func(q *tensile.Quantized) { q.Scales = tensor.New(f32, 3, 3) },
		"the zero points:": func(q *tensile.Quantized) { q.Zeros = tensor.New(f32, 2, 2) },
		"zero points are":  func(q *tensile.Quantized) { q.Zeros = tensor.New(tensor.Uint4, 2, 3) },
	} {
		bad := good
		spoil(&bad)
		if _, err := tensile.PackQuantized(nil, bad); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}

	packed, err := tensile.PackQuantized(nil, good)
	must(t, err)
	defer packed.Close()
	c, a := tensor.New(f32, 1, 3), tensor.New(f32, 1, 40)
	p := problem.Contraction{C: c.Layout, A: a.Layout, B: packed.Layout(), QuantizedB: packed.Quantization()}
	if _, err := tensile.Plan(nil, p); err == nil {
		t.Error("planned a quantised B that is not packed")
	}
	p.PackedB, p.QuantizedB.Block = true, 16
	k, err := tensile.Plan(nil, p)
	must(t, err)
	if err := k.Run(nil, tensile.Memory(c.Span()), tensile.Memory(a.Span()), packed.Arg()); !errors.Is(err, tensile.ErrInvalid) {
		t.Errorf("running with another block gave %v", err)
	}
}
