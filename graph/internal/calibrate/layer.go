// Package calibrate quantises a float32 graph to bytes, from the values that it takes on samples.
//
// Each channel of a layer's input gets its own step. The steps are folded into the
// weights, which get a scale for each output channel, so kernels see an ordinary
// quantised product. The bias then takes up the mean of what rounding the weights lost.
package calibrate

import (
	"fmt"
	"math"
	"slices"

	"github.com/shale-go/shale/graph/internal/fold"
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/tensor"
)

// A Layer is a convolution or a matrix product, of a float32 value by constant weights.
type Layer struct {
	// Names are those of its nodes: several, if projections were merged. Where nodes
	// share a name, the second has "#2" after it, and so on.
	Names []string

	instr *ir.Instr
	input
	// The weights are [outputs, channels/groups, taps] for a convolution, and [channels, outputs] for a product.
	outputs, channels, groups, taps int
}

// An input is a value that layers read, and the axis of its channels.
type input struct {
	x    *ir.Value
	axis int
}

// Layers lists those of g, in order, leaving out what would gain nothing: depthwise
// convolutions, which memory bounds, weights of 4 bits, and sums too long for integers.
func Layers(g *ir.Graph) []*Layer {
	var layers []*Layer
	seen := map[string]int{}
	for _, in := range g.Instrs {
		l := layerAt(in)
		if l == nil {
			continue
		}
		for _, node := range in.Nodes {
			name := node.Name
			if seen[name]++; seen[name] > 1 {
				name = fmt.Sprintf("%s#%d", name, seen[name])
			}
			l.Names = append(l.Names, name)
		}
		layers = append(layers, l)
	}
	return layers
}

func layerAt(in *ir.Instr) *Layer {
	conv, isConv := in.Op.(ir.Conv)
	if _, isProduct := in.Op.(ir.MatMul); !isConv && !isProduct || len(in.Nodes) == 0 {
		return nil
	}
	x, w := in.Args[0], in.Args[1]
	if x.Constant || !w.Constant || x.DType != tensor.Float32 || w.DType != tensor.Float32 || w.Len() == sym.Zero || w.IsQuantized() {
		return nil
	}
	shape, _ := sym.Ints(w.Shape)
	var l Layer
	switch taps, _ := sym.Product(w.Shape[2:]...).Int(); {
	case isConv && (conv.Groups == 1 || shape[1] > 1):
		l = Layer{input: input{x, 1}, outputs: shape[0], channels: shape[1] * conv.Groups, groups: conv.Groups, taps: int(taps)}
	case !isConv && w.Rank() == 2:
		l = Layer{input: input{x, x.Rank() - 1}, outputs: shape[1], channels: shape[0], groups: 1, taps: 1}
	default:
		return nil
	}
	if l.channels/l.groups*l.taps > ir.MaxByteDepth {
		return nil
	}
	l.instr = in
	return &l
}

func (l *Layer) isConv() bool {
	_, ok := l.instr.Op.(ir.Conv)
	return ok
}

func (l *Layer) isPadded() bool {
	conv, _ := l.instr.Op.(ir.Conv)
	return slices.ContainsFunc(conv.Slides, ir.Slide.IsPadded)
}

func (l *Layer) weights() []float32 {
	data, err := fold.LoaderOf(l.instr.Args[1]).Read(l.instr.Args[1].Type)
	ir.Rethrow(l.instr.Blame(err))
	floats, _ := tensor.Data[float32](data)
	return floats
}

// Fingerprint tells the layer's weights from others, though not from the same ones rounded
// another way: it is their sum with scrambled signs, over the root of their sum of squares.
func (l *Layer) Fingerprint() float64 { return fingerprint(l.weights()) }

func fingerprint(weights []float32) float64 {
	var sum, squares float64
	for i, w := range weights {
		x, scrambled := float64(w), uint32(i*i)*0x9e3779b1
		if scrambled>>31 == 1 {
			x = -x
		}
		sum, squares = sum+x, squares+x*x
	}
	if squares == 0 {
		return 0
	}
	return sum / math.Sqrt(squares)
}

// each visits the weights in the order of their memory.
func (l *Layer) each(visit func(at, output, channel int)) {
	at := 0
	if !l.isConv() {
		for channel := range l.channels {
			for output := range l.outputs {
				visit(at, output, channel)
				at++
			}
		}
		return
	}
	inGroup := l.channels / l.groups
	for output := range l.outputs {
		first := output / (l.outputs / l.groups) * inGroup
		for channel := first; channel < first+inGroup; channel++ {
			for range l.taps {
				visit(at, output, channel)
				at++
			}
		}
	}
}

// along returns a constant that varies along one of so many axes.
func along[T tensor.Element](b *ir.Builder, elements []T, axis, rank int) *ir.Value {
	return b.Unsqueeze(b.Tensor(tensor.From(elements)), 1, rank-axis-1)
}
