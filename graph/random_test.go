package graph_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile/tensor"
)

var randomGraphs = flag.Int("graphs", 1000, "how many random graphs to try on each CPU device; a fifth as many under -short")

// TestRandomGraphs finds optimised and unoptimised results equal to within rounding.
func TestRandomGraphs(t *testing.T) {
	hiptest.Each(t, func(t *testing.T, dev *hipgo.Device) {
		count := *randomGraphs
		if testing.Short() {
			count /= 5
		}
		if dev.Target().IsGPU() { // each kernel must be compiled
			count /= 200
		}
		for seed := range count {
			t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
				g := randomGraph(uint64(seed))
				checkAgainstUnoptimized(t, g.Builder, dev, g.shapes)
			})
		}
	})
}

// A generator grows a graph that is valid for the sizes that it has in mind. The
// compiler is told only some of those.
type generator struct {
	sketch
	shapes map[string][]int // of the inputs
	values []shaped
}

type shaped struct {
	graph.Ref
	shape []int
}

func (x shaped) last() int { return x.shape[len(x.shape)-1] }

func (x shaped) with(axis, size int) []int {
	shape := slices.Clone(x.shape)
	shape[axis] = size
	return shape
}

func randomGraph(seed uint64) *generator {
	g := &generator{sketch: sketch{graph.NewBuilder(21), rand.New(rand.NewPCG(seed, 3))}, shapes: map[string][]int{}}
	shape := []int{g.size(), g.size(), g.size(), g.size()}[:2+g.random.IntN(3)]
	x := shaped{g.input(tensor.Float32, shape), shape}
	for range 2 + g.random.IntN(12) {
		if g.values = append(g.values, x); g.chance(4) {
			x = pick(g, g.values)
		}
		x = pick(g, growths)(g, x)
	}
	if g.Output("last", x.Ref); g.chance(2) {
		g.Output("other", pick(g, g.values).Ref)
	}
	return g
}

func pick[T any](g *generator, list []T) T { return list[g.random.IntN(len(list))] }

func (g *generator) chance(oneIn int) bool { return g.random.IntN(oneIn) == 0 }

func (g *generator) size() int { return pick(g, []int{1, 2, 2, 3, 4, 6}) }

func (g *generator) axis(x shaped) int { return g.random.IntN(len(x.shape)) }

func (g *generator) list(sizes ...int) graph.Ref {
	list := make([]int64, len(sizes))
	for i, size := range sizes {
		list[i] = int64(size)
	}
	return g.ints(list...)
}

func (g *generator) input(dtype tensor.DType, shape []int) graph.Ref {
	name, declared := fmt.Sprint("x", len(g.shapes)), slices.Clone(shape)
	for axis := range declared {
		if g.chance(3) {
			declared[axis] = -1
		}
	}
	g.shapes[name] = shape
	return g.Input(name, dtype, declared...)
}

// like returns some value of a shape: an earlier one, an input, weights, zeros or ones.
func (g *generator) like(shape []int) graph.Ref {
	earlier := slices.DeleteFunc(slices.Clone(g.values), func(v shaped) bool { return !slices.Equal(v.shape, shape) })
	switch {
	case len(earlier) > 0 && !g.chance(3):
		return pick(g, earlier).Ref
	case g.chance(5):
		return g.op("Expand", g.float(float32(g.random.IntN(2))), g.list(shape...))
	case g.chance(2):
		return g.input(tensor.Float32, shape)
	}
	return g.weights(shape...)
}

// narrower returns a shape that broadcasts to the given one.
func (g *generator) narrower(shape []int) []int {
	if g.chance(2) {
		return shape
	}
	shape = slices.Clone(shape[g.random.IntN(len(shape)):])
	for axis := range shape {
		if g.chance(3) {
			shape[axis] = 1
		}
	}
	return shape
}

// reshaped gives x a shape, of which one axis may be left to infer.
func (g *generator) reshaped(x graph.Ref, shape ...int) shaped {
	y := shaped{shape: shape}
	if g.chance(2) {
		shape = y.with(g.axis(y), -1)
	}
	y.Ref = g.op("Reshape", x, g.list(shape...))
	return y
}

// fourAxes returns x as an image, or as heads.
func (g *generator) fourAxes(x shaped) shaped {
	if len(x.shape) == 4 {
		return x
	}
	return g.reshaped(x.Ref, slices.Concat([]int{1, 1}[len(x.shape)-2:], x.shape)...)
}

// growths add one layer each. Values stay near 1, so that rounding is not magnified.
var growths = []func(g *generator, x shaped) shaped{
	(*generator).pointwise, (*generator).pointwise, (*generator).combine, (*generator).combine, (*generator).view, (*generator).view,
	(*generator).join, (*generator).alongRows, (*generator).project, (*generator).attend, (*generator).convolve, (*generator).control,
}

func (g *generator) pointwise(x shaped) shaped {
	switch g.random.IntN(6) {
	case 0:
		x.Ref = g.gelu(x.Ref, math.Sqrt2)
	case 1:
		x.Ref = g.geluTanh(x.Ref)
	case 2:
		x.Ref = g.cast(g.cast(x.Ref, tensor.Float64), tensor.Float32)
	case 3:
		x.Ref = g.op(pick(g, []string{"Mul", "Div", "Add"}), x.Ref, g.float(pick(g, []float32{1, -2, 0.5})))
	default:
		x.Ref = g.op(pick(g, []string{"Relu", "Neg", "Tanh", "Sigmoid", "Abs"}), x.Ref)
	}
	return x
}

func (g *generator) combine(x shaped) shaped {
	pair := []graph.Ref{x.Ref, g.like(g.narrower(x.shape))}
	if g.chance(2) {
		slices.Reverse(pair)
	}
	if g.chance(5) {
		return shaped{g.op("Where", g.input(tensor.Bool, g.narrower(x.shape)), pair[0], pair[1]), x.shape}
	}
	return shaped{g.op(pick(g, []string{"Add", "Sub", "Mul", "Max"}), pair...), x.shape}
}

func (g *generator) view(x shaped) shaped {
	axis, rank := g.axis(x), len(x.shape)
	switch size := x.shape[axis]; g.random.IntN(5) {
	case 0:
		if rank > 2 && axis > 0 {
			return g.reshaped(x.Ref, slices.Delete(x.with(axis, size*x.shape[axis-1]), axis-1, axis)...)
		}
	case 1:
		if rank < 4 && size%2 == 0 {
			return g.reshaped(x.Ref, slices.Insert(x.with(axis, size/2), axis, 2)...)
		}
	case 2:
		start, step := g.random.IntN(size), pick(g, []int{1, 1, -1})
		count := map[int]int{1: size - start, -1: start + 1}[step]
		return shaped{g.op("Slice", x.Ref, g.list(start), g.list(step*math.MaxInt32), g.list(axis), g.list(step)), x.with(axis, count)}
	case 3:
		if size == 1 {
			return shaped{g.op("Expand", x.Ref, g.list(x.with(axis, 3)...)), x.with(axis, 3)}
		}
	}
	perm, shape := g.random.Perm(rank), make([]int, rank)
	for i, from := range perm {
		shape[i] = x.shape[from]
	}
	return shaped{g.transpose(x.Ref, perm...), shape}
}

func (g *generator) join(x shaped) shaped {
	axis := g.axis(x)
	parts, length := []graph.Ref{x.Ref}, x.shape[axis]
	for range 1 + g.random.IntN(2) {
		shape := x.with(axis, pick(g, []int{x.shape[axis], g.size()}))
		part := shaped{g.like(shape), shape}
		if g.chance(2) {
			part = g.pointwise(part)
		}
		parts, length = slices.Insert(parts, g.random.IntN(len(parts)+1), part.Ref), length+shape[axis]
	}
	return shaped{g.concat(axis, parts...), x.with(axis, length)}
}

func (g *generator) alongRows(x shaped) shaped {
	switch axis := g.axis(x); g.random.IntN(4) {
	case 0:
		return shaped{g.layerNorm(x.Ref, int64(axis)), x.shape}
	case 1:
		return shaped{g.rmsNorm(x.Ref), x.shape}
	case 2:
		return shaped{g.mean(x.Ref, int64(axis)), x.with(axis, 1)}
	default:
		return shaped{g.Op("Softmax", graph.Attrs{"axis": axis}, x.Ref), x.shape}
	}
}

func (g *generator) project(x shaped) shaped {
	width := g.size()
	shape := x.with(len(x.shape)-1, width)
	if g.chance(2) {
		return g.reshaped(g.op("Gemm", g.op("Reshape", x.Ref, g.list(-1, x.last())), g.weights(x.last(), width), g.weights(width)), shape...)
	}
	return shaped{g.dense(x.Ref, x.last(), width), shape}
}

func (g *generator) attend(x shaped) shaped {
	x = g.fourAxes(x)
	q, k, v := g.dense(x.Ref, x.last(), 4), g.dense(x.Ref, x.last(), 4), g.dense(x.Ref, x.last(), 2)
	y := shaped{shape: x.with(3, 2)}
	if g.chance(3) {
		y.shape[1] *= 2
		q, k, v = g.concat(1, q, g.op("Neg", q)), g.repeatHeads(k), g.repeatHeads(v)
	}
	mask := g.narrower(y.with(3, x.shape[2]))
	if g.chance(2) {
		y.Ref = g.eagerAttention(q, k, v, g.like(mask))
	} else {
		y.Ref = g.guardedAttention(q, k, v, g.input(tensor.Bool, mask))
	}
	y.Ref = g.op("Tanh", y.Ref)
	return y
}

func (g *generator) convolve(x shaped) shaped {
	x = g.fourAxes(x)
	top, right, filters := g.random.IntN(3), 1+g.random.IntN(2), g.size()
	y := shaped{shape: []int{x.shape[0], filters, x.shape[2] + top, x.shape[3] + right - 1}}
	padded := g.op("Pad", x.Ref, g.list(0, 0, top, 0, 0, 0, 0, right), g.float(float32(g.random.IntN(4)/3)))
	if y.Ref = g.op("Conv", padded, g.weights(filters, x.shape[1], 1, 2), g.weights(filters)); g.chance(2) {
		y.Ref = g.batchNorm(y.Ref, filters)
	}
	return y
}

func (g *generator) control(x shaped) shaped {
	other := g.like(x.shape)
	if g.chance(2) {
		return shaped{g.either(g.input(tensor.Bool, nil),
			func(s sketch) graph.Ref { return s.op("Add", s.dense(x.Ref, x.last(), x.last()), other) },
			func(s sketch) graph.Ref { return s.layerNorm(x.Ref, -1) }), x.shape}
	}
	return shaped{g.loop(g.int(int64(g.random.IntN(3))), omitted, x.Ref, func(s sketch, _, cond, y graph.Ref) refs {
		return refs{cond, s.op("Tanh", s.op("Sub", y, other))}
	})[0], x.shape}
}
