package dnn_test

import (
	"errors"
	"fmt"
	"log"
	"slices"

	"github.com/shale-go/shale/dnn"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

func ExampleConv() {
	x := tensor.From(slices.Repeat([]float32{1}, 16), 1, 1, 4, 4)
	w := tensor.From(slices.Repeat([]float32{1}, 9), 1, 1, 3, 3)
	result := make([]float32, 4)
	y := tensor.From(result, 1, 1, 2, 2)

	conv, err := dnn.NewConv(nil, dnn.ConvDesc{X: x.Layout, W: w.Layout, Y: y.Layout})
	if err != nil {
		log.Fatal(err)
	}
	err = conv.Forward(nil, dnn.ConvArgs{X: x, W: w, Y: y})
	fmt.Println(result, err)
	// Output: [9 9 9 9] <nil>
}

// A layer for inference: the filters are packed once, and bias and ReLU are fused.
func ExamplePackFilter() {
	const f32 = tensor.Float32
	x := tensor.From([]float32{1, 4, 2, 8}, 1, 1, 4)
	w := tensor.From([]float32{-1, 1, 1, 1}, 2, 1, 2) // a difference and a sum
	bias := tensor.From([]float32{0, 100}, 2, 1)
	result := make([]float32, 6)
	y := tensor.From(result, 1, 2, 3)

	desc := dnn.ConvDesc{X: x.Layout, W: w.Layout, Y: y.Layout, PackedW: true}
	desc.Epilogue = problem.Epilogue{
		Value:  expr.ReLU(expr.Add(expr.Result(0, f32), expr.Arg(0, f32))),
		Inputs: []problem.Input{{Layout: bias.Layout}},
	}
	filter, err := dnn.PackFilter(nil, desc, w)
	if err != nil {
		log.Fatal(err)
	}
	defer filter.Close()
	conv, err := dnn.NewConv(nil, desc)
	if err != nil {
		log.Fatal(err)
	}
	err = conv.Forward(nil, dnn.ConvArgs{X: x, PackedW: filter, Y: y, Epilogue: []tensile.Arg{tensile.Memory(bias.Span())}})
	fmt.Println(conv.Solver(), result, err)
	// Output: direct [3 0 6 105 106 110] <nil>
}

func ExamplePool() {
	x, result := tensor.From([]float32{1, 5, 2, 3, 4}, 1, 1, 5), make([]float32, 3)
	y := tensor.From(result, 1, 1, 3)
	pool, err := dnn.NewPool(nil, dnn.PoolDesc{X: x.Layout, Y: y.Layout, Op: dnn.MaxPool, Size: []int{2}, Stride: []int{2}, Ceil: true})
	if err != nil {
		log.Fatal(err)
	}
	err = pool.Forward(nil, dnn.PoolArgs{X: x, Y: y})
	fmt.Println(result, err)
	// Output: [5 3 4] <nil>
}

func ExampleSoftmax() {
	scores := []float32{1, 2, 3}
	x := tensor.From(scores)
	softmax, err := dnn.NewSoftmax(nil, dnn.SoftmaxDesc{X: x.Layout, Y: x.Layout, Axis: -1})
	if err != nil {
		log.Fatal(err)
	}
	err = softmax.Forward(nil, dnn.SoftmaxArgs{X: x, Y: x})
	fmt.Printf("%.3f %v\n", scores, err)
	// Output: [0.090 0.245 0.665] <nil>
}

func ExampleLayerNorm() {
	rows := []float64{1, 3, 50, 10}
	x := tensor.From(rows, 2, 2)
	norm, err := dnn.NewLayerNorm(nil, dnn.LayerNormDesc{X: x.Layout, Y: x.Layout, Axis: -1, Epsilon: 1e-5})
	if err != nil {
		log.Fatal(err)
	}
	err = norm.Forward(nil, dnn.LayerNormArgs{X: x, Y: x})
	fmt.Printf("%.3f %v\n", rows, err)
	// Output: [-1.000 1.000 1.000 -1.000] <nil>
}

// A quantised layer reads and writes bytes. Its epilogue adds a bias to the exact sums,
// scales each channel, and rounds to the nearest uint8, which also does a ReLU's work.
func ExampleConv_int8() {
	const i32, f32 = tensor.Int32, tensor.Float32
	x := tensor.From([]uint8{10, 250, 40, 200}, 1, 1, 4)
	w := tensor.From([]int8{-100, 100, 127, 127}, 2, 1, 2)
	bias, scale := tensor.From([]int32{500, 0}, 2, 1), tensor.From([]float32{0.01, 0.0075}, 2, 1)
	result := make([]uint8, 6)
	y := tensor.From(result, 1, 2, 3)

	sum := expr.Add(expr.Result(0, i32), expr.Arg(0, i32))
	steps := expr.Mul(expr.Cast(sum, f32), expr.Arg(1, f32))
	conv, err := dnn.NewConv(nil, dnn.ConvDesc{X: x.Layout, W: w.Layout, Y: y.Layout, Epilogue: problem.Epilogue{
		Value:  expr.Saturate(expr.Round(steps), tensor.Uint8),
		Inputs: []problem.Input{{Layout: bias.Layout}, {Layout: scale.Layout}},
	}})
	if err != nil {
		log.Fatal(err)
	}
	inputs := []tensile.Arg{tensile.Memory(bias.Span()), tensile.Memory(scale.Span())}
	err = conv.Forward(nil, dnn.ConvArgs{X: x, W: w, Y: y, Epilogue: inputs})
	fmt.Printf("%d %v\n", result, err)
	// Output: [245 0 165 248 255 229] <nil>
}

// One plan runs both ways. A gradient has the layout of its tensor.
func ExampleActivation() {
	ys, dxs := make([]float32, 3), make([]float32, 3)
	args := dnn.ActivationArgs{
		X: tensor.From([]float32{-4, 1, 2}), Y: tensor.From(ys),
		DY: tensor.From([]float32{8, 8, 8}), DX: tensor.From(dxs),
	}
	leaky, err := dnn.NewActivation(nil, dnn.ActivationDesc{
		X: args.X.Layout, Y: args.Y.Layout, Function: dnn.Nonlinearity{Op: dnn.LeakyReLU, Alpha: 0.25},
	})
	if err != nil {
		log.Fatal(err)
	}
	err = errors.Join(leaky.Forward(nil, args), leaky.Backward(nil, args))
	fmt.Println(ys, dxs, err)
	// Output: [-1 1 2] [2 8 8] <nil>
}

// The keys are alike, so each query takes the mean of the values up to its own.
func ExampleAttention() {
	q, v := tensor.From([]float32{1, 1}, 2, 1), tensor.From([]float32{10, 20}, 2, 1)
	result := make([]float32, 2)
	y := tensor.From(result, 2, 1)
	attention, err := dnn.NewAttention(nil, dnn.AttentionDesc{Q: q.Layout, K: q.Layout, V: v.Layout, Y: y.Layout, Causal: true})
	if err != nil {
		log.Fatal(err)
	}
	err = attention.Forward(nil, dnn.AttentionArgs{Q: q, K: q, V: v, Y: y})
	fmt.Printf("%.1f %v\n", result, err)
	// Output: [10.0 15.0] <nil>
}

// One unit that adds each input to half of its state.
func ExampleRNN() {
	x := tensor.From([]float32{8, 0, 1}, 3, 1, 1) // steps, batch, inputs
	weights := dnn.RNNWeights{W: tensor.From([]float32{1}, 1, 1, 1), R: tensor.From([]float32{0.5}, 1, 1, 1)}
	result := make([]float32, 3)
	y := tensor.From(result, 3, 1, 1, 1) // steps, batch, directions, hidden
	rnn, err := dnn.NewRNN(nil, dnn.RNNDesc{Cell: dnn.RNNReLU, X: x.Layout, Y: y.Layout, Layers: []dnn.RNNLayer{weights.Layer()}})
	if err != nil {
		log.Fatal(err)
	}
	err = rnn.Forward(nil, dnn.RNNArgs{X: x, Y: y, Weights: []dnn.RNNWeights{weights}})
	fmt.Println(result, err)
	// Output: [8 4 3] <nil>
}
