package blas

import (
	"math/rand/v2"
	"testing"

	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// C[batch, head] = relu(A[batch, head]·B[head] + bias), with the heads interleaved
// in A's memory and B transposed. One packing of B serves every M.
func TestGemmPlan(t *testing.T) {
	const batches, heads, n, k, f32 = 2, 3, 21, 13, tensor.Float32
	r := rand.New(rand.NewPCG(7, 1))
	weights, bias := smallIntegers[float32](r, heads*n*k), smallIntegers[float32](r, n)
	epilogue := problem.Epilogue{
		Value:  expr.ReLU(expr.Add(expr.Result(0, f32), expr.Arg(0, f32))),
		Inputs: []problem.Input{{Layout: tensor.Dense(f32, n)}},
	}
	eachHandle(t, func(t *testing.T, h *tensile.Handle) {
		upload := func(data []float32, shape ...int) tensor.Tensor {
			return tensor.View(hiptest.Upload(t, h.Device(), data), tensor.Dense(f32, shape...))
		}
		b := upload(weights, heads, n, k).Permute(0, 2, 1)
		packed, err := tensile.Pack(h, tensor.From(weights, heads, n, k).Permute(0, 2, 1))
		check(t, err)
		defer packed.Close()
		for _, run := range []struct {
			m    int
			args GemmArgs
		}{{19, GemmArgs{B: b}}, {1, GemmArgs{PackedB: packed}}, {19, GemmArgs{PackedB: packed}}} {
			m, args := run.m, run.args
			input := smallIntegers[float32](r, batches*m*heads*k)
			args.A = upload(input, batches, m, heads, k).Permute(0, 2, 1, 3)
			args.C = upload(make([]float32, batches*heads*m*n), batches, heads, m, n)
			args.Epilogue = []tensile.Arg{tensile.Memory(upload(bias, n).Span())}
			plan, err := NewGemmPlan(h.Device(), GemmDesc{
				A: args.A.Layout, B: b.Layout, C: args.C.Layout, PackedB: args.PackedB != nil, Epilogue: epilogue,
			})
			check(t, err)
			if allocations := hiptest.Allocations(func() { check(t, plan.Run(h, args)) }); allocations != 0 {
				t.Errorf("%v allocations", allocations)
			}
			for e, got := range hiptest.Download[float32](t, h.Stream(), args.C.Span()) {
				batch, head, i, j := e/(heads*m*n), e/(m*n)%heads, e/n%m, e%n
				want := float64(bias[j])
				for l := range k {
					want += float64(input[((batch*m+i)*heads+head)*k+l]) * float64(weights[(head*n+j)*k+l])
				}
				if want = max(want, 0); float64(got) != want {
					t.Fatalf("M %d by %v: C[%d, %d, %d, %d] is %v, want %v", m, plan.Solution(), batch, head, i, j, got, want)
				}
			}
		}
	})
}

func TestGemmPlanRefuses(t *testing.T) {
	square := func() tensor.Tensor { return tensor.New(tensor.Float32, 3, 3) }
	a, b, c := square(), square(), square()
	desc := GemmDesc{A: a.Layout, B: b.Layout, C: c.Layout}
	plan, err := NewGemmPlan(nil, desc)
	check(t, err)
	other, err := tensile.Pack(nil, tensor.New(tensor.Float32, 3, 2))
	check(t, err)
	defer other.Close()
	wantError(t, plan.Run(nil, GemmArgs{A: a.Permute(1, 0), B: b, C: c}), tensor.ErrShape, "A: wrong shape: it is float32[3 3] strides [1 3]")
	wantError(t, plan.Run(nil, GemmArgs{A: a, B: tensor.New(tensor.Float64, 3, 3), C: c}), tensor.ErrDType, "B: ")
	wantError(t, plan.Run(nil, GemmArgs{A: a, B: b}), tensor.ErrDType, "C: ")
	wantError(t, plan.Run(nil, GemmArgs{A: a, B: b, C: b}), ErrOverlap, "with B")
	wantError(t, plan.Run(nil, GemmArgs{A: a, PackedB: other, C: c}), ErrInvalid, "PackedB: ")
	wantError(t, plan.Run(nil, GemmArgs{A: a, B: b, C: c, Epilogue: make([]tensile.Arg, 1)}), ErrInvalid, "Epilogue: ")

	desc.PackedB = true
	plan, err = NewGemmPlan(nil, desc)
	check(t, err)
	wantError(t, plan.Run(nil, GemmArgs{A: a, B: b, C: c}), ErrInvalid, "PackedB: ")
	wantError(t, plan.Run(nil, GemmArgs{A: a, PackedB: other, C: c}), tensor.ErrShape, "PackedB: wrong shape: it is float32[3 2]")

	desc.B = other.Layout()
	_, err = NewGemmPlan(nil, desc)
	wantError(t, err, tensor.ErrShape, "float32[3 2]")
}

func BenchmarkNewGemmPlan(b *testing.B) {
	const f32 = tensor.Float32
	desc := GemmDesc{A: tensor.Dense(f32, 1, 128, 384), B: tensor.Dense(f32, 384, 1536), C: tensor.Dense(f32, 1, 128, 1536), PackedB: true}
	desc.Epilogue = problem.Epilogue{
		Value:  expr.GELU(expr.Add(expr.Result(0, f32), expr.Arg(0, f32))),
		Inputs: []problem.Input{{Layout: tensor.Dense(f32, 1536)}},
	}
	b.ReportAllocs()
	for b.Loop() {
		_, err := NewGemmPlan(nil, desc)
		check(b, err)
	}
}
