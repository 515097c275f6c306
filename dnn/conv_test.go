package dnn

import (
	"slices"
	"testing"

	"github.com/shale-go/shale/dnn/internal/conv"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// convolve returns one element of the convolution, by its definition.
func convolve(d *ConvDesc, x, w *array, out []int) float64 {
	group := out[1] / (w.Dim(0) / d.Groups)
	at, tap := slices.Clone(out), slices.Clone(out)
	sum := 0.0
	for index := range indices(w.Shape()[1:]) {
		inside := true
		for i, t := range index[1:] {
			at[2+i] = out[2+i]*d.Stride[i] + t*d.Dilation[i] - d.Pad[i]
			inside = inside && at[2+i] >= 0 && at[2+i] < x.Dim(2+i)
		}
		if inside {
			at[1], tap[0] = group*w.Dim(1)+index[0], out[1]
			copy(tap[1:], index)
			sum += x.at(at) * w.at(tap)
		}
	}
	return sum
}

// randomConv returns a general, a depthwise and a 1×1 convolution in turn.
func randomConv(b bench, trial int) ConvDesc {
	axes := 1 + b.IntN(3)
	in, out, taps := pick(b, 1, 3, 8), pick(b, 1, 5, 18), b.list(axes, 1, 2, 3)
	d := ConvDesc{
		Groups: pick(b, 1, 1, 2, 3), Stride: b.list(axes, 1, 1, 2, 3), Dilation: b.list(axes, 1, 1, 2),
		Pad: b.list(axes, 0, 1, 3), PadAfter: b.list(axes, 0, 1, 2), PackedW: trial%2 == 0,
	}
	layout := b.layout
	switch trial % 3 {
	case 0:
		if trial%4 == 3 {
			layout = b.scattered
		}
	case 1:
		in, out, d.Groups = 1, 1, pick(b, 1, 7, 19)
	case 2:
		taps, d.Stride, d.Pad, d.PadAfter = b.list(axes, 1), b.list(axes, 1), b.list(axes, 0), b.list(axes, 0)
		layout = func(shape ...int) tensor.Layout { return pick(b, tensor.Dense, ChannelsLast)(f32, shape...) }
	}
	image := []int{pick(b, 1, 2), in * d.Groups}
	for i := range axes {
		least := max((taps[i]-1)*d.Dilation[i]+1-d.Pad[i]-d.PadAfter[i], 1)
		image = append(image, least+b.IntN([]int{40, 9, 3}[axes-1]))
	}
	d.X, d.W = layout(image...), b.layout(append([]int{out * d.Groups, in}, taps...)...)
	shape, err := d.OutputShape()
	check(b, err)
	d.Y = layout(shape...)
	return d
}

// checkConv runs d by a solver, with a bias, a residual and a ReLU.
func checkConv(b bench, d ConvDesc, solver *conv.Solver) *Conv {
	x, w := b.random(d.X), b.random(d.W)
	y, bias, residual := b.random(d.Y), b.random(perChannel(d.Y.Shape())), b.random(d.Y)
	args := ConvArgs{X: x.Tensor, W: w.Tensor, Y: y.Tensor}
	d.Epilogue, args.Epilogue = addInputs(bias, residual)
	d.Epilogue.Value = expr.ReLU(d.Epilogue.Value)
	if d.PackedW {
		filter, err := PackFilter(b.h, d, tensor.View(tensor.From(w.memory).Span(), d.W))
		check(b, err)
		defer filter.Close()
		args.W, args.PackedW = tensor.Tensor{}, filter
	}
	plan, err := newConv(b.dev, &d, func(*conv.Problem) *conv.Solver { return solver }, nil)
	check(b, err)
	check(b, plan.Forward(b.h, args))
	b.expect([]any{solver.Name, d}, y, 0, func(index []int) float64 {
		return max(convolve(&d, &x, &w, index)+bias.at(index)+residual.at(index), 0)
	})
	return plan
}

func TestEverySolverMatchesTheDefinition(t *testing.T) {
	eachDevice(t, func(b bench) {
		runs, workspace := map[string]int{}, 0
		for trial := range b.trials(120, 4) {
			d := randomConv(b, trial)
			p, err := d.problem()
			check(b, err)
			for _, solver := range conv.Solvers {
				if solver.Applies(p) {
					workspace += checkConv(b, d, solver).Workspace()
					runs[solver.Name]++
				}
			}
		}
		for _, solver := range conv.Solvers {
			if runs[solver.Name] == 0 {
				b.Errorf("%s never ran", solver.Name)
			}
		}
		if workspace == 0 {
			b.Error("nothing ran through workspace")
		}
	})
}

// The filter is packed from device memory, before any image is known. The residual is Y itself.
func TestOneFilterServesEveryImage(t *testing.T) {
	eachDevice(t, func(b bench) {
		w := b.random(tensor.Dense(f32, 5, 8, 3))
		filter, err := PackFilter(b.h, ConvDesc{}, w.Tensor)
		check(b, err)
		defer filter.Close()
		for length := 100; length < 104; length++ {
			pad, batch := length%2, 1+length%3
			x, y := b.random(ChannelsLast(f32, batch, 8, length)), b.random(ChannelsLast(f32, batch, 5, length+2*pad-2))
			d := ConvDesc{X: x.Layout, W: w.Layout, Y: y.Layout, PackedW: true, Groups: 1, Stride: []int{1}, Dilation: []int{1}, Pad: []int{pad}}
			args := ConvArgs{X: x.Tensor, PackedW: filter, Y: y.Tensor}
			d.Epilogue, args.Epilogue = addInputs(y)
			plan, err := NewConv(b.dev, d)
			check(b, err)
			check(b, plan.Forward(b.h, args))
			b.expect(d, y, 0, func(index []int) float64 { return convolve(&d, &x, &w, index) + y.at(index) })
		}
	})
}

func TestConvOfNothing(t *testing.T) {
	for _, shapes := range [][3][]int{
		{{0, 2, 5}, {3, 2, 3}, {0, 3, 7}}, // no images
		{{1, 0, 5}, {3, 0, 3}, {1, 3, 7}}, // no channels in
		{{1, 2, 5}, {0, 2, 3}, {1, 0, 7}}, // none out
		{{1, 2, 0}, {3, 2, 3}, {1, 3, 2}}, // only padding
	} {
		x, w := tensor.New(f32, shapes[0]...), tensor.New(f32, shapes[1]...)
		data := slices.Repeat([]float32{7}, tensor.Dense(f32, shapes[2]...).Len())
		y := tensor.From(data, shapes[2]...)
		plan, err := NewConv(nil, ConvDesc{X: x.Layout, W: w.Layout, Y: y.Layout, Pad: []int{2}})
		check(t, err)
		check(t, plan.Forward(nil, ConvArgs{X: x, W: w, Y: y}))
		if slices.Contains(data, 7) {
			t.Errorf("%v: got %v, want zeros", shapes, data)
		}
	}
}

func TestSolverChoice(t *testing.T) {
	for _, c := range []struct {
		w              []int
		groups, stride int
		want           string
	}{
		{[]int{16, 8, 1, 1}, 1, 1, "1x1-gemm"},
		{[]int{16, 8, 1, 1}, 1, 2, "implicit-gemm"},
		{[]int{16, 8, 3, 3}, 1, 1, "implicit-gemm"},
		{[]int{8, 1, 3, 3}, 8, 2, "depthwise"},
		{[]int{16, 1, 3, 3}, 8, 1, "implicit-gemm"},
	} {
		d := ConvDesc{X: ChannelsLast(f32, 2, 8, 9, 9), W: tensor.Dense(f32, c.w...), Groups: c.groups, Stride: []int{c.stride, c.stride}, PackedW: true}
		shape, err := d.OutputShape()
		check(t, err)
		d.Y = ChannelsLast(f32, shape...)
		plan, err := NewConv(nil, d)
		check(t, err)
		if plan.Solver() != c.want || plan.Workspace() != 0 {
			t.Errorf("%+v: got %s, with %d bytes of workspace", c, plan.Solver(), plan.Workspace())
		}
	}
}

func TestConvRefuses(t *testing.T) {
	x, w, y := tensor.New(f32, 1, 4, 5, 5), tensor.New(f32, 4, 4, 3, 3), tensor.New(f32, 1, 4, 5, 5)
	good := ConvDesc{X: x.Layout, W: w.Layout, Y: y.Layout, Pad: []int{1, 1}}
	for _, bad := range []struct {
		change func(*ConvDesc)
		kind   error
		text   string
	}{
		{func(d *ConvDesc) { d.Groups = 2 }, tensor.ErrShape, "X is float32[1 4 5 5] and W is float32[4 4 3 3]"},
		{func(d *ConvDesc) { d.Groups = 3 }, ErrParameter, "Groups"},
		{func(d *ConvDesc) { d.Stride = []int{1, 0} }, ErrParameter, "Stride"},
		{func(d *ConvDesc) { d.PadAfter = []int{1} }, ErrParameter, "PadAfter"},
		{func(d *ConvDesc) { d.Dilation = []int{1, 4} }, tensor.ErrShape, "7 long with its padding, and the window spans 9"},
		{func(d *ConvDesc) { d.Pad = nil }, tensor.ErrShape, "must have shape [1 4 3 3]"},
		{func(d *ConvDesc) { d.X = tensor.Dense(f32, 4, 5) }, tensor.ErrShape, "X: "},
		{func(d *ConvDesc) { d.X = tensor.Dense(tensor.Float64, 1, 4, 5, 5) }, tensor.ErrDType, "X is float64"},
		{func(d *ConvDesc) { d.W = tensor.Layout{} }, tensor.ErrDType, "W: "},
		{func(d *ConvDesc) { d.Epilogue, _ = addInputs(array{Tensor: w}) }, tensor.ErrShape, "Epilogue input 0"},
		{func(d *ConvDesc) { d.Epilogue.Value = expr.Arg(0, f32) }, tensor.ErrShape, "reads input"},
		{func(d *ConvDesc) { d.Epilogue.Value, d.Y = expr.Arg(0, f32), d.Y.Permute(0, 1, 3, 2) }, tensor.ErrShape, "reads input"},
	} {
		d := good
		bad.change(&d)
		_, err := NewConv(nil, d)
		wantError(t, err, bad.kind, bad.text)
	}

	plan, err := NewConv(nil, good)
	check(t, err)
	strided, err := PackFilter(nil, ConvDesc{Stride: []int{2, 2}}, w)
	check(t, err)
	defer strided.Close()
	wantError(t, plan.Forward(nil, ConvArgs{X: x.Permute(0, 1, 3, 2), W: w, Y: y}), tensor.ErrShape, "conv: X: ")
	wantError(t, plan.Forward(nil, ConvArgs{X: x, Y: y}), tensor.ErrDType, "conv: W: ")
	wantError(t, plan.Forward(nil, ConvArgs{X: x, W: w, Y: x}), ErrOverlap, "with X")
	wantError(t, plan.Forward(nil, ConvArgs{X: x, PackedW: strided, Y: y}), tensile.ErrArgument, "PackedW: ")
	wantError(t, plan.Forward(nil, ConvArgs{X: x, W: w, Y: y, Epilogue: make([]tensile.Arg, 30)}), tensile.ErrArgument, "Epilogue: ")
	good.PackedW = true
	plan, err = NewConv(nil, good)
	check(t, err)
	wantError(t, plan.Forward(nil, ConvArgs{X: x, PackedW: strided, Y: y}), tensile.ErrArgument, "stride [2 2]")
}
