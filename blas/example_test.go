package blas_test

import (
	"fmt"
	"log"
	"runtime"

	"github.com/shale-go/shale/blas"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

func ExampleGemm() {
	a := blas.RowMajor([]float64{1, 2, 3, 4, 5, 6}, 3, 2, 2)
	c := make([]float64, 4)
	err := blas.Gemm(nil, 1, a.T(), a, 0, blas.RowMajor(c, 2, 2, 2))
	fmt.Println(c, err)
	// Output: [35 44 44 56] <nil>
}

// One matrix multiplies each of a batch of three columns.
func ExampleMatrix_Batch() {
	swap := blas.RowMajor([]float32{0, 1, 1, 0}, 2, 2, 2)
	x, y := []float32{1, 2, 3, 4, 5, 6}, make([]float32, 6)
	err := blas.Gemm(nil, 1, swap, blas.ColMajor(x, 2, 1, 2).Batch(3, 2), 0, blas.ColMajor(y, 2, 1, 2).Batch(3, 2))
	fmt.Println(y, err)
	// Output: [2 1 4 3 6 5] <nil>
}

// A dense layer: the weights are packed once, and bias and ReLU are fused.
func ExampleGemmPlan() {
	const f32 = tensor.Float32
	x, y := tensor.From([]float32{1, 2}, 1, 2), make([]float32, 3)
	bias := tensor.From([]float32{10, -10, 0})
	weights, err := tensile.Pack(nil, tensor.From([]float32{1, 2, 3, 4, 2, 6}, 2, 3))
	if err != nil {
		log.Fatal(err)
	}
	defer weights.Close()

	plan, err := blas.NewGemmPlan(nil, blas.GemmDesc{
		A: x.Layout, B: weights.Layout(), C: tensor.Dense(f32, 1, 3), PackedB: true,
		Epilogue: problem.Epilogue{
			Value:  expr.ReLU(expr.Add(expr.Result(0, f32), expr.Arg(0, f32))),
			Inputs: []problem.Input{{Layout: bias.Layout}},
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	err = plan.Run(nil, blas.GemmArgs{
		A: x, PackedB: weights, C: tensor.From(y, 1, 3),
		Epilogue: []tensile.Arg{tensile.Memory(bias.Span())},
	})
	fmt.Println(y, err)
	// Output: [19 0 15] <nil>
}

func ExampleBuildInfo() {
	build := blas.BuildInfo()
	fmt.Println(build.Version, build.Compiler == runtime.Version())
	// Output: (devel) true
}

// It solves L·x = b, and reads only the lower triangle.
func ExampleTrsv() {
	l := blas.RowMajor([]float64{2, 0, 1, 4}, 2, 2, 2).Lower()
	x := []float64{2, 9}
	err := blas.Trsv(nil, l, blas.Vec(x, 2, 1))
	fmt.Println(x, err)
	// Output: [1 2] <nil>
}
