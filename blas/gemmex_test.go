package blas

import (
	"math/rand/v2"
	"testing"

	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// wholeNumbers returns n numbers from low to low+6, as ints and as Ts.
func wholeNumbers[T any](r *rand.Rand, n, low int, convert func(int) T) (ints []int, data []T) {
	for range n {
		x := low + r.IntN(7)
		ints, data = append(ints, x), append(data, convert(x))
	}
	return ints, data
}

func toF16(x int) tensor.F16                                 { return tensor.NewF16(float32(x)) }
func toBF16(x int) tensor.BF16                               { return tensor.NewBF16(float32(x)) }
func to[T int8 | uint8 | int32 | float32 | float64](x int) T { return T(x) }

// tryGemmEx has sums that only the compute type holds exactly: in a half type they would stall.
func tryGemmEx[S int32 | float32, A, B, C, D tensor.Element](t *testing.T, h *tensile.Handle, low int, toA func(int) A, toB func(int) B, toC func(int) C, toD func(int) D) {
	const m, n, k = 19, 35, 530
	r := rand.New(rand.NewPCG(3, 4))
	as, a := wholeNumbers(r, m*k, low, toA)
	bs, b := wholeNumbers(r, k*n, 0, toB)
	cs, c := wholeNumbers(r, m*n, -3, toC)
	want := make([]D, m*n)
	for e := range want {
		sum := 0
		for l := range k {
			sum += as[e/n*k+l] * bs[l*n+e%n]
		}
		want[e] = toD(2*sum - 3*cs[e])
	}
	kept, d := matrixOn(t, h, m, n, c...), matrixOn(t, h, m, n, make([]D, m*n)...)
	check(t, GemmEx[S](h, 2, matrixOn(t, h, m, k, a...), matrixOn(t, h, k, n, b...), -3, kept, d))
	wantMemory(t, h, d.view, want...)
	wantMemory(t, h, kept.view, c...)
}

func TestGemmEx(t *testing.T) {
	eachHandle(t, func(t *testing.T, h *tensile.Handle) {
		if tryGemmEx[float32](t, h, 0, toF16, toF16, toF16, to[float32]); simulated(h) && testing.Short() {
			return
		}
		tryGemmEx[float32](t, h, 0, toF16, toF16, to[float32], toF16)
		tryGemmEx[float32](t, h, 0, toBF16, toBF16, toBF16, toBF16)
		tryGemmEx[int32](t, h, -128, to[int8], to[int8], to[int32], to[int32])
		tryGemmEx[int32](t, h, 249, to[uint8], to[int8], to[int32], to[int32])
		tryGemmEx[int32](t, h, 249, to[uint8], to[uint8], to[int8], to[float32])
	})
}

func TestGemmExRefusesAnotherComputeType(t *testing.T) {
	a, c := RowMajor(make([]int8, 4), 2, 2, 2), RowMajor(make([]float32, 4), 2, 2, 2)
	wantError(t, GemmEx[float32](nil, 1, a, a, 0, c, c), tensor.ErrDType, "gemm_ex: A: wrong element type: int8 is summed in int32")
	wantError(t, GemmEx[int32](nil, 1, a, a, 1, c.T(), c), ErrOverlap, "D: overlapping memory: it shares elements with C")
}

func TestHalvesWithPackedWeightsBiasAndActivation(t *testing.T) {
	sparingly(t, func(t *testing.T, h *tensile.Handle) {
		halves := func(xs ...int) (out []tensor.BF16) {
			for _, x := range xs {
				out = append(out, toBF16(x))
			}
			return out
		}
		weights, err := tensile.Pack(h, tensor.From(halves(1, 2, 3, 4, 5, 6), 2, 3))
		check(t, err)
		defer weights.Close()
		a, bias, c := vectorOn(t, h, halves(1, -1, 2, 1)...), vectorOn[float32](t, h, 1, 4, -20), vectorOn(t, h, make([]tensor.BF16, 6)...)
		args := GemmArgs{
			A: tensor.View(a.span, tensor.Dense(tensor.BFloat16, 2, 2)), C: tensor.View(c.span, tensor.Dense(tensor.BFloat16, 2, 3)),
			PackedB: weights, Epilogue: []tensile.Arg{tensile.Memory(bias.span)},
		}
		plan, err := NewGemmPlan(h.Device(), GemmDesc{A: args.A.Layout, B: weights.Layout(), C: args.C.Layout, PackedB: true, Epilogue: problem.Epilogue{
			Value:  expr.ReLU(expr.Add(expr.Result(0, tensor.Float32), expr.Arg(0, tensor.Float32))),
			Inputs: []problem.Input{{Layout: tensor.Dense(tensor.Float32, 3)}},
		}})
		check(t, err)
		check(t, plan.Run(h, args))
		wantMemory(t, h, c.view, halves(0, 1, 0, 7, 13, 0)...)
	})
}
