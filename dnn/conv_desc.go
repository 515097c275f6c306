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

// A ConvDirection says what a convolution's plan computes.
type ConvDirection uint8

// The directions.
const (
	// ConvForward computes Y from X and W.
	ConvForward ConvDirection = iota
	// ConvBackwardData computes DX from DY and W.
	ConvBackwardData
	// ConvBackwardWeights computes DW from X and DY.
	ConvBackwardWeights
	// ConvBackwardBias computes DBias, the sum of each channel of DY.
	ConvBackwardBias
)

// String returns "forward", "backward-data", "backward-weights" or "backward-bias".
func (d ConvDirection) String() string {
	if d > ConvBackwardBias {
		return fmt.Sprintf("ConvDirection(%d)", uint8(d))
	}
	return [...]string{"forward", "backward-data", "backward-weights", "backward-bias"}[d]
}

// ConvDesc describes a convolution along 1 to 3 axes. As in every network
// library, the filter is not flipped. In one group and one dimension:
//
//	Y[n, k, o] = epilogue(Σ W[k, c, t] · X[n, c, o·Stride + t·Dilation − Pad])
type ConvDesc struct {
	// X is [N, C, spatial…], W is [K, C/Groups, taps…] and Y is [N, K, positions…],
	// with any strides. Sums are kept in the compute type of the two that are read.
	X, W, Y tensor.Layout
	// Stride and Dilation have a value for each spatial axis. Nil means ones.
	Stride, Dilation []int
	// Pad is how many zeros lie before the image, along each spatial axis, and
	// PadAfter how many after it. A nil Pad means none, and a nil PadAfter means Pad.
	Pad, PadAfter []int
	// Groups splits the channels into so many separate convolutions. 0 means 1.
	Groups int
	// Transposed exchanges the parts of X and Y in the sum: each X[n, c, i] adds
	// W[c, k, t] times itself to Y[n, k, i·Stride + t·Dilation − Pad]. W is then
	// [C, K/Groups, taps…], and the padding is cut from Y.
	Transposed bool
	// OutputPad lengthens the end of a transposed convolution's Y. Nil means zeros.
	OutputPad []int

	// Direction says what is computed. A gradient has the layout of its tensor.
	Direction ConvDirection
	// PackedW says that W comes from [PackFilter]. Only W's type and shape then matter.
	PackedW bool
	// Epilogue is applied to whatever is computed, and its inputs are broadcast to
	// that shape: a 2-D bias for Y is [K, 1, 1].
	Epilogue problem.Epilogue

	// Find says how the solver is chosen, unless Solver names one.
	Find   FindMode
	Solver string
	// Exact rules out Winograd and FFT, which round differently, and spread a NaN further.
	Exact bool
	// MaxWorkspace rules out solvers that need more bytes. 0 means no limit; see [NoWorkspace].
	MaxWorkspace int
}

// NoWorkspace is the MaxWorkspace that allows none.
const NoWorkspace = -1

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
	g := conv.Geometry{Direction: conv.Direction(d.Direction), DType: d.W.DType(), Groups: cmp.Or(d.Groups, 1), In: d.W.Dim(1)}
	switch {
	case g.Groups < 0 || d.W.Dim(0)%g.Groups != 0:
		return g, blame("Groups", ErrInvalid, "%d must be positive and divide the %d filters of W", d.Groups, d.W.Dim(0))
	case d.Direction > ConvBackwardBias:
		return g, blame("Direction", ErrInvalid, "%d is unknown", d.Direction)
	case d.PackedW && d.Direction > ConvBackwardData:
		return g, blame("PackedW", ErrInvalid, "%v does not read W", d.Direction)
	case g.DType == tensor.Bool || g.DType.IsComplex() && d.Direction != ConvForward:
		return g, blame("W", tensor.ErrDType, "it is %v, which has no %v convolution", d.W, d.Direction)
	case d.Transposed && d.Direction <= ConvBackwardData:
		g.Direction = conv.Data - g.Direction
	}
	g.Out = d.W.Dim(0) / g.Groups
	slides, err := window{d.W.Shape()[2:], d.Stride, d.Dilation, d.Pad, d.PadAfter}.slides(d.W.Rank() - 2)
	g.Axes = copy(g.Paths[:], slides)
	return g, err
}

// geometry checks all of d but Y, whose shape it returns.
func (d *ConvDesc) geometry() (conv.Geometry, []int, error) {
	g, err := d.filterGeometry()
	if err = cmp.Or(checkImage("X", d.X), err); err != nil {
		return g, nil, err
	}
	channels, filter := g.In, "[K, C/%d, taps…]"
	if d.Transposed {
		channels, filter = g.Out, "[C, K/%d, taps…]"
	}
	if d.X.Rank() != d.W.Rank() || d.X.Dim(1)%g.Groups != 0 || d.X.Dim(1)/g.Groups != channels {
		return g, nil, fmt.Errorf("%w: X is %v and W is %v; they must be [N, C, spatial…] and "+filter, tensor.ErrShape, d.X, d.W, g.Groups)
	}
	var shape []int
	switch {
	case d.Transposed:
		shape, err = d.spreadShape(&g)
	case len(d.OutputPad) != 0:
		err = blame("OutputPad", ErrInvalid, "only a transposed convolution has one")
	default:
		shape, err = slidShape(d.X, d.W.Dim(0), g.Slides(), false)
	}
	return g, shape, err
}

// spreadShape returns the shape of a transposed convolution's Y.
func (d *ConvDesc) spreadShape(g *conv.Geometry) ([]int, error) {
	shape, extra := []int{d.X.Dim(0), g.Groups * g.In}, d.OutputPad
	if len(extra) == 0 {
		extra = make([]int, g.Axes)
	}
	for i, s := range g.Slides() {
		if len(extra) != g.Axes || extra[i] < 0 || extra[i] >= maxWindow {
			return nil, blame("OutputPad", ErrInvalid, "it is %v, and must be %d values, from 0 to 2^30", extra, g.Axes)
		}
		size := (min(d.X.Dim(2+i), maxWindow)-1)*s.Stride + (s.Taps-1)*s.Dilation + 1 + extra[i] - s.Pad - s.PadAfter
		if size < 0 || size >= maxWindow || d.X.Dim(2+i) >= maxWindow {
			return nil, blame("X", tensor.ErrShape, "axis %d of %v, with W %v and this padding, would give Y a length of %d", 2+i, d.X, d.W, size)
		}
		shape = append(shape, size)
	}
	return shape, nil
}

// biasLayout is that of DBias.
func (d *ConvDesc) biasLayout() tensor.Layout { return tensor.Dense(d.W.DType(), d.Y.Dim(1)) }

// problem checks d, and returns it as the solvers take it. It sets Exact if the option calls for that.
func (d *ConvDesc) problem(target hipgo.Target, option tensile.Option) (*conv.Problem, error) {
	if target.Features.Has(hipgo.MatrixCores) && option.TF32() {
		d.Exact = true // transforms would magnify the rounding
	}
	g, shape, err := d.geometry()
	if err != nil {
		return nil, err
	}
	if err := checkOutput(d.Y, shape, problem.Epilogue{}); err != nil {
		return nil, err
	}
	p := &conv.Problem{Geometry: g, Target: target, X: d.X, W: d.W, Y: d.Y, Epilogue: d.Epilogue}
	if d.Direction == ConvBackwardBias {
		p.Bias = d.biasLayout()
	} else if d.Transposed {
		p.X, p.Y = p.Y, p.X
	}
	operands := p.Operands()
	if a, b := operands[1], operands[len(operands)-1]; a.DType().Compute() != b.DType().Compute() {
		return nil, fmt.Errorf("%w: X is %v, W is %v and Y is %v; the two that %v reads must have one compute type", tensor.ErrDType, d.X, d.W, d.Y, d.Direction)
	}
	if p.Sum = operands[1].DType().Compute(); d.PackedW {
		p.UseFilter()
	}
	return p, checkOutput(operands[0], operands[0].Shape(), d.Epilogue)
}
