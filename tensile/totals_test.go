package tensile_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// totalled takes each row's maximum from it, in place, and gives each total a power of the elements.
func totalled(name string, l tensor.Layout, axes int, totals ...tensor.Layout) testCase {
	t, shape := l.DType(), l.Shape()
	x, in := arg(0, t), input{layout: l, inPlace: true}
	c := reduction(name, axes, []input{in}, []pass{{problem.Max, x}}, output{l, sub(x, result(0, t))})
	p, terms := c.problem.(problem.Reduce), []formula{x, mul(x, x), mul(x, mul(x, x))}
	for i, total := range totals {
		p.Totals = append(p.Totals, problem.Output{Layout: total, Value: terms[i].expr})
	}
	return testCase{name, p, c.work, func(trial *trial) {
		c.oracle(trial)
		source := trial.operands[1]
		trial.operands = trial.operands[:1]
		for i, total := range totals {
			out, gathered := trial.output(total), map[string][]number{}
			for index := range indices(shape) {
				place := slices.Clone(index[len(shape)-total.Rank():])
				for axis := range place {
					place[axis] %= total.Dim(axis)
				}
				gathered[fmt.Sprint(place)] = append(gathered[fmt.Sprint(place)], terms[i].eval(read(nil, []*operand{source}, index), nil))
			}
			for place := range indices(total.Shape()) {
				out.expect(place, summed(t.Compute(), gathered[fmt.Sprint(place)]))
			}
		}
		trial.operands = append(trial.operands, source)
	}}
}

func totalsCases() (cases []testCase) {
	for _, s := range [][]int{{1, 1}, {0, 5}, {5, 0}, {1, 37}, {301, 1}, {1031, 12}, {173, 260}, {45, 1023}, {3, 9001}, {9001, 132}} {
		cases = append(cases, totalled(label("totals", s...), dense(f32, s...), 1, dense(f32, s[1]), dense(f32, s[1])))
	}
	m, groups := dense(f32, 19, 53), dense(f32, 41, 3, 2, 68)
	return append(cases,
		totalled("totals-half", dense(f16, 200, 72), 1, dense(f16, 72), backwards(dense(f64, 1, 72))),
		totalled("totals-integer", dense(i32, 200, 20), 1, dense(i32, 20)),
		totalled("totals-of-channels", groups, 2, dense(f32, 3, 2, 1), dense(f32, 3, 2, 1)),
		totalled("totals-of-images", groups, 2, dense(f32, 41, 1, 1, 68)),
		totalled("totals-padded", padded(groups), 1, dense(f32, 68)),
		totalled("totals-of-two-axes", padded(dense(f32, 3, 70, 21)), 1, backwards(dense(f32, 21)), spread(dense(f32, 21))),
		totalled("totals-unlike", m, 1, dense(f32, 53), dense(f32), dense(f32, 1, 53)),
		totalled("totals-of-nothing-summed", m, 1, m, dense(f32, 19, 1)),
		totalled("totals-of-columns", transposed(m), 1, dense(f32, 53)))
}

// Without rows, an input that has one element for each is empty, and yet does not vary along them.
func TestTotalsOfNoRows(t *testing.T) {
	x, perRow, sums := dense(f32, 0, 2), dense(f32, 0, 1), []float32{7, 7}
	total, none := tensor.From(sums), tensile.Memory(tensor.New(f32, 0).Span())
	k, err := tensile.Plan(nil, problem.Reduce{
		Shape: x.Shape(), Axes: 1, Inputs: []problem.Input{{Layout: x}, {Layout: perRow}},
		Outputs: []problem.Output{{Layout: perRow, Value: expr.Arg(1, f32)}},
		Totals:  []problem.Output{{Layout: total.Layout, Value: expr.Arg(0, f32)}},
	})
	if err == nil {
		err = k.Run(nil, none, tensile.Memory(total.Span()), none, none)
	}
	if err != nil || !slices.Equal(sums, []float32{0, 0}) {
		t.Errorf("got %v, %v; want zeros", sums, err)
	}
}
