package dnn

import (
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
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

// A PoolNumbering is how pooling's indices count the elements of X, whatever its strides.
type PoolNumbering uint8

const (
	// WithinChannel counts the pixels of one channel in row-major order, as MIOpen and PyTorch do.
	WithinChannel PoolNumbering = iota
	// WithinTensor counts all of X in row-major order, as ONNX does.
	WithinTensor
	// WithinTensorColumnMajor is the same, but that a channel's pixels are in column-major order.
	WithinTensorColumnMajor
)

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
	// Indices is an optional output of max pooling, int32 or int64, of Y's shape. It says
	// where each maximum lies: the first of equals, or −1 under a window of padding alone.
	Indices   tensor.Layout
	Numbering PoolNumbering
	// Epilogue's inputs are broadcast to Y's shape.
	Epilogue problem.Epilogue
}

// PoolArgs is the memory for one run of a [Pool].
type PoolArgs struct {
	X, Y, Indices, DX, DY tensor.Tensor
	// Epilogue has one argument for each of the epilogue's inputs.
	Epilogue []tensile.Arg
}

func (a *PoolArgs) bind() bindings {
	return bindings{tensors: tensorFields{{"X", &a.X}, {"Y", &a.Y}, {"Indices", &a.Indices}, {"DX", &a.DX}, {"DY", &a.DY}}, epilogue: a.Epilogue}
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
		return nil, nil, blame("Op", ErrInvalid, "%d is no PoolOp", d.Op)
	case d.Numbering > WithinTensorColumnMajor:
		return nil, nil, blame("Numbering", ErrInvalid, "%d is no Numbering", d.Numbering)
	case d.Global:
		return nil, append(d.X.Shape()[:2], ones(axes)...), nil
	case len(d.Size) == 0:
		return nil, nil, blame("Size", ErrInvalid, "set it, or Global")
	}
	slides, err := window{d.Size, d.Stride, d.Dilation, d.Pad, d.PadAfter}.slides(axes)
	if err != nil {
		return nil, nil, err
	}
	shape, err := slidShape(d.X, d.X.Dim(1), slides, d.Ceil)
	return slides, shape, err
}

// A Pool is a planned pooling.
type Pool struct{ routines }

// NewPool plans a pooling.
func NewPool(dev *hipgo.Device, d PoolDesc, opts ...tensile.Option) (*Pool, error) {
	slides, shape, err := d.geometry()
	if err == nil {
		err = checkOutput(d.Y, shape, d.Epilogue)
	}
	if err != nil {
		return nil, named("pool", err)
	}
	p := &Pool{}
	return planned(p, p.plan(dev, opts, "pool", &pooling{d, slides}))
}

// Forward computes Y, and any Indices, from X. Y must not overlap X.
func (p *Pool) Forward(h *tensile.Handle, args PoolArgs) error { return p.forward.run(h, args.bind()) }

// Backward computes DX from DY. Max pooling also reads Indices or, if the plan has none, X.
func (p *Pool) Backward(h *tensile.Handle, args PoolArgs) error {
	return p.backward.run(h, args.bind())
}
