package calibrate

import (
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// Switch names a Trial's own input: the position of the one layer that passes on its 8-bit result, or −1.
const Switch = "\x00switch"

// A Trial computes each layer both ways, to find the error that it adds.
type Trial struct {
	probes
	Grids          map[string]*Grid
	noise, signals []*probe
}

// Attach is the pass that does so.
func (t *Trial) Attach(g *ir.Graph) {
	layers, chosen := Layers(g), addSwitch(g)
	t.attach(g)
	energy := func(x *ir.Value) *probe { return t.watch(problem.Sum, t.Binary(expr.Mul, x, x), -1) }
	g.Rewrite(func(b *ir.Builder, in *ir.Instr) *ir.Value {
		position := len(t.noise)
		if position == len(layers) || layers[position].instr != in {
			return nil
		}
		l, grid := layers[position], t.Grids[layers[position].Names[0]]
		t.Builder = b
		exact := b.Emit(in.Op, in.Result().Type, in.Args...)
		product, bias := l.multiply(b, grid.levels(b, input{in.Args[0], l.axis}), grid)
		noise := b.Binary(expr.Sub, b.Binary(expr.Add, product, bias), exact)
		t.noise, t.signals = append(t.noise, energy(noise)), append(t.signals, energy(exact))
		on := b.Cast(b.Binary(expr.Equal, chosen, b.Scalar(tensor.Float32, float64(position))), tensor.Float32)
		return b.Binary(expr.Add, exact, b.Binary(expr.Mul, noise, on))
	})
	// Outputs must come in the order of their indices.
	place := func(in *ir.Instr) int {
		if op, ok := in.Op.(ir.Output); ok {
			return op.Index
		}
		return -1
	}
	slices.SortStableFunc(g.Instrs, func(a, b *ir.Instr) int { return place(a) - place(b) })
}

// addSwitch adds the input, after the model's own.
func addSwitch(g *ir.Graph) *ir.Value {
	inputs, end := 0, 0
	for i, in := range g.Instrs {
		if _, ok := in.Op.(ir.Input); ok {
			inputs, end = inputs+1, i+1
		}
	}
	v := ir.NewBuilder(g).Input(inputs, Switch, tensor.Float32, nil)
	g.Instrs = slices.Insert(g.Instrs[:len(g.Instrs)-1], end, v.Def)
	return v
}

// Error returns the root mean square of a layer's error, over that of its result.
func (t *Trial) Error(layer int) float64 {
	return ratio(t.noise[layer].numbers[0], t.signals[layer].numbers[0])
}
