package onnx

import (
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// resamplers read images between their pixels. Most work out tables of taps,
// which are constants if the sizes are, and then gather, weigh and sum.
var resamplers = family{
	"AffineGrid": affineGrid,
	"DeformConv": deformConv,
	"GridSample": gridSample,
	"MaxRoiPool": maxRoiPool,
	"Resize":     resize,
	"RoiAlign":   roiAlign,
	"Upsample":   resize,
}

// A filter gives the weight of a pixel that lies some distance from a point. It is 0 from reach on.
type filter struct {
	reach  int
	weight func(distance expr.Expr) expr.Expr
}

var linearFilter = filter{1, func(d expr.Expr) expr.Expr { return expr.ReLU(plus(expr.Neg(d), 1)) }}

// cubicFilter is Keys's, whose slope at distance 1 is a.
func cubicFilter(a float64) filter {
	return filter{2, func(d expr.Expr) expr.Expr {
		near := plus(expr.Mul(square(d), plus(scaled(d, a+2), -a-3)), 1)
		far := scaled(expr.Mul(plus(d, -1), square(plus(d, -2))), a)
		return expr.Select(expr.Less(d, like(d, 1)), near, onlyIf(expr.Less(d, like(d, 2)), far))
	}}
}

// tapPosition is the pixel that a tap reads, of the 2·reach that lie around a point.
func tapPosition(point, tap, reach expr.Expr) expr.Expr {
	return expr.Add(expr.Floor(point), plus(expr.Sub(tap, reach), 1))
}

// interpolated is the type in which x's pixels are weighed.
func interpolated(x *ir.Value) tensor.DType {
	if x.DType.Size() > 4 || x.DType.IsInteger() && x.DType.Size() == 4 {
		return tensor.Float64
	}
	return tensor.Float32
}

// weightedSum sums along an axis, and drops it. A weight of 0 hides even an infinity.
func (n *node) weightedSum(pixels, weights *ir.Value, axis int) *ir.Value {
	terms := n.compute(weights.DType, func(f *formula) expr.Expr {
		pixel, weight := f.as(weights.DType, pixels), f.read(weights)
		return expr.Select(expr.Equal(weight, like(weight, 0)), weight, expr.Mul(pixel, weight))
	})
	return n.Squeeze(n.Reduce(problem.Sum, terms, ir.With(terms.Shape, axis, sym.One)), axis)
}
