package tensile_test

import (
	"slices"
	"testing"

	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

func TestTransform(t *testing.T) { runCases(t, transformCases(), largePointwise) }

// A retiling describes a Transform.
type retiling struct {
	y, x     tensor.Layout
	in, out  [2]int // the sides of a tile
	slides   []problem.Slide
	epilogue epilogue
}

// mixing returns out formulas over in elements, which tell every element from every other.
func mixing(t tensor.DType, in, out int) (formulas []formula, values []expr.Expr) {
	for i := range out {
		f := result(i%in, t)
		for j := 0; j < in; j += 1 + i%2 {
			f = add(f, mul(constant(t.Compute(), float64((i+2*j)%5-2)), result(j, t)))
		}
		formulas, values = append(formulas, f), append(values, f.expr)
	}
	return formulas, values
}

// element returns what x holds at a row and column of a tile.
func (r retiling) element(x *operand, tile []int, row, col int) number {
	if r.slides == nil {
		return x.at([]int{tile[0], tile[1], tile[2], row, col, tile[3]})
	}
	if pixel, inside, _ := tapped(r.slides, r.x, tile[1:3], []int{row, col}); inside {
		return x.at([]int{tile[0], pixel[0], pixel[1], tile[3]})
	}
	return number{}
}

func (r retiling) named(name string) testCase {
	declaredEpilogue, final, inputs := r.epilogue.resolve(r.x.DType(), r.y)
	down, downValues := mixing(r.x.DType(), r.in[0], r.out[0])
	across, acrossValues := mixing(r.x.DType(), r.in[1], r.out[1])
	p := problem.Transform{Y: r.y, X: r.x, Down: downValues, Across: acrossValues, Slides: r.slides, Epilogue: declaredEpilogue}
	return testCase{name, p, r.y.Len() * r.in[0] * r.in[1], func(t *trial) {
		y, x, ins := t.output(r.y), t.input(input{layout: r.x}), t.inputs(inputs)
		for at := range indices(y.shape) {
			tile, within := []int{at[0], at[1] / r.out[0], at[2] / r.out[1], at[3]}, []int{at[1] % r.out[0], at[2] % r.out[1]}
			if len(at) > len(tile) {
				tile, within = []int{at[0], at[1], at[2], at[5]}, at[3:5]
			}
			line, column := make([]number, r.in[1]), make([]number, r.in[0])
			for col := range line {
				for row := range column {
					column[row] = r.element(x, tile, row, col)
				}
				line[col] = down[within[0]].eval(nil, column)
			}
			y.expect(at, final.eval(read(nil, ins, at), []number{across[within[1]].eval(nil, line)}))
		}
	}}
}

func cutting(t tensor.DType, channels int) retiling {
	return retiling{
		y: dense(t.Compute(), 2, 2, 3, 6, 5, channels), x: dense(t, 2, 5, 7, channels), in: [2]int{6, 4}, out: [2]int{6, 5},
		slides: []problem.Slide{{Taps: 6, Stride: 4, Pad: 1}, {Taps: 4, Stride: 3, Pad: 5}},
	}
}

func joining(t tensor.DType, channels int, e epilogue) retiling {
	return retiling{y: dense(t, 2, 7, 5, channels), x: dense(t.Compute(), 2, 2, 2, 6, 4, channels), in: [2]int{6, 4}, out: [2]int{4, 3}, epilogue: e}
}

func transformCases() []testCase {
	cases := []testCase{
		retiling{y: dense(f32, 1, 1, 3, 1, 8, 20), x: dense(f32, 1, 1, 3, 1, 3, 20), in: [2]int{1, 3}, out: [2]int{1, 8}}.named("tiles"),
		cutting(f16, 19).named("cut-float16"), joining(f16, 19, biasReLU).named("join-float16"), cutting(f64, 11).named("cut-float64"),
		joining(f32, 1031, biasReLU).named("large-join"),
	}
	for _, channels := range []int{0, 1, 16, 35} {
		cases = append(cases, cutting(f32, channels).named(label("cut", channels)), joining(f32, channels, biasReLU).named(label("join", channels)))
	}
	for _, s := range styles {
		r := cutting(f32, 9)
		r.y, r.x = s.apply(r.y), s.apply(r.x)
		cases = append(cases, r.named("cut-"+s.name))
	}
	for _, e := range epilogues {
		if !testing.Short() || slices.Contains([]string{"alpha-beta", "position"}, e.name) {
			cases = append(cases, joining(f32, 19, e.make).named("epilogue-"+e.name))
		}
	}
	return cases
}

func TestTransformRefuses(t *testing.T) {
	for name, change := range map[string]func(*problem.Transform){
		"two images":      func(p *problem.Transform) { p.Y = p.X },
		"no slides":       func(p *problem.Transform) { p.Slides = nil },
		"dilation":        func(p *problem.Transform) { p.Slides[0].Dilation = 2 },
		"too few values":  func(p *problem.Transform) { p.Down = p.Down[1:] },
		"a long side":     func(p *problem.Transform) { p.Slides[1].Taps = 9 },
		"past the line":   func(p *problem.Transform) { p.Across[0] = expr.Result(4, f32) },
		"an input":        func(p *problem.Transform) { p.Across[0] = expr.Arg(0, f32) },
		"another type":    func(p *problem.Transform) { p.Across[0] = expr.Int(f64, 1) },
		"uncovered image": func(p *problem.Transform) { p.Y, p.X, p.Slides = dense(f32, 2, 13, 15, 3), p.Y, nil },
	} {
		p := cutting(f32, 3).named(name).problem.(problem.Transform)
		change(&p)
		if _, err := tensile.Plan(nil, p); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}
