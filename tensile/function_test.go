package tensile_test

import (
	"math"
	"slices"
	"testing"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// eachInParallel runs test on every device whose turn it is.
func eachInParallel(t *testing.T, name string, test func(*testing.T, *hipgo.Device)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		hiptest.Each(t, func(t *testing.T, dev *hipgo.Device) {
			if !shortTurn(dev, name, 2) {
				t.Skip("the other warp width takes this test")
			}
			test(t, dev)
		})
	})
}

// evaluate maps vectors of type from to an output for each value, which is stored as its type in to.
func evaluate(t *testing.T, dev *hipgo.Device, values []expr.Expr, to []tensor.DType, from tensor.DType, inputs ...[]byte) [][]byte {
	t.Helper()
	n := len(inputs[0]) / from.Size()
	var p problem.Map
	var spans []hipgo.Span
	var args []tensile.Arg
	for i, value := range values {
		p.Outputs = append(p.Outputs, problem.Output{Layout: dense(to[i], n), Value: value})
		spans = append(spans, hiptest.Upload(t, dev, poison(to[i], n*to[i].Size())))
		args = append(args, tensile.Memory(spans[i]))
	}
	for _, in := range inputs {
		p.Inputs = append(p.Inputs, problem.Input{Layout: dense(from, n)})
		args = append(args, tensile.Memory(hiptest.Upload(t, dev, in)))
	}
	k, err := tensile.Plan(dev, p)
	must(t, err)
	h := newHandle(t, dev)
	must(t, k.Run(h, args...))
	var outputs [][]byte
	for _, span := range spans {
		outputs = append(outputs, hiptest.Download[byte](t, h.Stream(), span))
	}
	return outputs
}

func encoded(t tensor.DType, values []float64) []byte {
	memory := make([]byte, len(values)*t.Size())
	for i, x := range values {
		put(t, memory, i, complex(x, 0))
	}
	return memory
}

// pairs returns every pair of values, as two columns.
func pairs[T any](values []T) (xs, ys []T) {
	for _, x := range values {
		xs, ys = append(xs, slices.Repeat([]T{x}, len(values))...), append(ys, values...)
	}
	return xs, ys
}

func specialFloats() []float64 {
	values := []float64{math.NaN()}
	for _, x := range []float64{
		0, 0x1p-1074, 0x1p-1022, 0x1p-149, 0x1.8p-130, 0x1p-126, 0x1p-25, 0x1.8p-24, 1e-10, 0.3, 0.5 - 0x1p-25, 0.5,
		1 - 0x1p-24, 1, 1 + 0x1p-23, 1 + 0x1p-11, 1 + 0x1p-8, 1.5, math.Pi / 2, 2, 2.5, 3, 9.1, 87.4, 88.7, 88.8, 103.9, 104.1, 127.5, 256, 700, 750,
		65504, 65519, 65520, 0x1p23 + 1, 0x1p31 - 128, 0x1p31, 0x1p32, 0x1p52 + 1, 0x1p63, 0x1p64, math.MaxFloat32, math.MaxFloat64, math.Inf(1),
	} {
		values = append(values, x, -x)
	}
	return values
}

// sweep covers the binades of float32, and more densely the range where most functions bend.
func sweep(dev *hipgo.Device) []float64 {
	n := 200_003
	if testing.Short() || simulated(dev) {
		n = 4001
	}
	values := specialFloats()
	for i := range n {
		bits, unit := uint32(uint64(i)<<32/uint64(n)), 2*float64(i)/float64(n)-1
		values = append(values, float64(math.Float32frombits(bits)), unit, 6*unit, 110*unit)
	}
	return values
}

// A realFunction is right if it lies within ulps units in the last place of
// want's result or, where the formula cancels, of scale's.
type realFunction struct {
	name  string
	build func(x, y expr.Expr) expr.Expr
	want  func(x, y float64) float64
	ulps  float64
	scale func(x, want float64) float64
}

func ofOne(name string, build func(expr.Expr) expr.Expr, want func(float64) float64, ulps float64) realFunction {
	return realFunction{name, func(x, _ expr.Expr) expr.Expr { return build(x) }, func(x, _ float64) float64 { return want(x) }, ulps, nil}
}

func (f realFunction) scaled(scale func(x, want float64) float64) realFunction {
	f.scale = scale
	return f
}

func logistic(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

// logarithm scales subnormals, which math.Log gets wrong on amd64.
func logarithm(x float64) float64 {
	if x > 0 && x < 0x1p-1022 {
		return math.Log(x*0x1p64) - 64*math.Ln2
	}
	return math.Log(x)
}

// tangent avoids math.Tan, which is 24 units off near 1e-7.
func tangent(x float64) float64 { return math.Sin(x) / math.Cos(x) }

// power goes by way of a root for subnormals, which math.Pow gets wrong on amd64.
func power(x, y float64) float64 {
	if x > 0 && x < 0x1p-1022 {
		return math.Pow(math.Sqrt(x), 2*y)
	}
	return math.Pow(x, y)
}

// arccosine avoids the cancellation near 1 of math.Acos, and arcsine that of math.Asin.
func arccosine(x float64) float64 { return 2 * math.Atan2(math.Sqrt(1-x), math.Sqrt(1+x)) }
func arcsine(x float64) float64   { return math.Atan2(x, math.Sqrt((1-x)*(1+x))) }

func ofArgument(x, _ float64) float64 { return x }

// geluSlope is GELU's derivative, in the form that the CPU knows.
func geluSlope(x expr.Expr) expr.Expr {
	times := func(y expr.Expr, c float64) expr.Expr { return expr.Mul(y, expr.Float(x.Type(), c)) }
	density := times(expr.Exp(times(expr.Mul(x, x), -0.5)), 1/math.Sqrt(2*math.Pi))
	return expr.Add(expr.Mul(x, density), times(expr.Add(expr.Erf(times(x, 1/math.Sqrt2)), expr.Float(x.Type(), 1)), 0.5))
}

// Functions are grouped, because a kernel for each would take long to compile. Those
// that are commonest are apart from the rest, which might force a slower path on them.
var realFunctions = map[string][]realFunction{
	"exact": {
		ofOne("neg", expr.Neg, func(x float64) float64 { return -x }, 0),
		ofOne("abs", expr.Abs, math.Abs, 0),
		ofOne("floor", expr.Floor, math.Floor, 0),
		ofOne("ceil", expr.Ceil, math.Ceil, 0),
		ofOne("round", expr.Round, math.RoundToEven, 0),
		ofOne("sqrt", expr.Sqrt, math.Sqrt, 0),
		ofOne("relu", expr.ReLU, func(x float64) float64 { return max(x, 0) }, 0),
		ofOne("isnan", expr.IsNaN, func(x float64) float64 { return real(truth(math.IsNaN(x)).x) }, 0),
	},
	"common": {
		ofOne("exp", expr.Exp, math.Exp, 4),
		ofOne("log", expr.Log, logarithm, 4),
		ofOne("erf", expr.Erf, math.Erf, 4),
		ofOne("tanh", expr.Tanh, math.Tanh, 4),
		// Its exponential overflows where the result would be subnormal.
		ofOne("sigmoid", expr.Sigmoid, logistic, 5).scaled(func(_, want float64) float64 { return max(want, 0x1p-103) }),
		ofOne("gelu", expr.GELU, func(x float64) float64 { return x / 2 * math.Erfc(-x/math.Sqrt2) }, 5).scaled(ofArgument),
		ofOne("gelutanh", expr.GELUTanh, func(x float64) float64 {
			return x / 2 * (1 + math.Tanh(math.Sqrt(2/math.Pi)*(x+0.044715*x*x*x)))
		}, 5).scaled(ofArgument),
	},
	"gates": {
		ofOne("silu", func(x expr.Expr) expr.Expr { return expr.Mul(expr.Sigmoid(x), x) }, func(x float64) float64 { return x * logistic(x) }, 5).scaled(ofArgument),
		ofOne("geluslope", geluSlope, func(x float64) float64 {
			return x*math.Exp(-x*x/2)/math.Sqrt(2*math.Pi) + math.Erfc(-x/math.Sqrt2)/2
		}, 4).scaled(func(_, _ float64) float64 { return 1 }),
	},
	"rare": {
		ofOne("expm1", expr.Expm1, math.Expm1, 4),
		ofOne("log1p", expr.Log1p, math.Log1p, 4),
		ofOne("sin", expr.Sin, math.Sin, 4).scaled(nearRoot),
		ofOne("cos", expr.Cos, math.Cos, 4).scaled(nearRoot),
		ofOne("tan", expr.Tan, tangent, 4).scaled(func(x, want float64) float64 { return nearRoot(x, want) * (1 + want*want) }),
		ofOne("asin", expr.Asin, arcsine, 4),
		ofOne("acos", expr.Acos, arccosine, 4),
		ofOne("atan", expr.Atan, math.Atan, 4),
		ofOne("sinh", expr.Sinh, math.Sinh, 4),
		ofOne("cosh", expr.Cosh, math.Cosh, 4),
		ofOne("asinh", expr.Asinh, math.Asinh, 4),
		ofOne("acosh", expr.Acosh, math.Acosh, 4),
		ofOne("atanh", expr.Atanh, math.Atanh, 4),
	},
}

// nearRoot allows for the oracle itself: Go reduces an angle with an absolute error, not a relative one.
func nearRoot(x, want float64) float64 { return max(math.Abs(want), min(math.Abs(x), 1)) }

func predicate(name string, build func(x, y expr.Expr) expr.Expr, want func(x, y float64) bool) realFunction {
	return realFunction{name, build, func(x, y float64) float64 { return real(truth(want(x, y)).x) }, 0, nil}
}

var realOperators = map[string][]realFunction{
	"arithmetic": {
		{"add", expr.Add, func(x, y float64) float64 { return x + y }, 0, nil},
		{"sub", expr.Sub, func(x, y float64) float64 { return x - y }, 0, nil},
		{"mul", expr.Mul, func(x, y float64) float64 { return x * y }, 0, nil},
		{"div", expr.Div, func(x, y float64) float64 { return x / y }, 0, nil},
		{"min", expr.Min, func(x, y float64) float64 { return min(x, y) }, 0, nil},
		{"max", expr.Max, func(x, y float64) float64 { return max(x, y) }, 0, nil},
		predicate("equal", expr.Equal, func(x, y float64) bool { return x == y }),
		predicate("less", expr.Less, func(x, y float64) bool { return x < y }),
		predicate("lessequal", expr.LessEqual, func(x, y float64) bool { return x <= y }),
		predicate("notless", func(x, y expr.Expr) expr.Expr { return expr.Not(expr.Less(x, y)) }, func(x, y float64) bool { return !(x < y) }),
	},
	"powers": {
		{"rem", expr.Rem, math.Mod, 0, nil},
		// math.Pow squares repeatedly, so its own error in float64 grows with the exponent.
		{"pow", expr.Pow, power, 4, nil},
	},
}

// unit returns a unit in the last place of x, as a t.
func unit(t tensor.DType, x float64) float64 {
	smallest := 0x1p-1074
	if t == f32 {
		smallest = 0x1p-149
	}
	_, exponent := math.Frexp(max(math.Abs(x), smallest))
	return max(math.Ldexp(epsilon(t), exponent-1), smallest)
}

func (f realFunction) miss(t tensor.DType, x, y, got float64) float64 {
	want := f.want(x, y)
	rounded, scale := real(nearest(t, complex(want, 0))), want
	if got == 0 && want == 0 && math.Signbit(got) != math.Signbit(want) && f.ulps == 0 && !slices.Contains([]string{"min", "max", "relu"}, f.name) {
		return math.Inf(1)
	}
	if f.ulps == 0 || got == rounded {
		return excess(got, rounded, 0)
	}
	if f.scale != nil {
		scale = f.scale(x, want)
	}
	if f.name == "pow" && t == f64 {
		return excess(got, want, unit(t, want)*(1+math.Abs(y)+math.Abs(logarithm(math.Abs(x)))))
	}
	return excess(got, want, unit(t, scale))
}

func checkReal(t *testing.T, dev *hipgo.Device, dtype tensor.DType, functions []realFunction, xs, ys []float64) {
	var values []expr.Expr
	for _, f := range functions {
		values = append(values, f.build(expr.Arg(0, dtype), expr.Arg(1, dtype)))
	}
	x, y := encoded(dtype, xs), encoded(dtype, ys)
	outputs := evaluate(t, dev, values, slices.Repeat([]tensor.DType{dtype}, len(values)), dtype, x, y)
	for j, f := range functions {
		var worst struct{ ulps, x, y, got float64 }
		for i := range xs {
			a, b, got := real(get(dtype, x, i)), real(get(dtype, y, i)), real(get(dtype, outputs[j], i))
			if ulps := f.miss(dtype, a, b, got); ulps > worst.ulps {
				worst.ulps, worst.x, worst.y, worst.got = ulps, a, b, got
			}
		}
		if worst.ulps > f.ulps {
			t.Errorf("%s(%v, %v) = %v, want %v: %.3g units off, and %v are allowed",
				f.name, worst.x, worst.y, worst.got, f.want(worst.x, worst.y), worst.ulps, f.ulps)
		}
	}
}

func TestRealFunctions(t *testing.T) {
	t.Parallel()
	for _, dtype := range []tensor.DType{f32, f64} {
		for group, functions := range realFunctions {
			eachInParallel(t, group+"-"+dtype.String(), func(t *testing.T, dev *hipgo.Device) {
				xs := sweep(dev)
				checkReal(t, dev, dtype, functions, xs, xs)
			})
		}
		for group, functions := range realOperators {
			eachInParallel(t, group+"-"+dtype.String(), func(t *testing.T, dev *hipgo.Device) {
				xs, ys := pairs(specialFloats())
				checkReal(t, dev, dtype, functions, xs, ys)
			})
		}
	}
}
