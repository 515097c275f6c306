package onnx

import (
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

var losses = family{
	"NegativeLogLikelihoodLoss": func(n *node) *ir.Value { return n.likelihoodLoss(n.ranked(0, 2)) },
	"SoftmaxCrossEntropyLoss":   crossEntropyLoss,
}

func crossEntropyLoss(n *node) *ir.Value {
	logs := n.Softmax(ir.Softmax{Axis: 1, Log: true}, n.widened(n.ranked(0, 2)))
	n.setOutput(1, n.Cast(logs, n.in(0).DType))
	return n.likelihoodLoss(logs)
}

func (n *node) likelihoodLoss(logs *ir.Value) *ir.Value {
	wide, dtype := logs.DType.Compute(), n.floats(0).DType
	labels := n.shaped(n.in(1), "the tensor of labels", append(logs.Shape[:1:1], logs.Shape[2:]...)...)
	counts := n.filled(tensor.Bool, 1, labels.Shape...)
	if n.has("ignore_index") {
		counts = n.compute(tensor.Bool, func(f *formula) expr.Expr {
			return expr.Not(expr.Equal(f.as(tensor.Int64, labels), expr.Const(int64(n.int("ignore_index", 0)))))
		})
	}
	labels = n.Binary(func(label, counts expr.Expr) expr.Expr { return onlyIf(counts, label) }, labels, counts)
	weights := n.Cast(counts, wide)
	if n.optional(2) != nil {
		weights = n.Binary(expr.Mul, weights, n.Gather(n.shaped(n.in(2), "the tensor of weights", logs.Dim(1)), labels))
	}
	picked := n.Squeeze(n.takeAlong(logs, 1, n.Unsqueeze(labels, 1, 1)), 1)
	loss := n.compute(wide, func(f *formula) expr.Expr {
		return onlyIf(f.read(counts), expr.Neg(expr.Mul(f.read(picked), f.read(weights))))
	})
	switch n.choice("reduction", "mean", "sum", "none") {
	case "mean":
		loss = n.Binary(expr.Div, n.overAll(problem.Sum, loss), n.overAll(problem.Sum, weights))
	case "sum":
		loss = n.overAll(problem.Sum, loss)
	}
	return n.Cast(loss, dtype)
}
