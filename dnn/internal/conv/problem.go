package conv

import (
	"fmt"
	"slices"

	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// Geometry is the part of a convolution that no batch or image size affects.
type Geometry struct {
	DType   tensor.DType // the filter's
	Groups  int
	In, Out int // the channels of one group
	Axes    int
	Paths   [problem.MaxSpatial]problem.Slide // the first Axes of them
}

// Slides returns the filter's path along each spatial axis.
func (g *Geometry) Slides() []problem.Slide { return g.Paths[:g.Axes] }

func (g Geometry) String() string {
	var strides, dilations []int
	for _, s := range g.Slides() {
		strides, dilations = append(strides, s.Stride), append(dilations, s.Dilation)
	}
	return fmt.Sprintf("%v in %d groups, stride %v, dilation %v", g.filter(), g.Groups, strides, dilations)
}

// taps returns the filter's size along each spatial axis.
func (g *Geometry) taps() []int {
	taps := make([]int, g.Axes)
	for i, s := range g.Slides() {
		taps[i] = s.Taps
	}
	return taps
}

// filter returns the dense layout of W.
func (g *Geometry) filter() tensor.Layout {
	return tensor.Dense(g.DType, append([]int{g.Groups * g.Out, g.In}, g.taps()...)...)
}

// A Problem is a checked convolution.
type Problem struct {
	Geometry
	X, W, Y  tensor.Layout // [N, C, spatial…], [K, C/Groups, taps…] and [N, K, positions…]
	Panels   bool          // W's argument is the matrix of a group, packed by tensile
	Epilogue problem.Epilogue
}

// byGroup views [N, C, spatial…] as [N, group, spatial…, channels of the group].
func (g *Geometry) byGroup(l tensor.Layout) tensor.Layout {
	shape := l.Shape()
	split := l.Reshape(slices.Concat([]int{shape[0], g.Groups, shape[1] / g.Groups}, shape[2:])...)
	return moveLast(split, 2)
}

// moveLast makes an axis the last one.
func moveLast(l tensor.Layout, axis int) tensor.Layout {
	order := make([]int, 0, tensor.MaxRank)
	for i := range l.Rank() {
		if i != axis {
			order = append(order, i)
		}
	}
	return l.Permute(append(order, axis)...)
}

// asRows views [N, group, spatial…, channels] as [N, group, positions, channels].
// The result has an error unless the positions are evenly spaced.
func asRows(l tensor.Layout) tensor.Layout {
	positions := 1
	for axis := 2; axis < l.Rank()-1; axis++ {
		positions *= l.Dim(axis)
	}
	return l.Reshape(l.Dim(0), l.Dim(1), positions, l.Dim(-1))
}

// epilogueAs returns the epilogue with each input seen through a view that applies to Y.
func (p *Problem) epilogueAs(view func(tensor.Layout) tensor.Layout) problem.Epilogue {
	e, shape := p.Epilogue, p.Y.Shape()
	e.Inputs = slices.Clone(e.Inputs)
	for i := range e.Inputs {
		e.Inputs[i].Layout = view(e.Inputs[i].Layout.Broadcast(shape...))
	}
	return e
}

// storesRows reports whether a product can write Y and read the epilogue's inputs
// in place, with the output positions as its rows.
func (p *Problem) storesRows() bool {
	shape := p.Y.Shape()
	uneven := func(in problem.Input) bool { return !evenlySpaced(in.Layout.Broadcast(shape...)) }
	return evenlySpaced(p.Y) && !slices.ContainsFunc(p.Epilogue.Inputs, uneven)
}

// evenlySpaced reports whether one stride walks all the spatial axes of an image.
func evenlySpaced(l tensor.Layout) bool {
	count, stride := 1, 0
	for axis := l.Rank() - 1; axis >= 2; axis-- {
		if count == 1 {
			stride = l.Stride(axis)
		} else if l.Dim(axis) > 1 && l.Stride(axis) != count*stride {
			return l.Len() == 0
		}
		count *= l.Dim(axis)
	}
	return true
}
