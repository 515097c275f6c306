package tensile_test

import (
	"math"
	"slices"
	"testing"

	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

func TestReduce(t *testing.T) { runCases(t, reduceCases(), largePointwise) }

type pass struct {
	op    problem.Combiner
	value formula
}

// reduction reduces the last axes of its first input's shape.
func reduction(name string, axes int, inputs []input, passes []pass, outputs ...output) testCase {
	shape := inputs[0].layout.Shape()
	p := problem.Reduce{Shape: shape, Axes: axes, Outputs: declaredOutputs(outputs), Inputs: declared(inputs)}
	for _, step := range passes {
		p.Passes = append(p.Passes, problem.Pass{Op: step.op, Value: step.value.expr})
	}
	outer, inner := shape[:len(shape)-axes], shape[len(shape)-axes:]
	return testCase{name, p, inputs[0].layout.Len(), func(t *trial) {
		for _, out := range outputs {
			t.output(out.layout)
		}
		ins := t.inputs(inputs)
		for row := range indices(outer) {
			var places [][]int
			var args [][]number
			for within := range indices(inner) {
				index := slices.Concat(row, within)
				places, args = append(places, index), append(args, read(nil, ins, index))
			}
			results := makePasses(passes, args)
			if len(args) == 0 {
				places, args = [][]int{slices.Concat(row, make([]int, axes))}, [][]number{nil}
			}
			for i, out := range outputs {
				count := len(places)
				if out.layout.Len() == 0 {
					count = 0
				} else if !slices.Equal(out.layout.Shape(), shape) {
					count = 1
				}
				for j := range count {
					t.operands[i].expect(places[j], out.value.eval(args[j], results))
				}
			}
		}
	}}
}

func makePasses(passes []pass, args [][]number) []number {
	var results []number
	terms := make([]number, len(args))
	for _, step := range passes {
		for i := range args {
			terms[i] = step.value.eval(args[i], results)
		}
		results = append(results, combined(step.op, step.value.expr.Type(), terms))
	}
	return results
}

// perRow is the dense layout with an element for each row of l.
func perRow(t tensor.DType, l tensor.Layout, axes int) tensor.Layout {
	return dense(t, append(l.Shape()[:l.Rank()-axes], slices.Repeat([]int{1}, axes)...)...)
}

// folding combines x with each of ops, into an output each.
func folding(name string, x input, axes int, ops ...problem.Combiner) testCase {
	t := x.layout.DType()
	var passes []pass
	var outputs []output
	for i, op := range ops {
		passes = append(passes, pass{op, arg(0, t)})
		outputs = append(outputs, output{perRow(t.Compute(), x.layout, axes), result(i, t)})
	}
	return reduction(name, axes, []input{x}, passes, outputs...)
}

func total(name string, x tensor.Layout, axes int) testCase {
	return folding(name, input{layout: x}, axes, problem.Sum)
}

func softmax(name string, y tensor.Layout, x input) testCase {
	t := y.DType()
	power := exp(sub(arg(0, t), result(0, t)))
	return reduction(name, 1, []input{x}, []pass{{problem.Max, arg(0, t)}, {problem.Sum, power}}, output{y, div(power, result(1, t))})
}

func layerNorm(name string, x input) testCase {
	l, t := x.layout, x.layout.DType()
	count := scalar(t.Compute())
	count.fill = oneOf(float64(l.Dim(-1)))
	mean := div(result(0, t), arg(3, t))
	centred := sub(arg(0, t), mean)
	deviation := sqrt(add(div(result(1, t), arg(3, t)), constant(t, 1e-5)))
	return reduction(name, 1, []input{x, {layout: dense(t, l.Dim(-1))}, {layout: dense(t, l.Dim(-1))}, count},
		[]pass{{problem.Sum, arg(0, t)}, {problem.Sum, mul(centred, centred)}},
		output{l, add(mul(div(centred, deviation), arg(1, t)), arg(2, t))}, output{perRow(t.Compute(), l, 1), mean})
}

// argMax finds the first of the largest.
func argMax(name string, x tensor.Layout, index tensor.DType) testCase {
	t := x.DType()
	candidate := choose(equal(arg(0, t), result(0, t)), arg(1, index), constant(index, 1<<30))
	return reduction(name, 1, []input{{layout: x}, position(dense(index, x.Dim(-1)), 0)},
		[]pass{{problem.Max, arg(0, t)}, {problem.Min, candidate}}, output{perRow(index, x, 1), result(1, index)})
}

// gemv is y = alpha·A·x + y, in place.
func gemv(name string, a tensor.Layout) testCase {
	t := a.DType()
	y := spread(dense(t, a.Dim(0), 1))
	return reduction(name, 1, []input{{layout: a}, {layout: dense(t, a.Dim(1))}, scalar(t), {layout: y, inPlace: true}},
		[]pass{{problem.Sum, mul(arg(0, t), arg(1, t))}}, output{y, add(mul(arg(2, t), result(0, t)), arg(3, t))})
}

// storing keeps the terms that it sums, in y, which the input may be.
func storing(name string, y tensor.Layout, x input, axes int) testCase {
	t := y.DType()
	term := add(arg(0, t), arg(0, t))
	return reduction(name, axes, []input{x}, []pass{{problem.Sum, term}, {problem.Max, arg(0, t)}},
		output{y, term}, output{perRow(t.Compute(), y, axes), result(0, t)}, output{perRow(t.Compute(), y, axes), result(1, t)})
}

func storingCases() (cases []testCase) {
	for _, s := range [][]int{{1, 1}, {7, 1}, {1, 7}, {19, 53}, {2, 9001}, {64, 700}, {3, 70_001}} {
		l, columns := dense(f32, s...), transposed(dense(f32, s...))
		cases = append(cases, storing(label("storing", s...), l, input{layout: l, inPlace: true}, 1),
			storing(label("storing-columns", s...), columns, input{layout: columns, inPlace: true}, 1))
	}
	m, half, planes := dense(f32, 19, 53), transposed(dense(f16, 16, 1100)), ordered(dense(f32, 5, 3, 70), 0, 1, 0, 2)
	x := arg(0, f32)
	return append(cases,
		storing("storing-half", half, input{layout: half}, 1),
		storing("storing-planes", planes, input{layout: planes}, 2),
		storing("storing-transposed", transposed(m), input{layout: m}, 1),
		storing("storing-from-transposed", m, input{layout: transposed(m)}, 1),
		reduction("storing-in-the-last-round", 1, []input{{layout: m, inPlace: true}}, []pass{{problem.Max, x}, {problem.Sum, sub(x, result(0, f32))}},
			output{m, add(x, x)}, output{perRow(f32, m, 1), result(1, f32)}))
}

// relayCases have four readings of a row, the last of which needs values and results from each of the others.
// Rows may be fewer than the readings.
func relayCases() (cases []testCase) {
	for _, s := range [][]int{{1, 37}, {2, 150}, {3, 5}, {70, 83}} {
		l := dense(f32, s...)
		twice := add(arg(0, f32), arg(0, f32))
		below := sub(twice, result(0, f32))
		above := sub(add(below, arg(1, f32)), result(1, f32))
		cases = append(cases, reduction(label("relay", s...), 1, []input{{layout: l, inPlace: true}, {layout: perRow(f32, l, 1)}},
			[]pass{{problem.Max, twice}, {problem.Min, below}, {problem.Max, above}},
			output{l, add(add(twice, below), sub(above, result(2, f32)))}, output{perRow(f32, l, 1), add(result(0, f32), arg(1, f32))}))
	}
	return cases
}

func reduceCases() []testCase {
	var cases []testCase
	for _, s := range [][]int{
		{1, 1}, {5, 2}, {3, 7}, {67, 16}, {9, 33}, {4, 128}, {3, 257}, {2, 1031}, {1, 4096}, {2, 20_011}, {1031, 3},
		{0, 5}, {1, 400_009}, {3, 70_001}, {70_001, 3}, {601, 389},
	} {
		l := dense(f32, s...)
		cases = append(cases, total(label("rows", s...), l, 1), total(label("columns", s...), transposed(l), 1),
			softmax(label("softmax", s...), l, input{layout: l}))
	}
	for _, t := range allTypes {
		x, ops := input{layout: dense(t, 5, 77)}, []problem.Combiner{problem.Sum, problem.Min, problem.Max}
		if t == boolean {
			x.layout, ops = dense(t, 77, 3), ops[1:]
		} else if t.IsComplex() {
			ops = ops[:1]
		}
		cases = append(cases, folding("type-"+t.String(), x, 1, ops...))
		if t == t.Compute() {
			cases = append(cases, folding("identity-"+t.String(), input{layout: dense(t, 3, 0)}, 1, ops...))
		}
	}
	for _, s := range styles {
		l := dense(f32, 3, 11, 45)
		cases = append(cases, total("sum-"+s.name, s.apply(l), 2), softmax("softmax-"+s.name, s.apply(l), input{layout: s.apply(l)}))
	}
	return slices.Concat(cases, reduceUseCases(), storingCases(), relayCases(), totalsCases())
}

func reduceUseCases() []testCase {
	m, cube, long := dense(f32, 19, 53), dense(f32, 4, 5, 6, 7), dense(f32, 2, 9001)
	x, inf := arg(0, f32), math.Inf(1)
	sum := []pass{{problem.Sum, x}}
	chain := sum
	for i := range 7 {
		chain = append(chain, pass{problem.Max, add(x, result(i, f32))})
	}
	return []testCase{
		total("rank0", dense(f32), 0),
		total("no-axes", m, 0),
		total("all-axes", padded(cube), 4),
		total("interleaved-axes", ordered(cube, 1, 2, 0, 3, 1), 2),
		total("global-pool", ordered(dense(f32, 2, 40, 7, 7), 0, 0, 2, 3, 1), 2),
		total("large-channels", ordered(dense(f32, 5, 16, 1501), 0, 1, 0, 2), 2),
		total("zero-stride", scaled(m, 0, 1), 1),
		total("half-sums-in-float", dense(f16, 2, 9001), 1),
		folding("negative-max", input{layout: m, fill: shifted(-10)}, 1, problem.Max),
		folding("positive-min", input{layout: m, fill: shifted(10)}, 1, problem.Min),
		folding("nan", input{layout: m, fill: rarely(math.NaN(), 70)}, 1, problem.Min, problem.Max, problem.Sum),
		folding("nan-columns", input{layout: transposed(m), fill: rarely(math.NaN(), 70)}, 1, problem.Min, problem.Max, problem.Sum),
		folding("nan-long", input{layout: long, fill: rarely(math.NaN(), 9000)}, 1, problem.Max),
		folding("infinities", input{layout: dense(f32, 40, 2), fill: oneOf(inf, -inf, 1)}, 1, problem.Min, problem.Max, problem.Sum),
		folding("product", input{layout: m, fill: oneOf(1, -1, 1, -1, 2, 0.5)}, 1, problem.Product),
		folding("product-int64", input{layout: dense(i64, 5, 37), fill: oneOf(1, -1, 2)}, 1, problem.Product),
		folding("product-complex", input{layout: dense(c128, 5, 9)}, 1, problem.Product),
		folding("product-identity", input{layout: dense(f32, 3, 0)}, 1, problem.Product),
		reduction("no-passes", 1, memory(m), nil, output{m, add(x, x)}),
		reduction("most-passes", 1, memory(m), chain, output{perRow(f32, m, 1), result(7, f32)}),
		reduction("count", 1, memory(m), []pass{{problem.Sum, constant(i32, 1)}}, output{perRow(i32, m, 1), result(0, i32)}),
		reduction("wider-sum", 1, memory(m), []pass{{problem.Sum, cast(x, f64)}}, output{backwards(perRow(f16, m, 1)), result(0, f64)}),
		reduction("empty-rows-two-outputs", 1, memory(dense(f32, 3, 0)), sum, output{dense(f32, 3, 0), x}, output{dense(f32, 3, 1), result(0, f32)}),
		reduction("per-row-in-place", 1, []input{{layout: m}, {layout: perRow(f32, m, 1), inPlace: true}}, sum,
			output{perRow(f32, m, 1), add(result(0, f32), arg(1, f32))}, output{m, sub(x, arg(1, f32))}),
		reduction("position-two-axes", 2, []input{{layout: ordered(cube, 0, 0, 1, 3, 2)}, position(dense(i32, 4, 5, 6, 7), 3)},
			[]pass{{problem.Sum, mul(x, cast(arg(1, i32), f32))}}, output{perRow(f32, cube, 2), result(0, f32)}),
		softmax("softmax-in-place", m, input{layout: m, inPlace: true}),
		softmax("softmax-in-place-long", long, input{layout: long, inPlace: true}),
		softmax("softmax-to-transposed", transposed(m), input{layout: m}),
		softmax("softmax-masked", m, input{layout: m, fill: rarely(-inf, 3)}),
		softmax("softmax-far-from-zero", m, input{layout: m, fill: shifted(-500)}),
		softmax("softmax-half", dense(f16, 7, 128), input{layout: dense(f16, 7, 128)}),
		softmax("softmax-float64", dense(f64, 7, 45), input{layout: dense(f64, 7, 45)}),
		softmax("softmax-empty", dense(f32, 3, 0), input{layout: dense(f32, 3, 0)}),
		layerNorm("layernorm", input{layout: dense(f32, 9, 384)}),
		layerNorm("layernorm-half", input{layout: dense(f16, 3, 768)}),
		layerNorm("layernorm-half-short", input{layout: dense(f16, 9, 200)}),
		layerNorm("layernorm-chunks-of-columns", input{layout: transposed(dense(f32, 24, 37))}),
		layerNorm("layernorm-long-half-columns", input{layout: transposed(dense(f16, 16, 1100))}),
		argMax("argmax-chunks-of-columns", transposed(dense(f32, 72, 300)), i64),
		layerNorm("layernorm-in-place", input{layout: m, inPlace: true}),
		layerNorm("layernorm-columns", input{layout: transposed(m)}),
		layerNorm("layernorm-bfloat16", input{layout: dense(bf16, 5, 770)}),
		layerNorm("layernorm-far-from-zero", input{layout: m, fill: shifted(10_000)}),
		layerNorm("large-layernorm", input{layout: dense(f32, 197, 768)}),
		argMax("argmax", m, i32),
		argMax("argmax-columns", transposed(m), i64),
		argMax("argmax-backwards", backwards(long), i64),
		argMax("large-argmax", dense(f32, 1, 200_003), i32),
		gemv("gemv", padded(m)),
		gemv("gemv-transposed", transposedPadded(m)),
		gemv("gemv-complex", dense(c64, 19, 53)),
		gemv("large-gemv-transposed", transposed(dense(f64, 517, 389))),
	}
}
