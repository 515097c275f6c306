package tensile_test

import (
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

func planAndRun(t *testing.T, h *tensile.Handle, p problem.Problem, spans ...hipgo.Span) {
	t.Helper()
	k, err := tensile.Plan(h.Device(), p)
	must(t, err)
	var args []tensile.Arg
	for _, span := range spans {
		args = append(args, tensile.Memory(span))
	}
	must(t, k.Run(h, args...))
	must(t, h.Sync())
}

// Were x·s − max fused, it would be the product's rounding error, and its exponential infinite or 0.
func TestScaledSoftmaxOfLargeNumbers(t *testing.T) {
	scaled := expr.Mul(expr.Arg(0, f32), expr.Float(f32, 0.3))
	for name, score := range map[string]expr.Expr{"scaled": scaled, "masked": expr.Add(scaled, expr.Float(f32, -7e18))} {
		eachInParallel(t, name, func(t *testing.T, dev *hipgo.Device) {
			l, shifted := dense(f32, 2, 3), expr.Exp(expr.Sub(score, expr.Result(0, f32)))
			h, y := newHandle(t, dev), hiptest.Guarded(t, dev, l.Extent())
			planAndRun(t, h, problem.Reduce{
				Shape: l.Shape(), Axes: 1, Inputs: []problem.Input{{Layout: l}},
				Passes:  []problem.Pass{{Op: problem.Max, Value: score}, {Op: problem.Sum, Value: shifted}},
				Outputs: []problem.Output{{Layout: l, Value: expr.Div(shifted, expr.Result(1, f32))}},
			}, y, hiptest.Upload(t, dev, []float32{1e20, 7e20, 3e20, 3.3e30, -1e30, 3.3e30}))
			if got, want := hiptest.Download[float32](t, h.Stream(), y), []float32{0, 1, 0, 0.5, 0, 0.5}; !slices.Equal(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
		})
	}
}

// The rows of X and Y lie so far apart that offsets pass 2³². The pages between are never touched.
func TestFarOffsets(t *testing.T) {
	const rows, columns, u8, pitch = 4, 4, tensor.Uint8, 3 << 29
	far := func(shape ...int) tensor.Layout { // the axes after the first are dense
		strides := dense(u8, shape...).Strides()
		return tensor.Strided(u8, shape, append([]int{pitch}, strides[1:]...))
	}
	l, x, index := far(rows, columns), expr.Arg(0, u8), expr.Arg(0, tensor.Int32)
	at := func(row, column int) int { return 1 + row + 4*column }
	for name, c := range map[string]struct {
		problem problem.Problem
		inputs  int
		want    func(row, column int) int
	}{
		"map": {
			problem.Map{Outputs: []problem.Output{{Layout: l, Value: x}}, Inputs: []problem.Input{{Layout: l.Permute(1, 0)}}},
			1, func(r, c int) int { return at(c, r) },
		},
		"reduce": {
			problem.Reduce{
				Shape: l.Shape(), Axes: 1, Inputs: []problem.Input{{Layout: l.Permute(1, 0)}},
				Passes: []problem.Pass{{Op: problem.Max, Value: x}}, Outputs: []problem.Output{{Layout: l, Value: expr.Result(0, u8)}},
			},
			1, func(r, _ int) int { return at(rows-1, r) },
		},
		"gather": {
			problem.Gather{
				Out: l, Source: dense(u8, columns), Inputs: []problem.Input{{Layout: far(rows, 1)}},
				Axes: []problem.Indexed{{Size: rows, Stride: pitch, Index: expr.Sub(expr.Int(tensor.Int32, rows), index)}},
			},
			2, func(r, c int) int { return at(rows-1-r, c) },
		},
		"window": {
			problem.Window{Y: far(rows, columns, 1), X: far(rows, columns, 1), Op: problem.Largest, Slides: []problem.Slide{{Taps: 2}}},
			1, func(r, c int) int { return at(r, min(c+1, columns-1)) },
		},
		"contraction": {
			problem.Contraction{C: l, A: l, B: l},
			2, func(r, c int) int {
				return at(r, 0)*at(0, c) + at(r, 1)*at(1, c) + at(r, 2)*at(2, c) + at(r, 3)*at(3, c)
			},
		},
	} {
		eachInParallel(t, name, func(t *testing.T, dev *hipgo.Device) {
			// Y's rows lie just after X's.
			h, memory := newHandle(t, dev), farMemory(t, dev, l.Extent()+columns)
			part := func(offset, length int) hipgo.Span {
				span, err := memory.Slice(offset, length)
				must(t, err)
				return span
			}
			for r := range rows {
				row := []byte{byte(at(r, 0)), byte(at(r, 1)), byte(at(r, 2)), byte(at(r, 3)), 0, 0, 0, 0}
				must(t, h.Stream().Copy(part(r*pitch, len(row)), hipgo.SpanOf(row)))
			}
			planAndRun(t, h, c.problem, append([]hipgo.Span{part(columns, l.Extent())}, slices.Repeat([]hipgo.Span{memory}, c.inputs)...)...)
			for r := range rows {
				for column, got := range hiptest.Download[byte](t, h.Stream(), part(r*pitch+columns, columns)) {
					if want := byte(c.want(r, column)); got != want {
						t.Errorf("element (%d, %d) is %d, want %d", r, column, got, want)
					}
				}
			}
		})
	}
}

// More elements than 31 bits can count are too many for the simulator.
func TestBillionsOfElements(t *testing.T) {
	const n, u8, i64 = 1<<32 + 3, tensor.Uint8, tensor.Int64
	hiptest.EachGPU(t, func(t *testing.T, dev *hipgo.Device) {
		if simulated(dev) {
			t.Skip("it needs a real GPU")
		}
		h, x, total := newHandle(t, dev), farMemory(t, dev, n), hiptest.Guarded(t, dev, 8)
		k, err := tensile.Plan(dev, problem.Map{
			Outputs: []problem.Output{{Layout: dense(u8, n), Value: expr.Rem(expr.Arg(0, i64), expr.Int(i64, 7))}},
			Inputs:  []problem.Input{{Layout: dense(i64, n), Source: problem.Position}},
		})
		must(t, err)
		must(t, k.Run(h, tensile.Memory(x), tensile.Value(int64(0))))
		planAndRun(t, h, problem.Reduce{
			Shape: []int{n}, Axes: 1, Inputs: []problem.Input{{Layout: dense(u8, n)}},
			Passes:  []problem.Pass{{Op: problem.Sum, Value: expr.Cast(expr.Arg(0, u8), i64)}},
			Outputs: []problem.Output{{Layout: dense(i64, 1), Value: expr.Result(0, i64)}},
		}, total, x)
		if got, want := hiptest.Download[int64](t, h.Stream(), total)[0], int64(n/7*21+n%7*(n%7-1)/2); got != want {
			t.Errorf("the sum is %d, want %d", got, want)
		}
	})
}

var oneAtATime sync.Mutex

// farMemory returns gigabytes, to one test at a time.
func farMemory(t *testing.T, dev *hipgo.Device, bytes int) hipgo.Span {
	oneAtATime.Lock()
	t.Cleanup(oneAtATime.Unlock)
	buffer, err := dev.Alloc(bytes)
	if errors.Is(err, hipgo.ErrOutOfMemory) {
		t.Skip(err)
	}
	must(t, err)
	t.Cleanup(func() { must(t, buffer.Close()) })
	return buffer.Span()
}
