package dnn

import (
	"math"
)

// plainRNN is the oracle: it takes one sequence at a time through the formulas, in float64.
type plainRNN struct {
	RNNDesc
	x, h0, c0 *grid
	weights   []plainLayer
	lengths   []int
	functions []func(float64) float64 // as Activations
	// kept has, for each layer but the last, what dropout multiplies its outputs by.
	kept []*grid
}

type plainLayer struct{ w, r, biasW, biasR, peepholes *grid }

// of returns an element, or 0 if g is absent.
func (g *grid) of(index ...int) float64 { return g.or(index, 0) }

// from returns the elements from one on.
func (g *grid) from(index ...int) []float64 { return g.data[g.place(index):] }

func logistic64(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

func (p *plainRNN) forward() (y, hn, cn *grid) {
	steps, batch, directions, hidden := p.X.Dim(0), p.X.Dim(1), p.directions(), p.hidden()
	hn, cn = newGrid(len(p.weights)*directions, batch, hidden), newGrid(len(p.weights)*directions, batch, hidden)
	x := p.x
	for layer := range p.weights {
		y = newGrid(steps, batch, directions, hidden)
		for index := range indices([]int{batch, directions}) {
			b, d := index[0], index[1]
			state := layer*directions + d
			h, c := hn.from(state, b, 0)[:hidden], cn.from(state, b, 0)[:hidden]
			for j := range h {
				h[j], c[j] = p.h0.of(state, b, j), p.c0.of(state, b, j)
			}
			for step := range p.lengths[b] {
				t := step
				if d == 1 || p.Direction == LastToFirst {
					t = p.lengths[b] - 1 - step
				}
				p.step(&p.weights[layer], d, x.from(t, b, 0)[:x.shape[2]], h, c)
				copy(y.from(t, b, d, 0), h)
			}
		}
		for i := 0; layer < len(p.kept) && i < len(y.data); i++ {
			y.data[i] *= p.kept[layer].data[i]
		}
		x = &grid{[]int{steps, batch, directions * hidden}, y.data}
	}
	return y, hn, cn
}

func (p *plainRNN) step(l *plainLayer, d int, x, h, c []float64) {
	hidden, old := len(h), append([]float64(nil), h...)
	part := func(w, bias *grid, gate, j int, v []float64) float64 {
		sum, row := bias.of(d, gate*hidden+j), w.from(d, gate*hidden+j, 0)
		for k := range v {
			sum += row[k] * v[k]
		}
		return sum
	}
	gate := func(gate, j int) float64 { return part(l.w, l.biasW, gate, j, x) + part(l.r, l.biasR, gate, j, old) }
	functions := p.functions[d*len(p.functions)/p.directions():]
	activate := func(function int, x float64) float64 {
		if p.Clip != 0 {
			x = min(max(x, -p.Clip), p.Clip)
		}
		return functions[function](x)
	}
	reset := make([]float64, hidden)
	for j := 0; p.ResetFirst && j < hidden; j++ {
		reset[j] = activate(0, gate(1, j)) * old[j]
	}
	for j := range h {
		switch p.Cell {
		case LSTM:
			peeping := func(g int) float64 { return activate(0, gate(g, j)+l.peepholes.of(d, g*hidden+j)*c[j]) }
			input, forget := peeping(0), peeping(2)
			if p.CoupleGates {
				forget = 1 - input
			}
			c[j] = forget*c[j] + input*activate(1, gate(3, j))
			h[j] = peeping(1) * functions[2](c[j])
		case GRU:
			recurrent := activate(0, gate(1, j)) * part(l.r, l.biasR, 2, j, old)
			if p.ResetFirst {
				recurrent = part(l.r, l.biasR, 2, j, reset)
			}
			update := activate(0, gate(0, j))
			h[j] = (1-update)*activate(1, part(l.w, l.biasW, 2, j, x)+recurrent) + update*old[j]
		default:
			h[j] = activate(0, gate(0, j))
		}
	}
}
