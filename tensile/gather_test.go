package tensile_test

import (
	"slices"
	"testing"

	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

func TestGather(t *testing.T) { runCases(t, gatherCases(), largePointwise) }

type indexed struct {
	size, stride int
	index        formula
}

func gathering(name string, out, source tensor.Layout, inputs []input, axes ...indexed) testCase {
	p := problem.Gather{Name: name, Out: out, Source: source, Inputs: declared(inputs)}
	// The source's memory is that of a tensor with the indexed axes in front of its own.
	var shape, strides []int
	for _, axis := range axes {
		p.Axes = append(p.Axes, problem.Indexed{Size: axis.size, Stride: axis.stride, Index: axis.index.expr})
		shape, strides = append(shape, axis.size), append(strides, axis.stride)
	}
	whole := tensor.Strided(source.DType(), append(shape, source.Shape()...), append(strides, source.Strides()...))
	return testCase{name, p, out.Len(), func(t *trial) {
		dst, src, ins := t.output(out), t.input(input{layout: whole}), t.inputs(inputs)
		var args []number
		var from []int
		for index := range indices(out.Shape()) {
			args, from = read(args, ins, index), from[:0]
			for _, axis := range axes {
				from = append(from, int(real(axis.index.eval(args, nil).x)))
			}
			dst.expect(index, src.at(append(from, index[len(index)-source.Rank():]...)))
		}
	}}
}

// embedding takes rows of a table of 50.
func embedding(name string, out tensor.Layout, index tensor.DType) testCase {
	ids := input{layout: dense(index, out.Dim(0), 1), fill: between(0, 50)}
	return gathering(name, out, dense(out.DType(), out.Dim(1)), []input{ids}, indexed{50, out.Dim(1), arg(0, index)})
}

func gatherCases() []testCase {
	var cases []testCase
	for _, t := range []tensor.DType{boolean, i8, f16, u32, f32, i64, c64, c128} {
		cases = append(cases, embedding("type-"+t.String(), dense(t, 11, 37), i64))
	}
	for _, s := range [][]int{{0, 5}, {5, 0}, {1, 1}, {301, 1}, {7, 384}, {2, 5003}, {701, 384}, {150_001, 1}} {
		cases = append(cases, embedding(label("embedding", s...), dense(f32, s...), i32))
	}
	for _, s := range styles {
		cases = append(cases, embedding("out-"+s.name, s.apply(dense(f32, 11, 37)), i32))
	}
	m, i, j := dense(f32, 13, 29), arg(0, i32), arg(1, i32)
	ids := func(low, high int, shape ...int) input {
		return input{layout: dense(i32, shape...), fill: between(low, high)}
	}
	rows := tensor.Strided(f32, []int{13, 1}, []int{17, 0})
	coordinates := []input{position(dense(i32, 13, 1), -2), position(dense(i32, 29), -3)}
	clamp := func(x formula, last float64) formula {
		return smaller(larger(x, constant(i32, 0)), constant(i32, last))
	}
	two := constant(i32, 2)
	offset := scalar(i32)
	offset.fill = between(0, 9)
	return slices.Concat(cases, []testCase{
		gathering("no-axes", m, transposed(m), nil),
		gathering("rank0", dense(f32), dense(f32), []input{ids(0, 9)}, indexed{9, 1, i}),
		gathering("columns", m, rows, []input{ids(0, 17, 29)}, indexed{17, 1, i}),
		gathering("elements", m, rows, []input{ids(0, 17, 13, 29)}, indexed{17, 1, i}),
		gathering("from-the-end", m, rows, []input{ids(-17, 17, 29)},
			indexed{17, 1, choose(less(i, constant(i32, 0)), add(i, constant(i32, 17)), i)}),
		gathering("negative-strides", m, backwards(dense(f32, 29)), []input{ids(0, 9, 13, 1)}, indexed{9, -31, i}),
		gathering("zero-stride", m, dense(f32, 29), []input{ids(0, 9, 13, 1)}, indexed{9, 0, i}),
		gathering("strided-source", m, scaled(dense(f32, 29), 9, 0), []input{ids(0, 9, 13, 1)}, indexed{9, 1, i}),
		gathering("two-indices", m, dense(f32, 29), []input{ids(0, 4, 13, 1), ids(0, 5, 13, 1)}, indexed{4, 150, i}, indexed{5, 30, j}),
		gathering("byte-indices", m, dense(f32), []input{{layout: dense(u8, 13, 29), fill: between(0, 256)}}, indexed{256, 1, arg(0, u8)}),
		gathering("scalar-index", m, m, []input{offset}, indexed{9, 13 * 29, i}),
		gathering("constant-index", m, m, nil, indexed{3, 13 * 29, two}),
		gathering("edge-padding", m, dense(f32), coordinates, indexed{9, 23, clamp(i, 8)}, indexed{23, 1, clamp(j, 22)}),
		gathering("upsample", dense(f32, 2, 10, 14, 19), tensor.Strided(f32, []int{2, 1, 1, 19}, []int{665, 0, 0, 1}),
			[]input{position(dense(i32, 10, 1, 1), 0), position(dense(i32, 14, 1), 0)}, indexed{5, 133, div(i, two)}, indexed{7, 19, div(j, two)}),
		gathering("in-place-indices", dense(i32, 13, 29), dense(i32), []input{{layout: dense(i32, 13, 29), fill: between(0, 99), inPlace: true}}, indexed{99, 1, i}),
	})
}
