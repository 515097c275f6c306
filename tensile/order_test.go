package tensile_test

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// eachRow visits the rows along a shape's last axis. It gives the index of any element of the row.
func eachRow(shape []int, visit func(at func(i int) []int)) {
	for row := range indices(shape[:len(shape)-1]) {
		visit(func(i int) []int { return append(slices.Clone(row), i) })
	}
}

func scanning(name string, op problem.Combiner, y, x tensor.Layout) testCase {
	return testCase{name, problem.Scan{Y: y, X: x, Op: op}, y.Len(), func(t *trial) {
		out, in := t.output(y), t.input(input{layout: x})
		eachRow(y.Shape(), func(at func(int) []int) {
			var terms []number
			for i := range y.Dim(-1) {
				terms = append(terms, in.at(at(i)))
				out.expect(at(i), combined(op, x.DType().Compute(), terms))
			}
		})
	}}
}

func TestScan(t *testing.T) {
	m := dense(f32, 5, 9)
	cases := []testCase{
		scanning("product", problem.Product, m, m),
		scanning("max", problem.Max, dense(i64, 2, 700), dense(i64, 2, 700)),
		scanning("wider", problem.Sum, dense(i32, 3, 70), dense(u8, 3, 70)),
		scanning("half", problem.Sum, dense(f16, 3, 20), dense(f16, 3, 20)),
		scanning("broadcast", problem.Sum, m, dense(f32, 5, 1)),
	}
	for _, s := range [][]int{{0}, {1}, {0, 3}, {65}, {3, 1025}, {301, 2}, {1100, 100}} {
		cases = append(cases, scanning(label("sum", s...), problem.Sum, dense(f32, s...), dense(f32, s...)))
	}
	for _, s := range styles {
		cases = append(cases, scanning(s.name, problem.Sum, s.apply(m), mirrored(m)))
	}
	runCases(t, cases, largePointwise)
}

func sorting(name string, x input, count int, descending bool) testCase {
	shape := x.layout.Shape()
	shape[len(shape)-1] = count
	p := problem.Sort{Positions: padded(dense(i64, shape...)), X: x.layout, Descending: descending}
	return testCase{name, p, x.layout.Len(), func(t *trial) {
		out, in := t.output(p.Positions), t.input(x)
		eachRow(shape, func(at func(int) []int) {
			order, negated := make([]int, x.layout.Dim(-1)), make([]float64, x.layout.Dim(-1))
			for i := range order {
				order[i], negated[i] = i, -real(in.at(at(i)).x) // cmp takes NaN for the least
			}
			slices.SortStableFunc(order, func(a, b int) int {
				if descending {
					return cmp.Compare(negated[a], negated[b])
				}
				return cmp.Compare(negated[b], negated[a])
			})
			for i, position := range order[:count] {
				out.expect(at(i), number{x: complex(float64(position), 0)})
			}
		})
	}}
}

func TestSort(t *testing.T) {
	odd := input{layout: dense(f32, 3, 77), fill: oneOf(math.NaN(), math.Inf(1), math.Inf(-1), 0, math.Copysign(0, -1), -2)}
	cases := []testCase{sorting("specials-up", odd, 77, false), sorting("specials-down", odd, 70, true)}
	for _, dtype := range []tensor.DType{i8, i64, u64, f64} {
		cases = append(cases, sorting("type-"+dtype.String(), input{layout: dense(dtype, 2, 99)}, 20, false))
	}
	for _, s := range [][]int{{1, 1, 1}, {2, 5, 0}, {3, 8, 8}, {3, 9, 9}, {2, 513, 1}, {1, 1300, 100}, {9, 20_000, 50}} {
		cases = append(cases, sorting(label("top", s...), input{layout: dense(f32, s[:2]...)}, s[2], true))
	}
	for _, s := range styles {
		cases = append(cases, sorting(s.name, input{layout: s.apply(dense(f32, 4, 70))}, 9, true))
	}
	runCases(t, cases, largePointwise)
}

func scattering(name string, p problem.Scatter) testCase {
	p.Name, p.Indices = name, spread(dense(i64, p.Updates.Dim(0)))
	return testCase{name, p, p.Updates.Len(), func(t *trial) {
		draw, unused := between(0, p.Out.Dim(0)), t.random.Perm(p.Out.Dim(0))
		if !p.Combine {
			draw = func(*rand.Rand, tensor.DType, bool) complex128 {
				defer func() { unused = unused[1:] }()
				return complex(float64(unused[0]), 0)
			}
		}
		out, dtype := t.output(p.Out), p.Out.DType()
		updates, list := t.input(input{layout: p.Updates}), t.input(input{layout: p.Indices, fill: draw})
		for index := range indices(p.Out.Shape()) {
			put(dtype, out.before, out.place(index), anything(t.random, dtype, t.whole))
			out.expect(index, out.at(index))
		}
		for index := range indices(p.Updates.Shape()) {
			to, value := []int{int(real(list.at(index[:1]).x)), index[1]}, updates.at(index)
			if p.Combine {
				value = combined(p.Op, dtype.Compute(), []number{out.want[out.place(to)], value})
			}
			out.expect(to, value)
		}
	}}
}

func TestScatter(t *testing.T) {
	cases := []testCase{
		scattering("bools", problem.Scatter{Out: dense(boolean, 9, 3), Updates: dense(boolean, 4, 3)}),
		scattering("least", problem.Scatter{Out: dense(i8, 9, 3), Updates: dense(i8, 40, 3), Combine: true, Op: problem.Min}),
	}
	for _, s := range [][]int{{3, 0, 2}, {1, 1, 1}, {400, 301, 1}, {5, 3, 1100}, {900, 800, 150}} {
		out, updates := dense(f32, s[0], s[2]), dense(f32, s[1], s[2])
		cases = append(cases,
			scattering(label("replace", s...), problem.Scatter{Out: out, Updates: updates}),
			scattering(label("add", s...), problem.Scatter{Out: out, Updates: updates, Combine: true}))
	}
	for _, s := range styles {
		cases = append(cases, scattering(s.name, problem.Scatter{Out: s.apply(dense(f32, 9, 5)), Updates: s.apply(dense(f32, 6, 5))}))
	}
	runCases(t, cases, largePointwise)
}

func TestScatterRefusesBadIndices(t *testing.T) {
	hiptest.Each(t, func(t *testing.T, dev *hipgo.Device) {
		h := newHandle(t, dev)
		for i, bad := range []int64{-1, 9, 1 << 32} {
			c := scattering("rows", problem.Scatter{Out: dense(f32, 9, 5), Updates: dense(f32, 2, 5), Combine: i == 1})
			k, err := tensile.Plan(dev, c.problem)
			must(t, err)
			a := load(t, h, c.deal(true))
			err = k.Run(h, a.args[0], a.args[1], tensile.Memory(hiptest.Upload(t, dev, []int64{0, 0, bad})))
			wantError(t, errors.Join(err, h.Sync()), tensile.ErrIndex, "rows", fmt.Sprint(bad))
		}
	})
}

func TestInvalidOrderProblems(t *testing.T) {
	m, positions := dense(f32, 3, 4), dense(i64, 3, 4)
	for kind, problems := range map[error][]problem.Problem{
		tensor.ErrShape: {
			problem.Scan{Y: dense(f32), X: dense(f32)}, problem.Scan{Y: m, X: dense(f32, 3, 5)}, problem.Scan{Y: m, X: dense(f32, 2, 4)},
			problem.Sort{Positions: positions, X: dense(f32, 3, 1)}, problem.Sort{Positions: positions, X: dense(f32)},
			problem.Scatter{Out: m, Updates: m, Indices: dense(i64, 2)},
		},
		tensile.ErrInvalid: {problem.Scan{Y: m, X: m, Op: 9}},
		tensor.ErrDType: {
			problem.Scan{}, problem.Sort{}, problem.Scatter{}, problem.Scan{Y: positions, X: m},
			problem.Sort{Positions: m, X: m}, problem.Sort{Positions: positions, X: dense(c64, 3, 4)},
			problem.Scatter{Out: m, Updates: m, Indices: dense(i32, 3)},
		},
	} {
		for _, p := range problems {
			_, err := tensile.Plan(nil, p)
			wantError(t, err, kind)
		}
	}
}
