package graph_test

import (
	"context"
	"fmt"
	"log"

	"github.com/shale-go/shale/graph"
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
