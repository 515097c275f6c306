package dnn

import (
	"slices"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// A PoolOp is how pooling combines the values under its window.
type PoolOp uint8

const (
	// MaxPool takes the largest, or NaN if there is one. It ignores the padding.
	MaxPool PoolOp = iota
	// AveragePool takes the mean of those inside the image.
	AveragePool
	// AveragePoolWithPadding counts the padding too, as zeros.
	AveragePoolWithPadding
)

var windowOps = [...]problem.WindowOp{
	MaxPool:                problem.Largest,
	AveragePool:            problem.Mean,
	AveragePoolWithPadding: problem.MeanWithPadding,
}

// PoolDesc describes pooling along 1 to 3 axes.
type PoolDesc struct {
	// X is [N, C, spatial…] and Y is [N, C, positions…], with any strides.
	X, Y tensor.Layout
	Op   PoolOp
	// Global makes the window the whole image. The fields from Size to Ceil are then ignored.
	Global bool
	// Size is the window's taps along each spatial axis.
	Size []int
	// Stride, Dilation, Pad and PadAfter are as in a [ConvDesc]. A nil Stride means ones.
	Stride, Dilation, Pad, PadAfter []int
	// Ceil rounds the number of positions up: a last window may overhang the
	// padding, if it starts before the image ends.
	Ceil bool
	// Epilogue's inputs are broadcast to Y's shape.
	Epilogue problem.Epilogue
}

// PoolArgs is the memory for one run of a [Pool].
type PoolArgs struct {
	X, Y tensor.Tensor
	// Epilogue has one argument for each of the epilogue's inputs.
	Epilogue []tensile.Arg
}

// OutputShape returns the shape that Y must have. It does not look at d.Y.
func (d PoolDesc) OutputShape() ([]int, error) {
	_, shape, err := d.geometry()
	return shape, named("pool", err)
}

// geometry checks all of d but its output, whose shape it returns.
func (d *PoolDesc) geometry() ([]problem.Slide, []int, error) {
	if err := checkImage("X", d.X); err != nil {
		return nil, nil, err
	}
	axes := d.X.Rank() - 2
	switch {
	case int(d.Op) >= len(windowOps):
		return nil, nil, blame("Op", ErrParameter, "%d is no PoolOp", d.Op)
	case d.Global:
		return nil, append(d.X.Shape()[:2], slices.Repeat([]int{1}, axes)...), nil
	case len(d.Size) == 0:
		return nil, nil, blame("Size", ErrParameter, "set it, or Global")
	}
	slides, err := window{d.Size, d.Stride, d.Dilation, d.Pad, d.PadAfter}.slides(axes)
	if err != nil {
		return nil, nil, err
	}
	shape, err := slidShape(d.X, d.X.Dim(1), slides, d.Ceil)
	return slides, shape, err
}

// A Pool is a planned pooling.
type Pool struct {
	x, y    tensor.Layout
	inputs  int
	scalars []tensile.Arg
	kernel  *tensile.Kernel
}

// NewPool plans a pooling.
func NewPool(dev *hipgo.Device, d PoolDesc, opts ...tensile.Option) (*Pool, error) {
	slides, shape, err := d.geometry()
	if err == nil {
		err = checkOutput(d.Y, shape, d.Epilogue)
	}
	if err != nil {
		return nil, named("pool", err)
	}
	p := &Pool{x: d.X, y: d.Y, inputs: len(d.Epilogue.Inputs)}
	if d.Global {
		p.kernel, err = p.global(&d).plan(dev, opts)
	} else {
		p.kernel, err = tensile.Plan(dev, d.sliding(slides), opts...)
	}
	if err != nil {
		return nil, named("pool", err)
	}
	return p, nil
}

// global pools by a reduction, which can share one image among threads.
func (p *Pool) global(d *PoolDesc) *rows {
	r := newRows(d.X.Shape(), 2, d.X.Rank()-2)
	x := r.read("X", d.X)
	var y expr.Expr
	if d.Op == MaxPool {
		y = r.reduce(problem.Max, x)
	} else {
		length, arg := r.scalar(x.Type(), r.length())
		y, p.scalars = expr.Div(r.reduce(problem.Sum, x), length), []tensile.Arg{arg}
	}
	r.write("Y", d.Y, r.fuse("Epilogue", d.Epilogue, y))
	return r
}

func (d *PoolDesc) sliding(slides []problem.Slide) problem.Window {
	channelsLast := append([]int{0, 2, 3, 4}[:1+len(slides)], 1)
	e := problem.Epilogue{Value: d.Epilogue.Value}
	for _, in := range d.Epilogue.Inputs {
		in.Layout = in.Layout.Broadcast(d.Y.Shape()...).Permute(channelsLast...)
		e.Inputs = append(e.Inputs, in)
	}
	return problem.Window{
		Y: d.Y.Permute(channelsLast...), X: d.X.Permute(channelsLast...),
		Slides: slides, Op: windowOps[d.Op], Epilogue: e,
	}
}

// Forward computes Y on h's stream. Y must not overlap X.
func (p *Pool) Forward(h *tensile.Handle, args PoolArgs) error {
	var c call
	c.tensor("Y", &args.Y, &p.y)
	c.tensor("X", &args.X, &p.x)
	c.apart("X", &args.X, &args.Y)
	c.add(p.scalars...)
	c.fused("Epilogue", args.Epilogue, p.inputs)
	work := func() error { return p.kernel.Run(h, c.args[:c.count]...) }
	replay := func() line {
		return newLine("pool", p.x.DType()).with("--input", spelled(p.x), "--layout", layoutName(p.x))
	}
	return c.perform(h, "pool", replay, work, reads("X", &args.X), writes("Y", &args.Y))
}
