package tensile_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

func TestReduceWindow(t *testing.T) { runCases(t, reduceWindowCases(), largePointwise) }

// reduceWindow returns a case over [batch, spatial…, channels] whose first input gives the
// image. The first atTap inputs are read at the tap.
func reduceWindow(name string, slides []problem.Slide, transposed bool, atTap int, inputs []input, passes []pass, outputs ...output) testCase {
	image, out := inputs[0].layout, outputs[0].layout
	p := problem.ReduceWindow{
		Image: image.Shape(), Slides: slices.Concat([]problem.Slide{{}}, slides, []problem.Slide{{}}), Transposed: transposed,
		Outputs: declaredOutputs(outputs), Inputs: declared(inputs), AtTap: []int{0, 1, 2}[:atTap],
	}
	for _, step := range passes {
		p.Passes = append(p.Passes, problem.Pass{Op: step.op, Value: step.value.expr})
	}
	// The oracle always walks forward, and a transposed window collects at the other end.
	from, to := out, image
	if transposed {
		from, to = image, out
	}
	return testCase{name, p, from.Len() * dense(f32, tapsOf(slides)...).Len(), func(t *trial) {
		for _, o := range outputs {
			t.output(o.layout)
		}
		ins, rows := t.inputs(inputs), map[int][][]number{}
		for at := range indices(from.Shape()) {
			for tap := range indices(tapsOf(slides)) {
				pixel, inside, _ := tapped(slides, to, at[1:], tap)
				here, there := at, slices.Concat(at[:1], pixel, at[len(at)-1:])
				if transposed {
					here, there = there, here
				}
				if inside {
					row := t.operands[0].place(here)
					rows[row] = append(rows[row], append(read(nil, ins[:atTap], there), read(nil, ins[atTap:], here)...))
				}
			}
		}
		for at := range indices(out.Shape()) {
			results := makePasses(passes, rows[t.operands[0].place(at)])
			args := append(make([]number, atTap), read(nil, ins[atTap:], at)...)
			for i, o := range outputs {
				t.operands[i].expect(at, o.value.eval(args, results))
			}
		}
	}}
}

// largestAndWhere gives each window's maximum, and the first position that holds it.
func largestAndWhere(name string, g geometry, t tensor.DType, channels int, laid style) testCase {
	x, y := images(t, 2, g.image, channels), images(t, 2, g.positions(), channels)
	inputs := []input{{layout: laid(x), fill: between(-3, 3)}, position(images(i32, 1, g.image, 1), 5)}
	where := choose(equal(arg(0, t), result(0, t)), arg(1, i32), constant(i32, 1000))
	passes := []pass{{problem.Max, arg(0, t)}, {problem.Min, where}}
	return reduceWindow(name, g.slides, false, 2, inputs, passes, output{laid(y), result(0, t)}, output{laid(dense(i32, y.Shape()...)), result(1, i32)})
}

// sentBack weights the taps of a transposed window by inputs at both of its ends.
func sentBack(name string, g geometry, t tensor.DType, channels int, laid style) testCase {
	x, y := laid(images(t, 2, g.image, channels)), laid(images(t, 2, g.positions(), channels))
	passes := []pass{{problem.Sum, mul(mul(arg(0, t), arg(1, t)), arg(2, t))}}
	return reduceWindow(name, g.slides, true, 2, memory(y, images(t, 1, g.positions(), 1), x), passes, output{x, add(result(0, t), arg(2, t))})
}

func reduceWindowCases() (cases []testCase) {
	common := geometry{name: "stride4-dilation6", image: []int{41}, slides: []problem.Slide{{Taps: 4, Stride: 4, Dilation: 6, Pad: 5}}}
	for _, g := range append([]geometry{common, square("large", 30, 150, 3, 2, 1)}, geometries...) {
		cases = append(cases,
			largestAndWhere("largest-"+g.name, g, f32, 20, plain), largestAndWhere("largest-planar-"+g.name, g, f32, 3, channelsFirst),
			sentBack("transposed-"+g.name, g, f32, 19, plain), sentBack("transposed-planar-"+g.name, g, f32, 3, channelsFirst))
	}
	// Rows of whole chunks, whose neighbours share their taps.
	dilated := geometry{name: "dilated", image: []int{32}, slides: []problem.Slide{{Taps: 3, Stride: 2, Dilation: 3, Pad: 5, PadAfter: 1}}}
	for _, g := range []geometry{dilated, square("3x3-stride2", 5, 24, 3, 2, 1), square("5x5", 3, 16, 5, 1, 2), square("sparse", 5, 16, 2, 4, 0)} {
		for _, t := range []tensor.DType{f32, f16} {
			name := "runs-" + g.name + "-" + t.String()
			cases = append(cases, largestAndWhere("largest-"+name, g, t, 2, channelsFirst), sentBack("transposed-"+name, g, t, 2, channelsFirst))
		}
	}
	for _, g := range longLines {
		cases = append(cases, largestAndWhere("largest-"+g.name, g, f32, 1, plain), sentBack("transposed-"+g.name, g, f32, 1, plain))
	}
	for _, t := range []tensor.DType{f16, f64} {
		cases = append(cases, sentBack("transposed-planar-"+t.String(), longLines[1], t, 2, channelsFirst))
	}
	g, overlapping := square("", 6, 9, 3, 2, 1), geometry{image: []int{11}, slides: []problem.Slide{{Taps: 5, Pad: 2, PadAfter: 2}}}
	return append(cases,
		largestAndWhere("strips", overlapping, f32, 288, plain), sentBack("transposed-strips", overlapping, f32, 384, plain),
		largestAndWhere("float16", g, f16, 16, plain), sentBack("float64", g, f64, 5, padded), sentBack("few-channels", square("", 3, 40, 3, 2, 1), f32, 2, plain),
		largestAndWhere("backwards", g, f32, 5, backwards), sentBack("transposed-backwards", g, f32, 5, backwards))
}

func TestReduceWindowRefuses(t *testing.T) {
	x, value := dense(f32, 4, 4), expr.Arg(0, f32)
	for name, change := range map[string]func(*problem.ReduceWindow){
		"no output":        func(p *problem.ReduceWindow) { p.Outputs = nil },
		"too few slides":   func(p *problem.ReduceWindow) { p.Slides = p.Slides[:1] },
		"another size":     func(p *problem.ReduceWindow) { p.Outputs[0].Layout = dense(f32, 3, 4) },
		"no such input":    func(p *problem.ReduceWindow) { p.AtTap = []int{1} },
		"a tap's input":    func(p *problem.ReduceWindow) { p.Outputs[0].Value = value },
		"negative padding": func(p *problem.ReduceWindow) { p.Slides[1].Pad = -1 },
	} {
		p := problem.ReduceWindow{
			Image: x.Shape(), Slides: []problem.Slide{{}, {Taps: 2}}, Inputs: []problem.Input{{Layout: x}}, AtTap: []int{0},
			Passes: []problem.Pass{{Value: value}}, Outputs: []problem.Output{{Layout: x, Value: expr.Result(0, f32)}},
		}
		_, err := tensile.Plan(nil, p)
		must(t, err)
		change(&p)
		want := tensor.ErrShape
		if name == "negative padding" {
			want = tensile.ErrInvalid
		}
		if _, err := tensile.Plan(nil, p); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", name, err, want)
		}
	}
}
