package dnn

import (
	"math"
	"math/rand/v2"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// A grid is a dense float64 tensor, for the oracles. They share no code with the kernels.
type grid struct {
	shape []int
	data  []float64
}

// grids are a primitive's tensors, under the names of their fields.
type grids map[string]*grid

func newGrid(shape ...int) *grid {
	return &grid{shape, make([]float64, tensor.Dense(f32, shape...).Len())}
}

// tabulate returns the grid whose elements f gives.
func tabulate(shape []int, f func(index []int) float64) *grid {
	g := &grid{shape: shape}
	for index := range indices(shape) {
		g.data = append(g.data, f(index))
	}
	return g
}

// place returns where an element lies. The index is broadcast.
func (g *grid) place(index []int) (place int) {
	for axis, size := range g.shape {
		if size > 1 {
			place = place*size + index[len(index)-len(g.shape)+axis]
		}
	}
	return place
}

func (g *grid) at(index []int) float64 { return g.data[g.place(index)] }

// or is at, with a value for a grid that is absent.
func (g *grid) or(index []int, otherwise float64) float64 {
	if g == nil {
		return otherwise
	}
	return g.at(index)
}

// as returns g's elements under another shape.
func (g *grid) as(shape ...int) *grid {
	if g == nil {
		return nil
	}
	return &grid{shape, g.data}
}

// rows returns g's values, grouped by the element of a broadcast shape that they meet.
func (g *grid) rows(shape []int) [][]float64 {
	groups := newGrid(shape...)
	rows := make([][]float64, len(groups.data))
	for index := range indices(g.shape) {
		rows[groups.place(index)] = append(rows[groups.place(index)], g.at(index))
	}
	return rows
}

// fold returns f of each of the rows.
func (g *grid) fold(shape []int, f func(row []float64) float64) *grid {
	folded := &grid{shape: shape}
	for _, row := range g.rows(shape) {
		folded.data = append(folded.data, f(row))
	}
	return folded
}

func sumOf(row []float64, f func(float64) float64) (sum float64) {
	for _, x := range row {
		sum += f(x)
	}
	return sum
}

func meanOf(row []float64) float64 {
	return sumOf(row, func(x float64) float64 { return x }) / float64(len(row))
}

// draw returns values that every float type holds exactly. The first 640 differ, and
// none is at a corner of an activation, so that each has a derivative.
func draw(r *rand.Rand) func([]int) float64 {
	var deck []int
	return func([]int) float64 {
		if len(deck) == 0 {
			deck = r.Perm(640)
		}
		card := deck[0]
		deck = deck[1:]
		return math.Ldexp(float64((1-card%2*2)*(129+card/2%64*2)), card/128-10)
	}
}

// difference returns the derivative of Σ weights · output by one input, by central differences.
func difference(output func() *grid, weights *grid, input *float64) (slope float64) {
	const step = 0x1p-17
	*input += step
	above := output()
	*input -= 2 * step
	below := output()
	*input += step
	for i, weight := range weights.data {
		if above.data[i] != below.data[i] && !math.IsNaN(above.data[i]) { // a window of padding alone is constant
			slope += weight * (above.data[i] - below.data[i]) / (2 * step)
		}
	}
	return slope
}

// put copies a grid to the device, in a layout.
func (b bench) put(l tensor.Layout, g *grid) tensor.Tensor {
	memory := make([]uint8, l.Extent())
	check(b, tensile.Copy(nil, tensor.View(hipgo.SpanOf(memory), l), tensor.From(g.data).Reshape(l.Shape()...)))
	return tensor.View(hiptest.Upload(b, b.dev, memory), l)
}

// get copies a tensor from the device, in row-major order.
func (b bench) get(t tensor.Tensor) []float64 {
	check(b, b.h.Sync())
	memory, values := hiptest.Download[uint8](b, b.h.Stream(), t.Span()), make([]float64, t.Len())
	check(b, tensile.Copy(nil, tensor.From(values).Reshape(t.Shape()...), tensor.View(hipgo.SpanOf(memory), t.Layout)))
	return values
}

// agrees reports whether got is within a tolerance, relative to the larger of want and 1.
func agrees(got, want, tolerance float64) bool {
	return got == want || math.IsNaN(got) && math.IsNaN(want) || math.Abs(got-want) <= tolerance*max(math.Abs(want), 1) && !math.IsInf(want, 0)
}
