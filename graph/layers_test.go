package graph_test

import (
	"math"

	"github.com/shale-go/shale/graph"
)

// This file spells layers out as PyTorch's exporters do.

func (s sketch) dense(x graph.Ref, from, to int) graph.Ref {
	return s.op("Add", s.weights(to), s.op("MatMul", x, s.weights(from, to)))
}

func (s sketch) mean(x graph.Ref, axes ...int64) graph.Ref {
	return s.op("ReduceMean", x, s.ints(axes...))
}

// deviation is √(mean(x²) + ε).
func (s sketch) deviation(x graph.Ref, axes ...int64) graph.Ref {
	return s.op("Sqrt", s.op("Add", s.mean(s.op("Pow", x, s.float(2)), axes...), s.float(0.125)))
}

func (s sketch) layerNorm(x graph.Ref, axes ...int64) graph.Ref {
	centered := s.op("Sub", x, s.mean(x, axes...))
	return s.op("Div", centered, s.deviation(centered, axes...))
}

func (s sketch) rmsNorm(x graph.Ref) graph.Ref {
	return s.op("Mul", x, s.op("Div", s.float(1), s.deviation(x, -1)))
}

func (s sketch) gelu(x graph.Ref, root float32) graph.Ref {
	return s.op("Mul", s.op("Mul", x, s.op("Add", s.op("Erf", s.op("Div", x, s.float(root))), s.float(1))), s.float(0.5))
}

func (s sketch) geluTanh(x graph.Ref) graph.Ref {
	inner := s.op("Add", x, s.op("Mul", s.op("Pow", x, s.float(3)), s.float(0.044715)))
	return s.op("Mul", s.op("Mul", x, s.float(0.5)), s.op("Add", s.op("Tanh", s.op("Mul", inner, s.float(0.7978846))), s.float(1)))
}

// splitHeads turns [batch, length, width] into [batch, heads, length, width/heads].
func (s sketch) splitHeads(x graph.Ref, heads int) graph.Ref {
	return s.transpose(s.reshape(x, 0, 0, int64(heads), -1), 0, 2, 1, 3)
}

func (s sketch) joinHeads(x graph.Ref) graph.Ref {
	return s.reshape(s.transpose(x, 0, 2, 1, 3), 0, 0, -1)
}

// eagerAttention divides the scores, and adds a mask of floats.
func (s sketch) eagerAttention(q, k, v, mask graph.Ref) graph.Ref {
	scores := s.op("Div", s.op("MatMul", q, s.transpose(k, 0, 1, 3, 2)), s.float(4))
	return s.op("MatMul", s.op("Softmax", s.op("Add", scores, mask)), v)
}

// guardedAttention scales Q and K, hides keys with −Inf, and makes the NaNs of a query that sees none zeros.
func (s sketch) guardedAttention(q, k, v, visible graph.Ref) graph.Ref {
	scores := s.op("MatMul", s.op("Mul", q, s.float(0.5)), s.op("Mul", s.transpose(k, 0, 1, 3, 2), s.float(0.5)))
	weights := s.op("Softmax", s.op("Add", scores, s.op("Where", visible, s.float(0), s.float(float32(math.Inf(-1))))))
	return s.op("MatMul", s.op("Where", s.op("IsNaN", weights), s.float(0), weights), v)
}

// repeatHeads has each head of [batch, heads, length, width] twice.
func (s sketch) repeatHeads(x graph.Ref) graph.Ref {
	copies := s.op("Expand", s.op("Unsqueeze", x, s.ints(2)), s.ints(1, 1, 2, 1, 1))
	return s.op("Reshape", copies, s.op("Mul", s.op("Shape", x), s.ints(1, 2, 1, 1)))
}

// transformer is one layer of an encoder, with two heads.
func (s sketch) transformer(x, visible graph.Ref, width int) graph.Ref {
	heads := func() graph.Ref { return s.splitHeads(s.dense(x, width, width), 2) }
	normalize := func(x graph.Ref) graph.Ref {
		return s.op("Add", s.op("Mul", s.layerNorm(x, -1), s.weights(width)), s.weights(width))
	}
	x = normalize(s.op("Add", s.dense(s.joinHeads(s.guardedAttention(heads(), heads(), heads(), visible)), width, width), x))
	return normalize(s.op("Add", s.dense(s.gelu(s.dense(x, width, 2*width), math.Sqrt2), 2*width, width), x))
}

func (s sketch) batchNorm(x graph.Ref, channels int) graph.Ref {
	variance := s.op("Abs", s.weights(channels))
	return s.op("BatchNormalization", x, s.weights(channels), s.weights(channels), s.weights(channels), variance)
}
