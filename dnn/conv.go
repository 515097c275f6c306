package dnn

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/shale-go/shale/dnn/internal/conv"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// ConvArgs is the memory for one run of a [Conv]. A run ignores what its direction does not use.
type ConvArgs struct {
	X, W, Y tensor.Tensor
	// DX, DW and DY are gradients, with the layouts of X, W and Y. DBias is dense,
	// with W's type and an element for each of Y's channels.
	DX, DW, DY, DBias tensor.Tensor
	// PackedW takes the place of W, if the plan says so.
	PackedW *PackedFilter
	// Epilogue has one argument for each of the epilogue's inputs.
	Epilogue []tensile.Arg
}

// A Conv is a convolution, planned in one direction.
type Conv struct {
	desc     ConvDesc // without its window, which geometry has
	bias     tensor.Layout
	geometry conv.Geometry
	plan     *conv.Plan
}

// NewConv plans a convolution. Recent plans are cached, so asking again is cheap.
func NewConv(dev *hipgo.Device, d ConvDesc, opts ...tensile.Option) (*Conv, error) {
	dev = cmp.Or(dev, hipgo.Host())
	option := tensile.Combine(opts...)
	p, err := d.problem(dev.Target(), option)
	if err != nil {
		return nil, named("conv", err)
	}
	if observe := option.Observer(); observe != nil {
		observe(d)
	}
	plan, err := d.cachedPlan(dev, p, opts)
	if err != nil {
		return nil, named("conv", err)
	}
	d.Stride, d.Dilation, d.Pad, d.PadAfter = nil, nil, nil, nil
	d.OutputPad, d.Epilogue.Inputs = slices.Clone(d.OutputPad), slices.Clone(d.Epilogue.Inputs)
	return &Conv{d, p.Bias, p.Geometry, plan}, nil
}

// Solver returns the name of the algorithm that c uses.
func (c *Conv) Solver() string { return c.plan.Solver.Name }

// Workspace returns how many bytes c's solver borrows from a handle.
func (c *Conv) Workspace() int { return c.plan.Workspace }

// Forward computes Y on h's stream. Y must not overlap X or W, but may be one of
// the epilogue's inputs.
func (c *Conv) Forward(h *tensile.Handle, args ConvArgs) error {
	if c.desc.Direction != ConvForward {
		return c.wrongWay("Backward")
	}
	return c.run(h, &args, writes("Y", &args.Y), reads("X", &args.X), reads("W", &args.W))
}

// Backward computes DX, DW or DBias on h's stream, as the plan's Direction says. It
// overwrites the gradient; to add to it, make it an input of the epilogue.
func (c *Conv) Backward(h *tensile.Handle, args ConvArgs) error {
	x, dy := reads("X", &args.X), reads("DY", &args.DY)
	switch c.desc.Direction {
	case ConvBackwardData:
		return c.run(h, &args, writes("DX", &args.DX), dy, reads("W", &args.W))
	case ConvBackwardWeights:
		if c.desc.Transposed {
			x, dy = dy, x
		}
		return c.run(h, &args, writes("DW", &args.DW), x, dy)
	case ConvBackwardBias:
		return c.run(h, &args, writes("DBias", &args.DBias), dy)
	}
	return c.wrongWay("Forward")
}

func (c *Conv) wrongWay(method string) error {
	return fmt.Errorf("conv: %w: the plan's Direction is %v, so it runs by %s", ErrInvalid, c.desc.Direction, method)
}

// planned returns the layout of the argument called name.
func (c *Conv) planned(name string) *tensor.Layout {
	switch name {
	case "X", "DX":
		return &c.desc.X
	case "W", "DW":
		return &c.desc.W
	case "Y", "DY":
		return &c.desc.Y
	}
	return &c.bias
}

var convCalls = [...]string{"conv", "conv backward-data", "conv backward-weights", "conv backward-bias"}

// run takes the operands in the solvers' order, which has the output first and any weights last.
func (c *Conv) run(h *tensile.Handle, args *ConvArgs, operands ...operand) error {
	var call call
	if c.desc.PackedW != (args.PackedW != nil) && c.desc.Direction <= ConvBackwardData {
		call.fail("PackedW", ErrInvalid, "set it in both the description and the arguments, or in neither")
	}
	if c.desc.PackedW {
		operands = operands[:len(operands)-1]
	}
	for i, op := range operands {
		if call.tensor(op.name, op.tensor, c.planned(op.name)); i > 0 {
			call.disjoint(operands[0].name, operands[0].tensor, op.name, op.tensor)
		}
	}
	var filter *conv.Filter
	switch {
	case call.err != nil || !c.desc.PackedW:
	case args.PackedW.forms == nil:
		call.fail("PackedW", ErrInvalid, "it does not come from PackFilter")
	case !args.PackedW.forms.Serves(&c.geometry):
		call.fail("PackedW", ErrInvalid, "it was packed for %v, and the plan is for %v", args.PackedW.forms.Geometry, c.geometry)
	default:
		filter = args.PackedW.forms
		call.add(filter.Arg())
	}
	inputs := c.desc.Epilogue.Inputs
	call.fused("Epilogue", args.Epilogue, len(inputs))
	for i := 0; i < len(inputs) && call.err == nil; i++ {
		// A solver may take several steps, and should not fail after the first.
		if has, needs := args.Epilogue[i].Span().Len(), inputs[i].Layout.Extent(); inputs[i].Source == problem.Memory && has < needs {
			call.fail("Epilogue", ErrInvalid, "input %d needs %d bytes of memory, and has %d", i, needs, has)
		}
	}
	work := func() error { return c.plan.Run(h, call.args[:call.count], filter) }
	return call.perform(h, convCalls[c.desc.Direction], c.line, work, operands...)
}

// A PackedFilter is the weights of a convolution, on a device, in the forms that its
// solvers read best. Goroutines may share it.
type PackedFilter struct{ forms *conv.Filter }

// PackFilter copies w, which lies on h's device or in host memory, to that device.
// It reads only d's Groups, Stride, Dilation, Transposed and Direction, and the result
// serves every plan that agrees on those and on w's type and shape, whatever its
// batch, image size, padding and layouts.
func PackFilter(h *tensile.Handle, d ConvDesc, w tensor.Tensor) (*PackedFilter, error) {
	d.W, d.PackedW, d.Pad, d.PadAfter = w.Layout, true, nil, nil
	g, err := d.filterGeometry()
	if err != nil {
		return nil, named("conv", err)
	}
	forms, err := conv.Pack(h, g, w)
	if err != nil {
		return nil, named("conv: packing W", err)
	}
	return &PackedFilter{forms}, nil
}

// Close frees the memory, after the work in flight. Closing it again, or closing nil, does nothing.
func (f *PackedFilter) Close() error {
	if f == nil || f.forms == nil {
		return nil
	}
	return f.forms.Close()
}
