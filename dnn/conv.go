package dnn

import (
	"cmp"
	"fmt"

	"github.com/shale-go/shale/dnn/internal/conv"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// ConvDesc describes a convolution along 1 to 3 axes. As in every network
// library, the filter is not flipped. In one group and one dimension:
//
//	Y[n, k, o] = epilogue(Σ W[k, c, t] · X[n, c, o·Stride + t·Dilation − Pad])
type ConvDesc struct {
	// X is [N, C, spatial…], W is [K, C/Groups, taps…] and Y is [N, K, positions…],
	// with any strides. Sums are kept in the compute type of X and W.
	X, W, Y tensor.Layout
	// Stride and Dilation have a value for each spatial axis. Nil means ones.
	Stride, Dilation []int
	// Pad is how many zeros lie before the image, along each spatial axis, and
	// PadAfter how many after it. A nil Pad means none, and a nil PadAfter means Pad.
	Pad, PadAfter []int
	// Groups splits the channels into so many separate convolutions. 0 means 1.
	Groups int
	// PackedW says that W comes from [PackFilter]. Only W's type and shape then matter.
	PackedW bool
	// Epilogue's inputs are broadcast to Y's shape: a 2-D bias is [K, 1, 1].
	Epilogue problem.Epilogue
}

// ConvArgs is the memory for one run of a [Conv].
type ConvArgs struct {
	X, W, Y tensor.Tensor
	// PackedW takes the place of W, if the plan says so.
	PackedW *Filter
	// Epilogue has one argument for each of the epilogue's inputs.
	Epilogue []tensile.Arg
}

// OutputShape returns the shape that Y must have. It does not look at d.Y.
func (d ConvDesc) OutputShape() ([]int, error) {
	_, shape, err := d.geometry()
	return shape, named("conv", err)
}

// filterGeometry checks the part of d that says nothing of the images.
func (d *ConvDesc) filterGeometry() (conv.Geometry, error) {
	if err := checkImage("W", d.W); err != nil {
		return conv.Geometry{}, err
	}
	g := conv.Geometry{DType: d.W.DType(), Groups: cmp.Or(d.Groups, 1), In: d.W.Dim(1)}
	if g.Groups < 0 || d.W.Dim(0)%g.Groups != 0 {
		return g, blame("Groups", ErrParameter, "%d must be positive and divide the %d filters of W", d.Groups, d.W.Dim(0))
	}
	g.Out = d.W.Dim(0) / g.Groups
	slides, err := window{d.W.Shape()[2:], d.Stride, d.Dilation, d.Pad, d.PadAfter}.slides(d.W.Rank() - 2)
	g.Axes = copy(g.Paths[:], slides)
	return g, err
}

// geometry checks all of d but its output, whose shape it returns.
func (d *ConvDesc) geometry() (conv.Geometry, []int, error) {
	g, err := d.filterGeometry()
	if err = cmp.Or(checkImage("X", d.X), err); err != nil {
		return g, nil, err
	}
	if d.X.Rank() != d.W.Rank() || d.X.Dim(1)%g.Groups != 0 || d.X.Dim(1)/g.Groups != g.In {
		return g, nil, fmt.Errorf("%w: X is %v and W is %v; they must be [N, C, spatial…] and [K, C/%d, taps…]", tensor.ErrShape, d.X, d.W, g.Groups)
	}
	if d.X.DType().Compute() != g.DType.Compute() {
		return g, nil, fmt.Errorf("%w: X is %v and W is %v; they must have one compute type", tensor.ErrDType, d.X, d.W)
	}
	shape, err := slidShape(d.X, d.W.Dim(0), g.Slides(), false)
	return g, shape, err
}

// problem checks d, and returns it as the solvers take it.
func (d *ConvDesc) problem() (*conv.Problem, error) {
	g, shape, err := d.geometry()
	if err != nil {
		return nil, err
	}
	if err := checkOutput(d.Y, shape, d.Epilogue); err != nil {
		return nil, err
	}
	p := &conv.Problem{Geometry: g, X: d.X, W: d.W, Y: d.Y, Epilogue: d.Epilogue}
	if d.PackedW {
		p.UseFilter()
	}
	return p, nil
}

// A Conv is a planned convolution.
type Conv struct {
	x, w, y  tensor.Layout
	geometry conv.Geometry
	packed   bool
	inputs   int
	forward  *conv.Plan
}

// NewConv plans a convolution, with the solver that is expected to be fastest.
func NewConv(dev *hipgo.Device, d ConvDesc, opts ...tensile.Option) (*Conv, error) {
	return newConv(dev, &d, conv.Choose, opts)
}

func newConv(dev *hipgo.Device, d *ConvDesc, choose func(*conv.Problem) *conv.Solver, opts []tensile.Option) (*Conv, error) {
	p, err := d.problem()
	if err != nil {
		return nil, named("conv", err)
	}
	forward, err := choose(p).Plan(dev, p, opts...)
	if err != nil {
		return nil, named("conv", err)
	}
	return &Conv{x: d.X, w: d.W, y: d.Y, geometry: p.Geometry, packed: d.PackedW, inputs: len(d.Epilogue.Inputs), forward: forward}, nil
}

// Solver returns the name of the algorithm that Forward uses.
func (c *Conv) Solver() string { return c.forward.Solver }

// Workspace returns how many bytes Forward's solver borrows from its handle.
func (c *Conv) Workspace() int { return c.forward.Workspace() }

// Forward computes Y on h's stream. Y must not overlap X or W, but may be one of
// the epilogue's inputs.
func (c *Conv) Forward(h *tensile.Handle, args ConvArgs) error {
	var call call
	call.tensor("Y", &args.Y, &c.y)
	call.tensor("X", &args.X, &c.x)
	call.apart("X", &args.X, &args.Y)
	switch {
	case c.packed != (args.PackedW != nil):
		call.fail("PackedW", tensile.ErrArgument, "set it in both the description and the arguments, or in neither")
	case !c.packed:
		call.tensor("W", &args.W, &c.w)
		call.apart("W", &args.W, &args.Y)
	case !args.PackedW.forms.Serves(&c.geometry):
		call.fail("PackedW", tensile.ErrArgument, "it was packed for %v, and the plan is for %v", args.PackedW.forms.Geometry, c.geometry)
	default:
		call.add(args.PackedW.forms.Arg())
	}
	call.fused("Epilogue", args.Epilogue, c.inputs)
	if call.err == nil {
		call.err = c.forward.Run(h, call.args[:call.count])
	}
	return named("conv", call.err)
}

// A Filter is the weights of a convolution, on a device, in the forms that its
// solvers read best. It is immutable.
type Filter struct{ forms conv.Filter }

// PackFilter copies w, which lies on h's device or in host memory, to that device.
// It reads only d's Groups, Stride and Dilation, and the result serves every plan
// that agrees on those and on w's type and shape, whatever its batch, image size,
// padding and layouts.
func PackFilter(h *tensile.Handle, d ConvDesc, w tensor.Tensor, _ ...tensile.Option) (*Filter, error) {
	d.W, d.Pad, d.PadAfter = w.Layout, nil, nil
	g, err := d.filterGeometry()
	if err != nil {
		return nil, named("conv", err)
	}
	forms, err := conv.Pack(h, g, w)
	if err != nil {
		return nil, named("conv: packing W", err)
	}
	return &Filter{forms}, nil
}

// Close frees the memory, after the work in flight.
func (f *Filter) Close() error { return f.forms.Close() }
