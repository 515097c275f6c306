package dnn

import (
	"cmp"
	"slices"
	"testing"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// The toy task: a few symbols are each held for a random time, in noise, with or
// without a pause between. The network is told the symbols, and never when they were.
const toySteps, toyBatch, toyClasses, toyLongest = 16, 16, 4, 4

// utterances returns a batch of the task.
func utterances(b bench) (x tensor.Tensor, lengths []int, labels [][]int) {
	l := tensor.Dense(f32, toySteps, toyBatch, toyClasses)
	memory := make([]float32, l.Len())
	for sequence := range toyBatch {
		var path []int
		for len(path) <= toySteps-4 && len(collapse(path, 0)) < toyLongest {
			path = append(path, slices.Repeat([]int{1 + b.IntN(toyClasses-1)}, 2+b.IntN(2))...)
			path = append(path, make([]int, b.IntN(2))...)
		}
		for step, symbol := range path {
			for class := range toyClasses {
				memory[(step*toyBatch+sequence)*toyClasses+class] = float32(0.1 * b.NormFloat64())
			}
			memory[(step*toyBatch+sequence)*toyClasses+symbol]++
		}
		lengths, labels = append(lengths, len(path)), append(labels, collapse(path, 0))
	}
	return b.upload(l, memory).Tensor, lengths, labels
}

// toyKernel plans a problem, and returns what runs it on some tensors.
func toyKernel(b bench, p problem.Problem, operands ...tensor.Tensor) func() error {
	k, err := tensile.Plan(b.dev, p)
	check(b, err)
	var args []tensile.Arg
	for _, t := range operands {
		args = append(args, tensile.Memory(t.Span()))
	}
	return func() error { return k.Run(b.h, args...) }
}

func toyProduct(b bench, c, x, y tensor.Tensor) func() error {
	return toyKernel(b, problem.Contraction{C: c.Layout, A: x.Layout, B: y.Layout}, c, x, y)
}

func toyDescent(b bench, w, dw tensor.Tensor) func() error {
	const rate = 0.3 / toyBatch
	value := expr.Sub(expr.Arg(0, f32), expr.Mul(expr.Arg(1, f32), expr.Float(f32, rate)))
	return toyKernel(b, problem.Map{
		Outputs: []problem.Output{{Layout: w.Layout, Value: value}}, Inputs: []problem.Input{{Layout: w.Layout}, {Layout: dw.Layout}},
	}, w, w, dw)
}

func TestLSTMWithCTCLearnsAnAlignment(t *testing.T) {
	eachDevice(t, func(b bench) {
		if target := b.dev.Target(); target.Features.Has(hipgo.Simulated) || testing.Short() && target.Arch == "portable" {
			b.Skip("too slow here")
		}
		const hidden, rows, updates = 16, toySteps * toyBatch, 250
		random := func(shape ...int) tensor.Tensor {
			a, _ := (&rnnTrial{bench: b}).deal(0.25, shape...)
			return a.Tensor
		}
		layer := func() RNNWeights {
			return RNNWeights{W: random(2, 4*hidden, toyClasses), R: random(2, 4*hidden, hidden), BiasW: random(2, 4*hidden)}
		}
		w, dw, dense, dDense := layer(), layer(), random(2*hidden, toyClasses), random(2*hidden, toyClasses)
		a := RNNArgs{
			Y: random(toySteps, toyBatch, 2, hidden), DY: random(toySteps, toyBatch, 2, hidden), DX: random(toySteps, toyBatch, toyClasses),
			Weights: []RNNWeights{w}, DWeights: []RNNWeights{dw},
		}
		lstm, err := NewRNN(b.dev, RNNDesc{
			Cell: LSTM, Direction: Bidirectional, Training: true,
			X: a.DX.Layout, Y: a.Y.Layout, Lengths: tensor.Dense(tensor.Int32, toyBatch), Layers: []RNNLayer{w.Layer()},
		})
		check(b, err)
		a.Reserve = hiptest.Guarded(b, b.dev, lstm.Reserve())
		logits, dLogits, loss := random(rows, toyClasses), random(rows, toyClasses), random(toyBatch)
		y, dy := a.Y.Reshape(rows, 2*hidden), a.DY.Reshape(rows, 2*hidden)
		score, scoreData, scoreWeights := toyProduct(b, logits, y, dense), toyProduct(b, dy, dLogits, dense.Permute(1, 0)), toyProduct(b, dDense, y.Permute(1, 0), dLogits)
		descents := []func() error{toyDescent(b, w.W, dw.W), toyDescent(b, w.R, dw.R), toyDescent(b, w.BiasW, dw.BiasW), toyDescent(b, dense, dDense)}

		// forward takes a fresh batch.
		forward := func() (lengths []int, labels [][]int) {
			a.X, lengths, labels = utterances(b)
			c := ctcTargets(b, lengths, labels)
			a.Lengths, c.X, c.DX, c.Loss = c.Lengths, logits.Reshape(a.X.Shape()...), dLogits.Reshape(a.X.Shape()...), loss
			ctc, err := NewCTC(b.dev, c.desc(0))
			check(b, err)
			check(b, cmp.Or(lstm.Forward(b.h, a), score(), ctc.Forward(b.h, c)))
			return lengths, labels
		}
		// transcribed returns how many of 4 batches' sequences the likeliest path gets wholly right.
		transcribed := func() (right int) {
			for range 4 {
				lengths, labels := forward()
				scores := hiptest.Download[float32](b, b.h.Stream(), logits.Span())
				for sequence, length := range lengths {
					var path []int
					for step := range length {
						row := scores[(step*toyBatch+sequence)*toyClasses:][:toyClasses]
						path = append(path, slices.Index(row, slices.Max(row)))
					}
					if slices.Equal(collapse(path, 0), labels[sequence]) {
						right++
					}
				}
			}
			return right
		}

		before := transcribed()
		for range updates {
			forward()
			check(b, cmp.Or(scoreData(), scoreWeights(), lstm.BackwardData(b.h, a), lstm.BackwardWeights(b.h, a)))
			for _, descend := range descents {
				check(b, descend())
			}
		}
		after := transcribed()
		if b.Logf("right, of %d: %d before and %d after", 4*toyBatch, before, after); before > toyBatch || after < 60 {
			b.Error("the network did not learn")
		}
	})
}
