package problem_test

import (
	"fmt"
	"log"

	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// y = ReLU(a·x), where a is given at each run.
func ExampleMap() {
	x, y := tensor.From([]float32{-1, 2, 3}), tensor.New(tensor.Float32, 3)
	k, err := tensile.Plan(nil, problem.Map{
		Outputs: []problem.Output{{Layout: y.Layout, Value: expr.ReLU(expr.Mul(expr.Arg(0, tensor.Float32), expr.Arg(1, tensor.Float32)))}},
		Inputs:  []problem.Input{{Layout: tensor.Dense(tensor.Float32), Source: problem.Scalar}, {Layout: x.Layout}},
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := k.Run(nil, tensile.Memory(y.Span()), tensile.Value(float32(10)), tensile.Memory(x.Span())); err != nil {
		log.Fatal(err)
	}
	fmt.Println(tensor.Data[float32](y))
	// Output: [0 20 30] <nil>
}

// Each row is divided by its sum, in one kernel.
func ExampleReduce() {
	x, y := tensor.From([]float32{1, 3, 2, 2}, 2, 2), tensor.New(tensor.Float32, 2, 2)
	element, sum := expr.Arg(0, tensor.Float32), expr.Result(0, tensor.Float32)
	k, err := tensile.Plan(nil, problem.Reduce{
		Shape: x.Shape(), Axes: 1,
		Passes:  []problem.Pass{{Op: problem.Sum, Value: element}},
		Outputs: []problem.Output{{Layout: y.Layout, Value: expr.Div(element, sum)}},
		Inputs:  []problem.Input{{Layout: x.Layout}},
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := k.Run(nil, tensile.Memory(y.Span()), tensile.Memory(x.Span())); err != nil {
		log.Fatal(err)
	}
	fmt.Println(tensor.Data[float32](y))
	// Output: [0.25 0.75 0.5 0.5] <nil>
}

// The rows of a table that some indices choose. A bad index is an error, and is never followed.
func ExampleGather() {
	table := tensor.From([]float32{0, 1, 10, 11, 20, 21}, 3, 2)
	indices, rows := []int64{2, 0}, make([]float32, 4)
	in, out := tensor.From(indices, 2, 1), tensor.From(rows, 2, 2)
	k, err := tensile.Plan(nil, problem.Gather{
		Name: "the embedding", Out: out.Layout, Source: table.Slice(0, 0, 1, 1).Layout,
		Axes:   []problem.Indexed{{Size: table.Dim(0), Stride: table.Stride(0), Index: expr.Arg(0, tensor.Int64)}},
		Inputs: []problem.Input{{Layout: in.Layout}},
	})
	if err != nil {
		log.Fatal(err)
	}
	args := []tensile.Arg{tensile.Memory(out.Span()), tensile.Memory(table.Span()), tensile.Memory(in.Span())}
	fmt.Println(k.Run(nil, args...), rows)
	indices[1] = 3
	fmt.Println(k.Run(nil, args...))
	// Output:
	// <nil> [20 21 0 1]
	// the embedding: index out of range: 3 is not in [0, 3)
}
