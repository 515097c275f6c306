package onnx

import (
	"github.com/shale-go/shale/graph/internal/host"
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// products multiply matrices.
var products = family{
	"Det":    determinant,
	"Einsum": einsum,
	"Gemm":   gemm,
	"MatMul": func(n *node) *ir.Value { return n.matMul(n.ranked(0, 1), n.ranked(1, 1)) },
}

// matMul is NumPy's product: a vector is a row on the left, and a column on the right.
func (n *node) matMul(x, y *ir.Value) *ir.Value {
	switch {
	case y.Rank() == 1:
		column := n.matMul(x, n.Unsqueeze(y, 1, 1))
		return n.Squeeze(column, column.Rank()-1)
	case x.Rank() == 1:
		row := n.MatMul(n.Unsqueeze(x, 0, 1), y)
		return n.Squeeze(row, row.Rank()-2)
	}
	return n.MatMul(x, y)
}

// matrix returns an input of two axes, transposed if that attribute is set.
func (n *node) matrix(i int, transposed string) *ir.Value {
	if n.flag(transposed) {
		return n.Transpose(n.exactly(i, 2), 1, 0)
	}
	return n.exactly(i, 2)
}

func gemm(n *node) *ir.Value {
	y := n.times(n.MatMul(n.matrix(0, "transA"), n.matrix(1, "transB")), n.float("alpha", 1))
	if c, beta := n.optional(2), n.float("beta", 1); c != nil && beta != 0 {
		y = n.Binary(expr.Add, y, n.Broadcast(n.times(c, beta), y.Shape...))
	}
	return y
}

func (n *node) times(x *ir.Value, factor float64) *ir.Value {
	if factor == 1 {
		return x
	}
	return n.Unary(inFloats(func(x expr.Expr) expr.Expr { return scaled(x, factor) }), x)
}

func determinant(n *node) *ir.Value {
	x := n.Cast(n.ranked(0, 2), tensor.Float64)
	n.Same(x.Dim(-2), x.Dim(-1), "a matrix of %v rows and %v columns has no determinant")
	result := ir.Type{DType: x.DType, Shape: x.Shape[:x.Rank()-2]}
	return n.Cast(n.Host(&ir.Host{Run: host.Determinant}, []*ir.Value{x}, result)[0], n.floats(0).DType)
}
