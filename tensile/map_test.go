package tensile_test

import (
	"slices"
	"testing"

	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

func TestMap(t *testing.T) { runCases(t, mapCases(), largePointwise) }

func mapping(name string, inputs []input, outputs ...output) testCase {
	p := problem.Map{Outputs: declaredOutputs(outputs), Inputs: declared(inputs)}
	return testCase{name, p, outputs[0].layout.Len(), func(t *trial) {
		for _, out := range outputs {
			t.output(out.layout)
		}
		ins := t.inputs(inputs)
		var args []number
		for index := range indices(outputs[0].layout.Shape()) {
			args = read(args, ins, index)
			for i, out := range outputs {
				t.operands[i].expect(index, out.value.eval(args, nil))
			}
		}
	}}
}

func copying(name string, dst, src tensor.Layout) testCase {
	return mapping(name, memory(src), output{dst, arg(0, src.DType())})
}

// blend is x·y + x, which tells its operands apart.
func blend(name string, out, x, y tensor.Layout) testCase {
	a, b := arg(0, x.DType()), arg(1, y.DType())
	return mapping(name, memory(x, y), output{out, add(mul(a, b), a)})
}

func mapCases() []testCase {
	var cases []testCase
	for _, n := range []int{0, 1, 3, 7, 8, 9, 16, 31, 33, 64, 127, 257, 1024, 4099, 300_007} {
		l := dense(f32, n)
		cases = append(cases, blend(label("vector", n), l, l, l))
	}
	for _, t := range allTypes {
		l := dense(t, 5, 37)
		cases = append(cases, copying("transpose-"+t.String(), dense(t, 35, 67), transposed(dense(t, 35, 67))))
		if t != boolean {
			cases = append(cases, blend("type-"+t.String(), padded(l), l, dense(t, 37)))
		}
	}
	for _, s := range styles {
		l := dense(f32, 3, 19, 45)
		cases = append(cases, blend("in-"+s.name, l, s.apply(l), l), blend("out-"+s.name, s.apply(l), l, s.apply(l)))
	}
	return slices.Concat(cases, mapShapeCases(), mapOperandCases())
}

func mapShapeCases() []testCase {
	m, deep, big := dense(f32, 13, 29), dense(f32, 2, 3, 2, 3, 2, 3, 2, 5), dense(f32, 517, 389)
	image := dense(f32, 2, 9, 11, 3)
	return []testCase{
		blend("rank0", dense(f32), dense(f32), dense(f32)),
		blend("ones", dense(f32, 1, 1, 1), dense(f32, 1), dense(f32)),
		blend("empty-axis", dense(f32, 3, 0, 5), dense(f32, 3, 0, 5), dense(f32, 5)),
		blend("broadcast-row", m, m, dense(f32, 29)),
		blend("broadcast-column", m, m, dense(f32, 13, 1)),
		blend("broadcast-one", m, dense(f32, 1), m),
		blend("broadcast-outer", m, dense(f32, 13, 1), dense(f32, 29)),
		blend("broadcast-middle", dense(f32, 3, 5, 7, 9), dense(f32, 3, 1, 7, 1), dense(f32, 5, 1, 9)),
		blend("zero-stride", m, repeated(m), scaled(m, 0, 1)),
		blend("overlapping-input", m, tensor.Strided(f32, []int{13, 29}, []int{1, 1}), m),
		blend("short-rows", dense(f32, 1001, 3), dense(f32, 1001, 3), dense(f32, 3)),
		blend("aligned-rows", dense(f32, 24, 64), dense(f32, 24, 64), dense(f32, 64)),
		blend("aligned-half", dense(f16, 24, 64), dense(f16, 24, 64), dense(f16, 24, 1)),
		blend("rank8", deep, ordered(deep, 1, 7, 6, 5, 4, 3, 2, 1, 0), backwards(deep)),
		copying("to-channels-first", channelsFirst(image), image),
		copying("to-channels-last", image, channelsFirst(image)),
		copying("heads", dense(f32, 2, 4, 9, 32), ordered(dense(f32, 2, 4, 9, 32), 0, 0, 2, 1, 3)),
		copying("transpose-aligned", dense(f32, 2, 64, 128), transposed(dense(f32, 2, 64, 128))),
		copying("transpose-narrowing", dense(f16, 33, 70), transposed(dense(f32, 33, 70))),
		copying("transpose-half", dense(f16, 70, 131), transposed(dense(f16, 70, 131))),
		copying("large-transpose", big, transposed(big)),
		blend("large-broadcast", padded(big), big, dense(f32, 517, 1)),
		blend("large-two-rows", dense(f32, 2, 150_001), padded(dense(f32, 2, 150_001)), dense(f32, 2, 1)),
		blend("large-many-rows", dense(f32, 70_001, 2), padded(dense(f32, 70_001, 2)), dense(f32, 2)),
	}
}

func mapOperandCases() []testCase {
	m := dense(f32, 13, 29)
	x, y, z := arg(0, f32), arg(1, f32), arg(2, f32)
	as := func(t tensor.DType) tensor.Layout { return dense(t, 13, 29) }

	// Every input stays live until the end, which is more than any processor has registers.
	crowd := slices.Repeat(memory(m), problem.MaxOperands-1)
	total := x
	for i := 1; i < len(crowd); i++ {
		total = add(total, arg(i, f32))
	}
	spill := total
	for i := range crowd {
		spill = add(spill, mul(total, arg(i, f32)))
	}
	cases := []testCase{
		mapping("fill", nil, output{padded(m), constant(f32, 2.5)}),
		mapping("unused-input", memory(m, m), output{m, y}),
		mapping("only-scalars", []input{scalar(f32), scalar(f32)}, output{m, sub(x, y)}),
		mapping("axpy-in-place", []input{scalar(f32), {layout: m}, {layout: padded(m), inPlace: true}}, output{padded(m), add(mul(x, y), z)}),
		mapping("in-place-tail", []input{{layout: dense(f32, 1003), inPlace: true}}, output{dense(f32, 1003), add(x, constant(f32, 1))}),
		mapping("in-place-transposed-addend", []input{{layout: m, inPlace: true}, {layout: transposed(m)}}, output{m, add(x, y)}),
		mapping("in-place-two-outputs", []input{{layout: m, inPlace: true}, {layout: m}}, output{m, y}, output{m, x}),
		mapping("outputs", memory(m, m), output{m, add(x, y)}, output{transposed(as(f16)), mul(x, y)},
			output{padded(as(boolean)), less(x, y)}, output{backwards(as(f64)), x}, output{m, add(x, y)}),
		mapping("where", memory(as(boolean), m, dense(f32, 29)), output{m, choose(arg(0, boolean), y, z)}),
		mapping("where-broadcast", memory(dense(boolean, 13, 1), as(i64), dense(i64)), output{as(i64), choose(arg(0, boolean), arg(1, i64), arg(2, i64))}),
		mapping("mixed-types", memory(as(u8), as(bf16), as(f64)), output{as(f16), add(mul(cast(arg(0, u8), f32), arg(1, bf16)), cast(arg(2, f64), f32))}),
		mapping("activations", memory(m, m), output{m, add(gelu(x), mul(tanh(y), exp(smaller(x, y))))}),
		mapping("rare-function", memory(m, m), output{m, larger(sin(x), y)}),
		mapping("most-operands", crowd, output{m, spill}),
		mapping("iota", []input{position(dense(i64, 1003), 1<<40)}, output{dense(i64, 1003), arg(0, i64)}),
		mapping("position-strides", []input{position(tensor.Strided(i32, []int{13, 29}, []int{100, -3}), -7)}, output{transposed(as(i32)), arg(0, i32)}),
		mapping("triangle", []input{position(dense(i32, 13, 1), 2), position(dense(i32, 29), 0), {layout: m}},
			output{m, choose(less(arg(1, i32), arg(0, i32)), z, constant(f32, 0))}),
		mapping("large-position", []input{position(dense(i32, 200_003), 5)}, output{dense(f32, 200_003), arg(0, i32)}),
	}
	var scalars []input
	var outputs []output
	for i, t := range []tensor.DType{boolean, i8, u16, i32, u32, i64, f16, bf16, f32, f64, c64, c128} {
		scalars, outputs = append(scalars, scalar(t)), append(outputs, output{dense(t, 19), arg(i, t)})
	}
	return append(cases, mapping("scalar-types", scalars, outputs...))
}
