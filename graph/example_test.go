package graph_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/tensor"
)

func ExampleBuilder() {
	b := graph.NewBuilder(21)
	x := b.Input("x", tensor.Float32, -1, 2)
	w := b.Constant(tensor.From([]float32{1, 2, 3, -4}, 2, 2))
	b.Output("y", b.Op("LeakyRelu", graph.Attrs{"alpha": 0.5}, b.Op("MatMul", nil, x, w)))
	model, err := b.Model()
	if err != nil {
		log.Fatal(err)
	}
	program, err := graph.Compile(model)
	if err != nil {
		log.Fatal(err)
	}
	out, err := program.Run(context.Background(), graph.Values{"x": tensor.From([]float32{1, 1}, 1, 2)})
	if err != nil {
		log.Fatal(err)
	}
	y, err := tensor.Data[float32](out["y"])
	fmt.Println(program.Outputs(), y, err, program.Close())
	// Output: [y float32[? 2]] [4 -1] <nil> <nil>
}

// accumulator compiles a model that appends "token" to "past", as a cache of keys and values does.
func accumulator() *graph.Program {
	b := graph.NewBuilder(21)
	past, token := b.Input("past", tensor.Float32, -1), b.Input("token", tensor.Float32, 1)
	present := b.Op("Concat", graph.Attrs{"axis": 0}, past, token)
	b.Output("present", present)
	b.Output("sum", b.Op("ReduceSum", nil, present))
	model, err := b.Model()
	if err != nil {
		log.Fatal(err)
	}
	program, err := graph.Compile(model)
	if err != nil {
		log.Fatal(err)
	}
	return program
}

func ExampleProgram_Run() {
	program := accumulator()
	defer program.Close()

	in := graph.Values{"past": tensor.From([]float32{1, 2}), "token": tensor.From([]float32{3})}
	out, err := program.Run(context.Background(), in)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(tensor.Data[float32](out["present"]))

	in["token"] = tensor.From([]int64{3})
	_, err = program.Run(context.Background(), in)
	fmt.Println(errors.Is(err, graph.ErrDType), err)
	// Output:
	// [1 2 3] <nil>
	// true input "token": wrong element type: it holds int64, and must hold float32
}

// A cache stays on the device, in two buffers that take turns as input and output.
func ExampleProgram_RunInto() {
	program := accumulator()
	defer program.Close()

	const tokens = 3
	var buffers [2]*hipgo.Buffer
	for i := range buffers {
		var err error
		if buffers[i], err = program.Device().Alloc(tokens * tensor.Float32.Size()); err != nil {
			log.Fatal(err)
		}
		defer buffers[i].Close()
	}
	in, out := graph.Values{"past": tensor.New(tensor.Float32, 0)}, graph.Values{}
	for n := 1; n <= tokens; n++ {
		in["token"] = tensor.From([]float32{float32(n)})
		out["present"] = tensor.View(buffers[n%2].Span(), tensor.Dense(tensor.Float32, n))
		if err := program.RunInto(context.Background(), in, out); err != nil {
			log.Fatal(err)
		}
		in["past"] = out["present"]
		fmt.Println(tensor.Data[float32](out["sum"]))
	}
	// Output:
	// [1] <nil>
	// [3] <nil>
	// [6] <nil>
}

func ExampleBuilder_Body() {
	b := graph.NewBuilder(21)
	x := b.Input("x", tensor.Int64)

	body := b.Body()
	body.Input("trip", tensor.Int64)
	body.Output("again", body.Input("condition", tensor.Bool))
	body.Output("next", body.Op("Mul", nil, body.Input("power", tensor.Int64), x))

	trips, one := b.Constant(tensor.Scalar[int64](10)), b.Constant(tensor.Scalar[int64](1))
	b.Output("power", b.Op("Loop", graph.Attrs{"body": body}, trips, graph.Ref{}, one))
	model, err := b.Model()
	if err != nil {
		log.Fatal(err)
	}
	program, err := graph.Compile(model)
	if err != nil {
		log.Fatal(err)
	}
	defer program.Close()
	out, err := program.Run(context.Background(), graph.Values{"x": tensor.Scalar[int64](2)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(tensor.Data[int64](out["power"]))
	// Output: [1024] <nil>
}
