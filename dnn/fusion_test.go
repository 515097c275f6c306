package dnn

import (
	"fmt"
	"testing"

	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// withTail adds any residual to an oracle's Y, and applies a nonlinearity.
func withTail(oracle func(grids) grids, f func(float64) float64) func(grids) grids {
	return func(in grids) grids {
		out := oracle(in)
		y := out["Y"]
		out["Y"] = tabulate(y.shape, func(i []int) float64 { return f(y.at(i) + in["Residual"].or(i, 0)) })
		return out
	}
}

func nonlinearity(op ActivationOp) (Nonlinearity, func(float64) float64) {
	for _, f := range nonlinearities {
		if f.Op == op {
			return f.Nonlinearity, f.oracle
		}
	}
	panic(op)
}

var fusedOps = []ActivationOp{ReLU, SiLU, LeakyReLU, Identity}

func TestFusedBatchNorm(t *testing.T) {
	runCases(t, 1, inEachStyle(7, func(i int, s style) primitiveCase {
		norm, oracle := batchNormVariant(i, s)
		activation, f := nonlinearity(fusedOps[i%len(fusedOps)])
		d := FusionDesc{X: norm.X, Y: norm.Y, BatchNorm: &norm, Activation: activation}
		if i%3 == 0 || i == 1 {
			d.Residual = norm.Y
		}
		return newCase(fmt.Sprint(i), NewFusion, d, FusionArgs{}, withTail(oracle, f))
	}))
}

// The variants count down through the subsets of bias, batchnorm and residual.
func TestFusedConv(t *testing.T) {
	runCases(t, 0, inEachStyle(8, func(i int, s style) primitiveCase {
		shape, perChannel := []int{2, 5, 6}, []int{5, 1}
		activation, f := nonlinearity(fusedOps[i%len(fusedOps)])
		d := FusionDesc{X: s.of(2, 3, 6), Y: s.of(shape...), Conv: &ConvDesc{W: s.of(5, 3, 3), Pad: []int{1}}, Activation: activation}
		if i&1 == 0 {
			d.ConvBias = s.wide(5)
		}
		if l := s.wide(5); i&2 == 0 {
			d.BatchNorm = &BatchNormDesc{Epsilon: testEpsilon, Scale: l, Bias: l, RunningMean: l, RunningVariance: l}
		}
		if i&4 == 0 {
			d.Residual = d.Y
		}
		return newCase(fmt.Sprint(i), NewFusion, d, FusionArgs{}, withTail(func(in grids) grids {
			y := tabulate(shape, func(at []int) float64 {
				sum := in["ConvBias"].as(perChannel...).or(at, 0)
				for tap := range indices([]int{3, 3}) {
					if pixel := at[2] + tap[1] - 1; pixel >= 0 && pixel < 6 {
						sum += in["X"].at([]int{at[0], tap[0], pixel}) * in["W"].at([]int{at[1], tap[0], tap[1]})
					}
				}
				return sum
			})
			if d.BatchNorm == nil {
				return grids{"Y": y}
			}
			mean, variance := in["RunningMean"].as(perChannel...), in["RunningVariance"].as(perChannel...)
			return normalised(grids{"X": y, "Scale": in["Scale"], "Bias": in["Bias"]}, shape, perChannel, perChannel, true, mean, variance)
		}, f)).forwardOnly()
	}))
}

func TestFusionSaysWhyNot(t *testing.T) {
	x, conv, training := tensor.Dense(f32, 1, 2, 4), &ConvDesc{W: tensor.Dense(f32, 2, 2, 1)}, &BatchNormDesc{Training: true}
	for why, d := range map[string]FusionDesc{
		"neither a Conv nor a BatchNorm": {Activation: Nonlinearity{Op: ReLU}},
		"needs all of the Conv's output": {Conv: conv, BatchNorm: training},
		"a ConvBias, and no Conv":        {ConvBias: tensor.Dense(f32, 2), BatchNorm: training},
		"PReLU's slopes":                 {Conv: conv, Activation: Nonlinearity{Op: PReLU}},
		"an epilogue of its own":         {Conv: &ConvDesc{W: conv.W, Epilogue: problem.Epilogue{Value: expr.Result(0, f32)}}},
	} {
		d.X, d.Y = x, x
		_, err := NewFusion(nil, d)
		wantError(t, err, ErrNotFusable, why)
	}
	_, err := NewFusion(nil, FusionDesc{X: x, Y: x, Conv: conv, ConvBias: tensor.Dense(f32, 3)})
	wantError(t, err, tensor.ErrShape, "ConvBias: ")
	plan, err := NewFusion(nil, FusionDesc{X: x, Y: x, Conv: conv})
	check(t, err)
	wantError(t, plan.Backward(nil, FusionArgs{}), ErrNotFusable, "each primitive's own Backward")
}
