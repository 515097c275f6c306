package onnx

import (
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// A formula is a Map in the making, which numbers its inputs as they are read.
type formula struct {
	n      *node
	inputs ir.Inputs
}

// compute returns the Map of the expression that build makes, stored as dtype.
func (n *node) compute(dtype tensor.DType, build func(f *formula) expr.Expr) *ir.Value {
	f := &formula{n: n}
	e := expr.Cast(build(f), dtype)
	return n.Map(dtype, e, f.inputs...)
}

// read is an element of v.
func (f *formula) read(v *ir.Value) expr.Expr { return f.inputs.Read(v) }

// as is an element of v, converted.
func (f *formula) as(t tensor.DType, v *ir.Value) expr.Expr { return expr.Cast(f.read(v), t) }

// real is an element of v, as a float64.
func (f *formula) real(v *ir.Value) expr.Expr { return f.as(tensor.Float64, v) }

// size is d, as a number of type t.
func (f *formula) size(t tensor.DType, d sym.Dim) expr.Expr {
	if known, ok := d.Int(); ok {
		return expr.Int(t, known)
	}
	return f.read(f.n.Size(t, d))
}

func plus(x expr.Expr, c float64) expr.Expr { return expr.Add(x, like(x, c)) }

func clamp(x, low, high expr.Expr) expr.Expr { return expr.Min(expr.Max(x, low), high) }

// within is whether low ≤ x ≤ high.
func within(x, low, high expr.Expr) expr.Expr {
	return expr.And(expr.LessEqual(low, x), expr.LessEqual(x, high))
}

// onlyIf is x where c holds, and 0 elsewhere.
func onlyIf(c, x expr.Expr) expr.Expr { return expr.Select(c, x, like(x, 0)) }
