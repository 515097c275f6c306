package tensile_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// A dense layer, ReLU(x·w + bias), as one kernel with its weights packed ahead.
func ExamplePlan() {
	out := make([]float32, 4)
	y := tensor.From(out, 2, 2)
	x := tensor.From([]float32{1, 2, 3, 4, 5, 6}, 2, 3)
	bias := tensor.From([]float32{10, -7})
	w, err := tensile.Pack(nil, tensor.From([]float32{1, 0, 0, 1, 1, 1}, 3, 2))
	if err != nil {
		log.Fatal(err)
	}
	defer w.Close()

	k, err := tensile.Plan(nil, problem.Contraction{
		C: y.Layout, A: x.Layout, B: w.Layout(), PackedB: true,
		Epilogue: problem.Epilogue{
			Value:  expr.ReLU(expr.Add(expr.Result(0, tensor.Float32), expr.Arg(0, tensor.Float32))),
			Inputs: []problem.Input{{Layout: bias.Layout}},
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	err = k.Run(nil, tensile.Memory(y.Span()), tensile.Memory(x.Span()), w.Arg(), tensile.Memory(bias.Span()))
	fmt.Println(out, err)
	// Output: [14 0 20 4] <nil>
}

func ExampleCopy() {
	out := make([]float64, 6)
	src := tensor.From([]int8{1, 2, 3, 4, 5, 6}, 2, 3)
	err := tensile.Copy(nil, tensor.From(out, 3, 2), src.Permute(1, 0))
	fmt.Println(out, err)
	// Output: [1 4 2 5 3 6] <nil>
}

// Tune measures each solution, and later plans that have the same Store take the winner.
func ExampleTune() {
	square := tensor.Dense(tensor.Float32, 128, 128)
	p, store := problem.Contraction{C: square, A: square, B: square}, tensile.WithStore(new(tensile.Logic))
	tuning, err := tensile.Tune(context.Background(), nil, p, tensile.TuneConfig{}, store)
	if err != nil {
		log.Fatal(err)
	}
	k, err := tensile.Plan(nil, p, store)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(k.Solution() == tuning.Best)
	// Output: true
}

// An operation of two kernels keeps what lies between them in workspace: here, numbers rounded to float16.
func ExampleScope() {
	var h *tensile.Handle // the CPU
	scope := h.Enter()
	defer scope.Exit()
	halves := tensor.Dense(tensor.Float16, 2)
	span, err := scope.Workspace(halves.Extent())
	if err != nil {
		log.Fatal(err)
	}
	values := []float32{0.1, 2049}
	x, between := tensor.From(values), tensor.View(span, halves)
	err = errors.Join(tensile.Copy(scope.Handle(), between, x), tensile.Copy(scope.Handle(), x, between))
	fmt.Println(values, err)
	// Output: [0.099975586 2048] <nil>
}
