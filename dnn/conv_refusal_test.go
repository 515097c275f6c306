package dnn

import (
	"testing"

	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

func TestConvRefuses(t *testing.T) {
	x, w, y := tensor.New(f32, 1, 4, 5, 5), tensor.New(f32, 4, 4, 3, 3), tensor.New(f32, 1, 4, 5, 5)
	good := ConvDesc{X: x.Layout, W: w.Layout, Y: y.Layout, Pad: []int{1, 1}}
	for _, bad := range []struct {
		change func(*ConvDesc)
		kind   error
		text   string
	}{
		{func(d *ConvDesc) { d.Groups = 2 }, tensor.ErrShape, "X is float32[1 4 5 5] and W is float32[4 4 3 3]"},
		{func(d *ConvDesc) { d.Transposed, d.W = true, tensor.Dense(f32, 2, 4, 3, 3) }, tensor.ErrShape, "X is float32[1 4 5 5] and W is float32[2 4 3 3]"},
		{func(d *ConvDesc) { d.Transposed, d.Pad = true, []int{4, 4} }, tensor.ErrShape, "a length of -1"},
		{func(d *ConvDesc) { d.Transposed, d.OutputPad = true, []int{1} }, ErrInvalid, "OutputPad"},
		{func(d *ConvDesc) { d.OutputPad = []int{1, 1} }, ErrInvalid, "only a transposed"},
		{func(d *ConvDesc) { d.Direction = 4 }, ErrInvalid, "Direction"},
		{func(d *ConvDesc) { d.Direction, d.PackedW = ConvBackwardWeights, true }, ErrInvalid, "does not read W"},
		{func(d *ConvDesc) { d.Find = 3 }, ErrInvalid, "Find"},
		{func(d *ConvDesc) { d.Solver = "fft" }, ErrNoSolver, `"fft" is not among those that apply: `},
		{func(d *ConvDesc) { d.Solver, d.Exact = "winograd-2x2", true }, ErrNoSolver, "rounds differently"},
		{func(d *ConvDesc) { d.Solver, d.MaxWorkspace = "im2col-gemm", 100 }, ErrNoSolver, "the limit is 100"},
		{func(d *ConvDesc) { d.Groups = 3 }, ErrInvalid, "Groups"},
		{func(d *ConvDesc) { d.Stride = []int{1, 0} }, ErrInvalid, "Stride"},
		{func(d *ConvDesc) { d.PadAfter = []int{1} }, ErrInvalid, "PadAfter"},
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
	wantError(t, plan.Forward(nil, ConvArgs{X: x, PackedW: strided, Y: y}), ErrInvalid, "PackedW: ")
	wantError(t, plan.Forward(nil, ConvArgs{X: x, W: w, Y: y, Epilogue: make([]tensile.Arg, 30)}), ErrInvalid, "Epilogue: ")
	good.PackedW = true
	plan, err = NewConv(nil, good)
	check(t, err)
	wantError(t, plan.Forward(nil, ConvArgs{X: x, PackedW: strided, Y: y}), ErrInvalid, "stride [2 2]")
}

func TestBackwardRefuses(t *testing.T) {
	x, w, y := tensor.New(f32, 1, 4, 5, 5), tensor.New(f32, 4, 4, 3, 3), tensor.New(f32, 1, 4, 5, 5)
	d := ConvDesc{X: x.Layout, W: w.Layout, Y: y.Layout, Pad: []int{1, 1}, Direction: ConvBackwardData}
	forwards, err := PackFilter(nil, ConvDesc{}, w)
	check(t, err)
	plan, err := NewConv(nil, d)
	check(t, err)
	wantError(t, plan.Forward(nil, ConvArgs{X: x, W: w, Y: y}), ErrInvalid, "Direction is backward-data, so it runs by Backward")
	wantError(t, plan.Backward(nil, ConvArgs{DX: x, W: w, Y: y}), tensor.ErrDType, "backward-data: DY: ")
	wantError(t, plan.Backward(nil, ConvArgs{DX: y, W: w, DY: y}), ErrOverlap, "DX: overlapping memory: it shares elements with DY")

	d.PackedW = true
	d.Epilogue, _ = addInputs(array{Tensor: x})
	plan, err = NewConv(nil, d)
	check(t, err)
	wantError(t, plan.Backward(nil, ConvArgs{DX: x, PackedW: forwards, DY: y}), ErrInvalid, "making Y, and the plan is for")
	wantError(t, plan.Backward(nil, ConvArgs{DX: x, PackedW: new(PackedFilter), DY: y}), ErrInvalid, "does not come from PackFilter")
	backwards, err := PackFilter(nil, d, w)
	check(t, err)
	args := ConvArgs{DX: x, PackedW: backwards, DY: y, Epilogue: []tensile.Arg{tensile.Memory(tensor.New(f32, 99).Span())}}
	wantError(t, plan.Backward(nil, args), ErrInvalid, "input 0 needs 400 bytes of memory, and has 396")

	check(t, backwards.Close())
	check(t, forwards.Close())
	if args.Epilogue[0] = tensile.Memory(x.Span()); plan.Backward(nil, args) == nil {
		t.Error("a closed filter was used")
	}
}

// Planning must not walk through the positions of an image that is nearly all padding.
func TestConvPlansVastPadding(t *testing.T) {
	const pad = 1<<30 - 1
	x, w := tensor.Dense(f32, 1, 2, 5), tensor.Dense(f32, 2, 2, 3)
	_, err := NewConv(nil, ConvDesc{X: x, W: w, Y: tensor.Dense(f32, 1, 2, 2*pad+3), Pad: []int{pad}, Solver: "naive"})
	check(t, err)
}
