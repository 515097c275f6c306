package tensile_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// Package blas tries these problems in every type and layout. Here they meet every solution.

// eachSolution runs p on data, whose first slice is the output and must end up as want.
func eachSolution(t *testing.T, dev *hipgo.Device, p problem.Problem, want []float32, data [][]float32, values ...tensile.Arg) {
	t.Helper()
	h := newHandle(t, dev)
	solutions, err := tensile.Solutions(dev.Target(), p)
	must(t, err)
	for _, s := range solutions {
		k, err := tensile.Build(dev, p, s)
		must(t, err)
		out := hiptest.Upload(t, dev, data[0])
		args := []tensile.Arg{tensile.Memory(out)}
		for _, in := range data[1:] {
			args = append(args, tensile.Memory(hiptest.Upload(t, dev, in)))
		}
		must(t, k.Run(h, append(args, values...)...))
		if got := hiptest.Download[float32](t, h.Stream(), out); !slices.Equal(got, want) {
			t.Errorf("%+v by %v is wrong", p, s)
		}
	}
}

func smallNumbers(r *rand.Rand, n int) []float32 {
	data := make([]float32, n)
	for i := range data {
		data[i] = float32(r.IntN(7) - 3)
	}
	return data
}

func eachUnlessSlow(t *testing.T, test func(t *testing.T, dev *hipgo.Device)) {
	hiptest.Each(t, func(t *testing.T, dev *hipgo.Device) {
		if simulated(dev) && testing.Short() {
			t.Skip("the simulator is slow to compile")
		}
		test(t, dev)
	})
}

func TestBound(t *testing.T) {
	const m, n, k = 150, 141, 600
	r := rand.New(rand.NewPCG(1, 1))
	a, b := smallNumbers(r, m*k), smallNumbers(r, k*n)
	sums, untouched := make([]float32, m*n), slices.Repeat([]float32{0.5}, m*n)
	for e := range m * n * k {
		sums[e/k] += a[e/k/n*k+e%k] * b[e%k*n+e/k%n]
	}
	eachUnlessSlow(t, func(t *testing.T, dev *hipgo.Device) {
		for _, h := range []struct{ down, across, corner int }{{1, -1, 0}, {-1, 1, -1}, {-3, -2, 200}, {2, 5, -400}, {0, 0, -1}} {
			want := slices.Clone(untouched)
			for e, sum := range sums {
				if e/n*h.down+e%n*h.across+h.corner >= 0 {
					want[e] = sum
				}
			}
			c, corner := dense(f32, m, n), tensile.Value(int64(h.corner))
			bound := problem.Input{Layout: tensor.Strided(tensor.Int64, []int{m, n}, []int{h.down, h.across}), Source: problem.Bound}
			copying := problem.Map{Outputs: []problem.Output{{Layout: c, Value: expr.Arg(0, f32)}}, Inputs: []problem.Input{{Layout: c}, bound}}
			eachSolution(t, dev, copying, want, [][]float32{untouched, sums}, corner)
			product := problem.Contraction{C: c, A: dense(f32, m, k), B: dense(f32, k, n), Epilogue: problem.Epilogue{Inputs: []problem.Input{bound}}}
			eachSolution(t, dev, product, want, [][]float32{untouched, a, b}, corner)
		}
	})
}

func TestTriangular(t *testing.T) {
	const columns = 69
	eachUnlessSlow(t, func(t *testing.T, dev *hipgo.Device) {
		for i, n := range []int{1, 6, 23, problem.MaxTriangle} {
			r, upper := rand.New(rand.NewPCG(2, 1)), i%2 == 1
			a, x, product := smallNumbers(r, n*n), smallNumbers(r, n*columns), make([]float32, n*columns)
			for row := range n {
				a[row*n+row] = 3
				for e := range n * columns {
					if k := e / columns; k == row || k > row == upper {
						product[row*columns+e%columns] += a[row*n+k] * x[e]
					}
				}
			}
			p := problem.Triangular{B: dense(f32, n, columns), A: dense(f32, n, n), Upper: upper}
			eachSolution(t, dev, p, product, [][]float32{x, a})
			p.Solve = true
			eachSolution(t, dev, p, x, [][]float32{product, a})
		}
	})
}

func TestBadTrianglesAndBounds(t *testing.T) {
	square, out := dense(f32, 3, 3), []problem.Output{{Layout: dense(f32, 3, 3), Value: expr.Int(f32, 1)}}
	bound := problem.Input{Layout: dense(tensor.Int64, 3, 3), Source: problem.Bound}
	for text, p := range map[string]problem.Problem{
		"N×N":              problem.Triangular{B: square, A: dense(f32, 3, 4)},
		"at most 256 rows": problem.Triangular{B: dense(f32, 257, 1), A: dense(f32, 257, 257)},
		"both must be":     problem.Triangular{B: dense(f16, 3, 3), A: dense(f16, 3, 3)},
		"input 1 is a":     problem.Map{Outputs: out, Inputs: []problem.Input{bound, bound}},
		"only a Map":       problem.Reduce{Shape: []int{3, 3}, Axes: 1, Outputs: out, Inputs: []problem.Input{bound}},
		"which is a bound": problem.Map{Outputs: []problem.Output{{Layout: square, Value: expr.Arg(0, tensor.Int64)}}, Inputs: []problem.Input{bound}},
	} {
		if _, err := tensile.Plan(nil, p); !strings.Contains(fmt.Sprint(err), text) {
			t.Errorf("got %v, want %q", err, text)
		}
	}
}

// Runs whose values differ cannot share a launch.
func TestRunEach(t *testing.T) {
	eachUnlessSlow(t, func(t *testing.T, dev *hipgo.Device) {
		h, l := newHandle(t, dev), dense(f32, 1)
		k, err := tensile.Plan(dev, problem.Map{
			Outputs: []problem.Output{{Layout: l, Value: expr.Arg(0, f32)}}, Inputs: []problem.Input{{Layout: l, Source: problem.Scalar}},
		})
		must(t, err)
		for _, want := range [][]float32{slices.Repeat([]float32{5}, 300), smallNumbers(rand.New(rand.NewPCG(3, 1)), 40)} {
			memory := hiptest.Guarded(t, dev, 4*len(want))
			var runs [][]tensile.Arg
			for i, x := range want {
				element, err := memory.Slice(4*i, 4)
				must(t, err)
				runs = append(runs, []tensile.Arg{tensile.Memory(element), tensile.Value(x)})
			}
			must(t, k.RunEach(h, runs))
			if got := hiptest.Download[float32](t, h.Stream(), memory); !slices.Equal(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
			if err := k.RunEach(h, append(runs[:1], nil)); !strings.Contains(fmt.Sprint(err), "run 1: invalid argument") {
				t.Errorf("got %v", err)
			}
		}
	})
}
