package conv

import (
	"fmt"
	"slices"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// A Direction says which tensor is computed from the others.
type Direction uint8

// The directions, with the arguments that a plan takes before the epilogue's inputs.
const (
	Forward Direction = iota // Y, X, W
	Data                     // X, Y, W
	Weights                  // W, X, Y
	Bias                     // the bias, Y
)

// Geometry is the part of a convolution that no batch or image size affects.
type Geometry struct {
	Direction Direction
	DType     tensor.DType // the filter's
	Groups    int
	In, Out   int // the channels of X and of Y in one group
	Axes      int
	Paths     [problem.MaxSpatial]problem.Slide // the first Axes of them
}

// Slides returns the filter's path along each spatial axis.
func (g *Geometry) Slides() []problem.Slide { return g.Paths[:g.Axes] }

func (g Geometry) String() string {
	var strides, dilations []int
	for _, s := range g.Slides() {
		strides, dilations = append(strides, s.Stride), append(dilations, s.Dilation)
	}
	return fmt.Sprintf("%v in %d groups, stride %v, dilation %v, making %s",
		g.filter(), g.Groups, strides, dilations, [...]string{"Y", "X", "W", "the bias"}[g.Direction])
}

// taps returns the filter's size along each spatial axis.
func (g *Geometry) taps() []int {
	taps := make([]int, g.Axes)
	for i, s := range g.Slides() {
		taps[i] = s.Taps
	}
	return taps
}

func (g *Geometry) tapCount() int { return product(g.taps()) }

// filter returns the dense layout of W.
func (g *Geometry) filter() tensor.Layout {
	return tensor.Dense(g.DType, append([]int{g.Groups * g.Out, g.In}, g.taps()...)...)
}

// every reports whether each of the filter's paths passes a test.
func (g *Geometry) every(test func(problem.Slide) bool) bool {
	return !slices.ContainsFunc(g.Slides(), func(s problem.Slide) bool { return !test(s) })
}

// channels returns how many of a group's channels are summed over, and how many
// are made, when images are computed from images.
func (g *Geometry) channels() (summed, made int) {
	if g.Direction == Data {
		return g.Out, g.In
	}
	return g.In, g.Out
}

// A Problem is a checked convolution. A transposed one comes with X and Y exchanged.
type Problem struct {
	Geometry
	Target   hipgo.Target
	X, W, Y  tensor.Layout // [N, C, spatial…], [K, C/Groups, taps…] and [N, K, positions…]
	Bias     tensor.Layout // [K], in that direction only
	Sum      tensor.DType  // the compute type of the operands that are read
	Packed   bool          // W comes from a Filter
	Epilogue problem.Epilogue
}

// String names the problems that should have the same best solver. It leaves out the epilogue.
func (p *Problem) String() string {
	text := fmt.Sprintf("%s x=%v y=%v", [...]string{"forward", "data", "weights", "bias"}[p.Direction], p.X, p.Y)
	if p.Packed {
		text += fmt.Sprintf(" packed=%v", p.filter())
	} else {
		text += fmt.Sprintf(" w=%v", p.W)
	}
	for _, s := range p.Slides() {
		text += fmt.Sprintf(" stride=%d dilation=%d pad=%d", s.Stride, s.Dilation, s.Pad)
	}
	return text
}

// Operands returns the layouts of a plan's arguments, before the epilogue's inputs.
func (p *Problem) Operands() []tensor.Layout {
	switch p.Direction {
	case Forward:
		return []tensor.Layout{p.Y, p.X, p.W}
	case Data:
		return []tensor.Layout{p.X, p.Y, p.W}
	case Weights:
		return []tensor.Layout{p.W, p.X, p.Y}
	}
	return []tensor.Layout{p.Bias, p.Y}
}

// positions returns how many places the filter visits, in all the images.
func (p *Problem) positions() float64 { return float64(p.Y.Dim(0) * product(p.Y.Shape()[2:])) }

// refs returns the plan's output, and the operands that it is computed from.
func (p *Problem) refs() (out output, operands []ref) {
	layouts := p.Operands()
	for i, l := range layouts {
		operands = append(operands, newRef(home{index: i}, l))
	}
	out = output{ref: operands[0], epilogue: p.Epilogue.Value}
	for i, in := range p.Epilogue.Inputs {
		v := newRef(home{index: len(layouts) + i}, in.Layout.Broadcast(out.shape()...))
		if v.source = in.Source; v.source != problem.Memory {
			v.origin = 0
		}
		if v.source == problem.Scalar {
			v.axes = newRef(v.home, tensor.Dense(v.dtype).Broadcast(out.shape()...)).axes
		}
		out.inputs = append(out.inputs, v)
	}
	return out, operands[1:]
}

// asImages views [N, C, spatial…] as [N, group, spatial…, channels of the group].
func (g *Geometry) asImages(v ref) ref { return v.split(1, g.Groups).move(2, -1) }

// asFilter views [K, C/Groups, taps…] as [group, taps…, channels in, channels out].
func (g *Geometry) asFilter(v ref) ref { return v.split(0, g.Groups).move(2, -1).move(1, -1) }
