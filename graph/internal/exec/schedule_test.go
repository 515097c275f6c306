package exec

import (
	"context"
	"math/rand/v2"
	"testing"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/lower"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

const side = 4

// branchingGraph mixes maps, products, and concatenations whose parts are computed in place and then read in slices.
func branchingGraph(random *rand.Rand) *ir.Graph {
	g := &ir.Graph{Bounds: &ir.Bounds{Context: context.Background()}}
	b := ir.NewBuilder(g)
	values, outputs := []*ir.Value{b.Input(0, "x", tensor.Float32, []int{side, side})}, 0
	pick := func() *ir.Value {
		return values[len(values)-1-random.IntN(min(len(values), []int{2, 6, 60}[random.IntN(3)]))]
	}
	for range 20 + random.IntN(120) {
		var v *ir.Value
		switch axis := random.IntN(2); random.IntN(5) {
		case 0:
			v = b.Unary(expr.Neg, pick())
		case 1:
			v = b.Binary(expr.Add, pick(), b.Transpose(pick(), 1, 0))
		case 2:
			parts := make([]*ir.Value, []int{2, 2, 3, 40}[random.IntN(4)])
			for i := range parts {
				parts[i] = pick()
			}
			computed := b.MatMul(pick(), pick())
			parts[1], values = computed, append(values, computed)
			whole := b.Concat(axis, parts...)
			computed.Part = &ir.Part{Of: whole, Start: sym.Const(side)}
			v = b.Slice(whole, axis, sym.Const(random.IntN(side+1)), sym.Const(side), sym.Const(1))
		default:
			v = b.MatMul(pick(), pick())
		}
		if values = append(values, v); random.IntN(6) == 0 {
			b.Output(outputs, "y", v)
			outputs++
		}
	}
	b.Output(outputs, "y", values[len(values)-1])
	return g
}

// addresses lists where each of o's elements lies.
func addresses(c *lower.Call, o *lower.Operand) []uintptr {
	if o.Buffer == nil {
		return nil
	}
	list := []uintptr{c.Span(o).Address() + uintptr(4*o.Origin())}
	for axis := range o.Rank() {
		for _, start := range list {
			for i := 1; i < o.Dim(axis); i++ {
				list = append(list, start+uintptr(4*i*o.Stride(axis)))
			}
		}
	}
	return list
}

// precedence returns, for each step, those that its lane and its waits put before it.
func precedence(s schedule) [][]bool {
	before, lastOn := make([][]bool, len(s.turns)), map[int][]int{}
	for i, t := range s.turns {
		before[i] = make([]bool, len(s.turns))
		for _, direct := range append(lastOn[t.lane], t.waits...) {
			before[i][direct] = direct < i && (s.turns[direct].signals || s.turns[direct].lane == t.lane)
			for j, is := range before[direct] {
				before[i][j] = before[i][j] || is
			}
		}
		lastOn[t.lane] = []int{i}
	}
	return before
}

// Of two steps that touch one element of the planned memory, either both only read it, or one waits for the other.
func TestSchedulesHaveNoRaces(t *testing.T) {
	var together, merged, reused int
	for seed := range uint64(60) {
		p, err := New(branchingGraph(rand.New(rand.NewPCG(seed, 1))), hipgo.Host())
		if err != nil {
			t.Fatal(err)
		}
		defer p.Close()
		b, err := p.Bind(nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		merged += len(b.Steps)
		b.Sequence()
		merged -= len(b.Steps)
		s := scheduleOf(b.Steps, 1<<20)
		bytes, err := layOut(b, s)
		if err != nil {
			t.Fatal(err)
		}
		call := &lower.Call{Regions: make([]hipgo.Span, p.Regions)}
		for i := range call.Regions {
			call.Regions[i] = hipgo.SpanOf(make([]float32, side*side))
		}
		call.Regions[b.Arena()] = hipgo.SpanOf(make([]byte, bytes))

		type touch struct {
			step   int
			writes bool
			buffer *lower.Buffer
		}
		before, touches := precedence(s), map[uintptr][]touch{}
		for i, step := range b.Steps {
			for n, o := range append(step.Writes[:len(step.Writes):len(step.Writes)], step.Reads...) {
				now := touch{i, n < len(step.Writes), o.Buffer}
				for _, address := range addresses(call, &o) {
					for _, earlier := range touches[address] {
						if (earlier.writes || now.writes) && !before[i][earlier.step] {
							t.Fatalf("seed %d: step %d (%s) races with step %d", seed, i, step.Kind, earlier.step)
						}
						if earlier.buffer != now.buffer {
							reused++
						}
					}
					touches[address] = append(touches[address], now)
				}
			}
			if i > 0 && !before[i][i-1] {
				together++
			}
		}
	}
	if together == 0 || merged == 0 || reused == 0 {
		t.Errorf("%d steps ran beside another, %d were merged, and %d elements reused: want some of each", together, merged, reused)
	}
}
