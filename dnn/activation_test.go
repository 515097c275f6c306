package dnn

import (
	"cmp"
	"fmt"
	"math"
	"testing"

	"github.com/shale-go/shale/tensile/tensor"
)

func logistic(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

func branching(x, negative float64) float64 {
	if x > 0 {
		return x
	}
	return negative
}

var nonlinearities = []struct {
	Nonlinearity
	oracle func(x float64) float64
}{
	{Nonlinearity{Op: GELU}, func(x float64) float64 { return x * math.Erfc(-x/math.Sqrt2) / 2 }},
	{Nonlinearity{Op: Identity}, func(x float64) float64 { return x }},
	{Nonlinearity{Op: Logistic}, logistic},
	{Nonlinearity{Op: Tanh}, math.Tanh},
	{Nonlinearity{Op: Tanh, Alpha: 0.5, Beta: 2}, func(x float64) float64 { return 2 * math.Tanh(x/2) }},
	{Nonlinearity{Op: ReLU}, func(x float64) float64 { return max(x, 0) }},
	{Nonlinearity{Op: Softplus}, func(x float64) float64 { return math.Log(1 + math.Exp(x)) }},
	{Nonlinearity{Op: Abs}, math.Abs},
	{Nonlinearity{Power, 1, 0.5, 3}, func(x float64) float64 { return (2 + x) * (2 + x) * (2 + x) / 8 }},
	{Nonlinearity{Power, 3, 0.5, -1.5}, func(x float64) float64 { return math.Pow(3+x/2, -1.5) }},
	{Nonlinearity{Power, 0, 1, 0}, func(float64) float64 { return 1 }},
	{Nonlinearity{Op: ClippedReLU, Alpha: 1.5}, func(x float64) float64 { return min(max(x, 0), 1.5) }},
	{Nonlinearity{Op: LeakyReLU, Alpha: 0.1}, func(x float64) float64 { return branching(x, x/10) }},
	{Nonlinearity{Op: ELU, Alpha: 2}, func(x float64) float64 { return branching(x, 2*math.Expm1(x)) }},
	{Nonlinearity{Op: GELUTanh}, func(x float64) float64 { return x * (1 + math.Tanh(math.Sqrt(2/math.Pi)*(x+0.044715*x*x*x))) / 2 }},
	{Nonlinearity{Op: SiLU}, func(x float64) float64 { return x * logistic(x) }},
	{Nonlinearity{Op: HardSwish}, func(x float64) float64 { return x * min(max(x+3, 0), 6) / 6 }},
}

func TestActivation(t *testing.T) {
	runCases(t, 1, inEachStyle(len(nonlinearities), func(i int, s style) primitiveCase {
		f, l := nonlinearities[i], s.of(2, 5, 19)
		return newCase(fmt.Sprint(f.Nonlinearity), NewActivation, ActivationDesc{X: l, Y: l, Function: f.Nonlinearity}, ActivationArgs{}, func(in grids) grids {
			return grids{"Y": tabulate(l.Shape(), func(i []int) float64 { return f.oracle(in["X"].at(i)) })}
		})
	}))
}

func TestPReLU(t *testing.T) {
	slopes := [][]int{{5, 1}, {}, {2, 5, 19}}
	runCases(t, 0, inEachStyle(len(slopes), func(i int, s style) primitiveCase {
		d := ActivationDesc{X: s.of(2, 5, 19), Y: s.wide(2, 5, 19), Function: Nonlinearity{Op: PReLU}, Slope: s.wide(slopes[i]...)}
		return newCase(fmt.Sprint(slopes[i]), NewActivation, d, ActivationArgs{}, func(in grids) grids {
			return grids{"Y": tabulate(d.X.Shape(), func(i []int) float64 { return branching(in["X"].at(i), in["X"].at(i)*in["Slope"].at(i)) })}
		})
	}))
}

// An exponential that overflows must not turn a value or a gradient into NaN.
func TestActivationsFarFromZero(t *testing.T) {
	for _, op := range []ActivationOp{Logistic, Tanh, Softplus, ELU, GELU, GELUTanh, SiLU, HardSwish} {
		for _, far := range []float32{1000, 1e25} {
			y, dx := make([]float32, 2), []float32{1, 1}
			args := ActivationArgs{X: tensor.From([]float32{-far, far}), Y: tensor.From(y), DY: tensor.From(dx), DX: tensor.From(dx)}
			plan, err := NewActivation(nil, ActivationDesc{X: args.X.Layout, Y: args.X.Layout, Function: Nonlinearity{Op: op, Alpha: 1}})
			check(t, err)
			check(t, cmp.Or(plan.Forward(nil, args), plan.Backward(nil, args)))
			top, slope := far, float32(1)
			if op == Logistic || op == Tanh {
				top, slope = 1, 0
			}
			if !(y[0] >= -1 && y[0] <= 0) || y[1] != top || dx[0] != 0 || dx[1] != slope {
				t.Errorf("%v at ±%v: values %v, gradients %v", op, far, y, dx)
			}
		}
	}
}

func TestActivationRefuses(t *testing.T) {
	x := tensor.Dense(f32, 2, 3)
	plan := func(d ActivationDesc) error {
		d.X, d.Y = cmp.Or(d.X, x), cmp.Or(d.Y, x)
		_, err := NewActivation(nil, d)
		return err
	}
	wantError(t, plan(ActivationDesc{Y: tensor.Dense(f32, 3, 2)}), tensor.ErrShape, "Y: wrong shape: it is float32[3 2], and must have shape [2 3]")
	wantError(t, plan(ActivationDesc{X: tensor.Dense(tensor.Int8, 2, 3)}), tensor.ErrDType, "must hold floats")
	wantError(t, plan(ActivationDesc{Function: Nonlinearity{Op: 99}}), ErrInvalid, "99 is no ActivationOp")
	wantError(t, plan(ActivationDesc{Function: Nonlinearity{Op: PReLU}}), ErrInvalid, "Slope")
	wantError(t, plan(ActivationDesc{Function: Nonlinearity{Op: PReLU}, Slope: tensor.Dense(f32, 2)}), tensor.ErrShape, "Slope: ")
}
