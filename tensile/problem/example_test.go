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
