package onnx

import (
	"math"
	"math/rand/v2"
	"sync/atomic"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// randomOperators give other numbers in each run. With a seed, every program gives the same series of runs.
var randomOperators = family{
	"Bernoulli":         bernoulli,
	"Dropout":           dropout,
	"Multinomial":       multinomial,
	"RandomNormal":      random(normal),
	"RandomNormalLike":  random(normal),
	"RandomUniform":     random(uniform),
	"RandomUniformLike": random(uniform),
}

// mix is SplitMix64: it gives the number at a place in the stream that starts from a key.
func mix(key, place expr.Expr) expr.Expr {
	stir := func(x expr.Expr, shift uint64) expr.Expr { return expr.Xor(x, expr.ShiftRight(x, expr.Const(shift))) }
	x := expr.Add(key, expr.Mul(place, expr.Const[uint64](0x9e3779b97f4a7c15)))
	x = expr.Mul(stir(x, 30), expr.Const[uint64](0xbf58476d1ce4e5b9))
	x = expr.Mul(stir(x, 27), expr.Const[uint64](0x94d049bb133111eb))
	return stir(x, 31)
}

// draws returns a float64 tensor that is uniform over [0, 1), to so many bits.
// The host only counts the runs, and the device does the rest.
func (n *node) draws(bits uint64, shape ...sym.Dim) *ir.Value {
	seed, runs := rand.Uint64(), new(atomic.Uint64)
	if a := n.attribute("seed"); a != nil {
		seed = uint64(first(a.Ints)) + math.Float64bits(float64(first(a.Floats)))
	}
	key := n.Host(&ir.Host{Varies: true, Run: func(_ func(int), _, out []tensor.Tensor) error {
		data, err := tensor.Data[uint64](out[0])
		copy(data, []uint64{rand.NewPCG(seed, runs.Add(1)).Uint64()})
		return err
	}}, nil, ir.Type{DType: tensor.Uint64})[0]
	places := n.Reshape(n.Iota(sym.Product(shape...)), shape...)
	return n.compute(tensor.Float64, func(f *formula) expr.Expr {
		whole := expr.ShiftRight(mix(f.read(key), f.as(tensor.Uint64, places)), expr.Const(64-bits))
		return scaled(expr.Cast(whole, tensor.Float64), math.Ldexp(1, -int(bits)))
	})
}

// allBits are those of a float64's significand.
const allBits = 53

func random(distribution func(n *node, t ir.Type) *ir.Value) importer {
	return func(n *node) *ir.Value {
		t := ir.Type{DType: tensor.Float32, Shape: n.lengths(sym.Consts(n.ints("shape")...))}
		if len(n.inputs) > 0 {
			t = n.in(0).Type
		}
		t.DType = n.dtypeOr("dtype", t.DType)
		return distribution(n, t)
	}
}

func uniform(n *node, t ir.Type) *ir.Value {
	// With more bits than the type has, a draw could round up to the limit.
	bits := map[tensor.DType]uint64{tensor.BFloat16: 8, tensor.Float16: 11, tensor.Float32: 24, tensor.Float64: allBits}[t.DType]
	if bits == 0 {
		n.Fail(tensor.ErrDType, "its output must be floating-point, not %v", t.DType)
	}
	low, high := n.float("low", 0), n.float("high", 1)
	return n.compute(t.DType, func(f *formula) expr.Expr { return plus(scaled(f.read(n.draws(bits, t.Shape...)), high-low), low) })
}

// normal is the Box-Muller transform.
func normal(n *node, t ir.Type) *ir.Value {
	pairs := n.draws(allBits, sym.Const(2), sym.Product(t.Shape...))
	return n.Reshape(n.compute(t.DType, func(f *formula) expr.Expr {
		radius := expr.Sqrt(scaled(expr.Log1p(expr.Neg(f.read(n.at(pairs, 0, 0)))), -2))
		z := expr.Mul(radius, expr.Cos(scaled(f.read(n.at(pairs, 0, 1)), 2*math.Pi)))
		return plus(scaled(z, n.float("scale", 1)), n.float("mean", 0))
	}), t.Shape...)
}

func bernoulli(n *node) *ir.Value {
	p := n.floats(0)
	return n.compute(n.dtypeOr("dtype", p.DType), func(f *formula) expr.Expr {
		return expr.Less(f.read(n.draws(allBits, p.Shape...)), f.real(p))
	})
}

// multinomial counts the classes whose running total a draw has passed.
func multinomial(n *node) *ir.Value {
	logits, samples := n.Cast(n.exactly(0, 2), tensor.Float64), sym.Const(n.positive("sample_size", 1))
	batch, last := logits.Dim(0), n.length(sym.Sub(logits.Dim(1), sym.One))
	totals := n.Unsqueeze(n.Scan(problem.Sum, n.Softmax(ir.Softmax{Axis: 1}, logits), 1), 1, 1)
	draws := n.Binary(expr.Mul, n.draws(allBits, batch, samples, sym.One), n.part(totals, 2, last, sym.One))
	passed := n.Cast(n.Binary(expr.LessEqual, n.part(totals, 2, sym.Zero, last), draws), tensor.Int32)
	return n.Cast(n.Squeeze(n.Reduce(problem.Sum, passed, draws.Shape), 2), n.dtypeOr("dtype", tensor.Int32))
}

// dropout drops nothing unless its input training_mode is true.
func dropout(n *node) *ir.Value {
	x, maskType := n.in(0), tensor.Bool
	if n.opset < 10 {
		maskType = x.DType
	}
	if mode := n.optional(2); mode == nil || first(mode.Ints) == sym.Zero && mode.Ints != nil {
		n.setOutput(1, n.filled(maskType, 1, x.Shape...))
		return x
	}
	ratio := n.compute(x.DType.Compute(), func(f *formula) expr.Expr {
		if n.optional(1) == nil {
			return onlyIf(f.read(n.scalar(2)), expr.Const(0.5))
		}
		return onlyIf(f.read(n.scalar(2)), f.read(n.scalar(1)))
	})
	kept := n.compute(tensor.Bool, func(f *formula) expr.Expr {
		return expr.LessEqual(f.real(ratio), f.read(n.draws(allBits, x.Shape...)))
	})
	n.setOutput(1, kept)
	return n.compute(x.DType, func(f *formula) expr.Expr {
		return onlyIf(f.read(kept), expr.Div(f.read(x), plus(expr.Neg(f.read(ratio)), 1)))
	})
}
