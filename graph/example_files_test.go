package graph_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/tensile/tensor"
)

// Load takes an ONNX file or, as here, a saved program.
func Example() {
	model, err := graph.Load("testdata/version1.shale")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model.Inputs())
	program, err := graph.Compile(model)
	if err != nil {
		log.Fatal(err)
	}
	defer program.Close()

	x := tensor.From([]float32{1, 2, 3, 4, 5, 6, 7, -8}, 2, 4)
	out, err := program.Run(context.Background(), graph.Values{"x": x})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(tensor.Data[float32](out[program.Outputs()[0].Name]))
	// Output:
	// [x float32[2 4]]
	// [10 40 90 160 50 120 210 0] <nil>
}

// A saved program keeps its options.
func ExampleSave() {
	b := graph.NewBuilder(21)
	b.Output("y", b.Op("Relu", nil, b.Input("x", tensor.Float32, -1, 4)))
	model, err := b.Model()
	if err != nil {
		log.Fatal(err)
	}
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	path := filepath.Join(dir, "relu.shale")
	_, err = graph.Save(context.Background(), path, model, graph.SaveConfig{},
		graph.WithInputShape("x", 8, 4), graph.WithPrecision(graph.Float16))
	if err != nil {
		log.Fatal(err)
	}
	loaded, err := graph.Load(path)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(loaded.Inputs(), loaded.Saved().Precision)
	// Output: [x float32[8 4]] float16
}

func ExampleReadTensor() {
	var file bytes.Buffer
	if err := graph.WriteTensor(&file, "ids", tensor.From([]int64{101, 7592, 102}, 1, 3)); err != nil {
		log.Fatal(err)
	}
	name, t, err := graph.ReadTensor(&file)
	if err != nil {
		log.Fatal(err)
	}
	ids, err := tensor.Data[int64](t)
	fmt.Println(name, t.Layout, ids, err)
	// Output: ids int64[1 3] [101 7592 102] <nil>
}

func ExampleCalibrate() {
	ramp := func(shape ...int) tensor.Tensor {
		values := make([]float32, shape[0]*shape[1])
		for i := range values {
			values[i] = float32(i%23) - 11
		}
		return tensor.From(values, shape...)
	}
	b := graph.NewBuilder(21)
	b.Output("y", b.Op("MatMul", nil, b.Input("x", tensor.Float32, -1, 16), b.Constant(ramp(16, 8))))
	model, err := b.Model()
	if err != nil {
		log.Fatal(err)
	}

	samples := []graph.Values{{"x": ramp(100, 16)}}
	calibration, err := graph.Calibrate(context.Background(), model, graph.CalibrateConfig{Samples: samples})
	if err != nil {
		log.Fatal(err)
	}
	program, err := graph.Compile(model, graph.WithCalibration(calibration))
	if err != nil {
		log.Fatal(err)
	}
	defer program.Close()
	fmt.Println("in float:", calibration.Layers()[0].Float, "within 4%:", calibration.OutputError() < 0.04)
	// Output: in float: false within 4%: true
}
