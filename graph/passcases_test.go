package graph_test

import (
	"math"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/tensile/tensor"
)

// qkv adds three inputs of [1, heads, 3, 4].
func (s sketch) qkv(heads, keyHeads int) (q, k, v graph.Ref) {
	return s.floats("q", 1, heads, 3, 4), s.floats("k", 1, keyHeads, 3, 4), s.floats("v", 1, keyHeads, 3, 4)
}

func (s sketch) image() graph.Ref { return s.floats("x", 1, 2, -1, 4) }

func (s sketch) conv(x graph.Ref) graph.Ref { return s.op("Conv", x, s.floats("w", 2, 2, 2, 2)) }

func (s sketch) product() graph.Ref { return s.op("MatMul", s.floats("x", -1, 2), s.floats("w", 2, 4)) }

var passCases = map[string][]passCase{
	"equalities": {
		{"uses what a Concat requires", func(s sketch) refs {
			x := s.floats("x", -1, 1)
			return refs{s.op("Add", s.concat(1, s.floats("past", -1, 2), x), x)}
		}},
		{"keeps axes that only broadcast", func(s sketch) refs { return refs{s.op("Add", s.floats("x", -1), s.floats("y", -1))} }},
	},
	"algebra": {
		{"drops what changes nothing", func(s sketch) refs {
			x := s.op("Neg", s.op("Neg", s.op("Add", s.float(0), s.op("Mul", s.floats("x", 2), s.Constant(vector(1, 1))))))
			return refs{s.cast(s.cast(x, tensor.Float64), tensor.Float32)}
		}},
		{"sees through a mask that hides nothing", func(s sketch) refs {
			x := s.floats("x", -1)
			positions := s.op("Range", s.int(0), s.op("Size", x), s.int(1))
			return refs{s.op("Where", s.op("GreaterOrEqual", positions, s.int(0)), x, s.float(9))}
		}},
		{"computes before broadcasting", func(s sketch) refs { return refs{s.op("Exp", s.op("Expand", s.floats("x", 2), s.ints(5, 2)))} }},
		{"keeps x·0, 0−x, 1/x and a cast that rounds", func(s sketch) refs {
			x := s.floats("x", 2)
			return refs{s.op("Mul", x, s.float(0)), s.op("Sub", s.float(0), x), s.op("Div", s.float(1), x), s.cast(s.cast(x, tensor.Int32), tensor.Float32)}
		}},
	},
	"views": {
		{"transposes matrices without merging their batch", func(s sketch) refs {
			return refs{s.reshape(s.transpose(s.reshape(s.floats("k", 2, 3, 4, 5), 6, 4, 5), 0, 2, 1), 2, 3, 5, 4)}
		}},
		{"takes the reshapes from around a Gemm", func(s sketch) refs {
			return refs{s.reshape(s.op("Gemm", s.reshape(s.floats("x", 2, 3, 4), 6, 4), s.floats("w", 4, 5), s.floats("b", 5)), 2, 3, 5)}
		}},
		{"finds a part of a Concat", func(s sketch) refs {
			return refs{s.op("Slice", s.concat(0, s.floats("x", 2), s.floats("y", 3)), s.ints(2), s.ints(5))}
		}},
		{"keeps a slice across parts, and a reshape that mixes axes", func(s sketch) refs {
			across := s.op("Slice", s.concat(0, s.floats("x", 2), s.floats("y", 3)), s.ints(1), s.ints(4))
			return refs{across, s.reshape(s.transpose(s.reshape(s.floats("k", 24), 2, 3, 4), 0, 2, 1), 2, 3, 4)}
		}},
	},
	"common subexpressions": {
		{"computes once", func(s sketch) refs {
			x := s.floats("x", 2)
			return refs{s.op("Sub", s.op("Exp", x), s.op("Exp", x))}
		}},
		{"keeps what differs in an attribute", func(s sketch) refs {
			x := s.floats("x", 2, 2)
			return refs{s.op("Softmax", x), s.Op("Softmax", graph.Attrs{"axis": 0}, x)}
		}},
	},
	"layernorm": {
		{"finds layernorm", func(s sketch) refs { return refs{s.layerNorm(s.floats("x", -1, 4), -1)} }},
		{"finds it across channels", func(s sketch) refs { return refs{s.layerNorm(s.image(), 1)} }},
		{"finds RMSNorm", func(s sketch) refs { return refs{s.rmsNorm(s.floats("x", -1, 4))} }},
		{"does not take a mean along another axis for the row's", func(s sketch) refs {
			x := s.floats("x", 4, 4)
			centered := s.op("Sub", x, s.mean(x, 0))
			return refs{s.op("Div", centered, s.deviation(centered, 1))}
		}},
		{"keeps another value's deviation", func(s sketch) refs {
			return refs{s.op("Div", s.floats("x", 4), s.deviation(s.floats("y", 4), 0))}
		}},
	},
	"gelu": {
		{"finds the exact form", func(s sketch) refs { return refs{s.gelu(s.floats("x", 4), math.Sqrt2)} }},
		{"finds the form with tanh", func(s sketch) refs { return refs{s.geluTanh(s.floats("x", 4))} }},
		{"keeps another constant", func(s sketch) refs { return refs{s.gelu(s.floats("x", 4), 1.41)} }},
	},
	"attention": {
		{"finds divided scores", func(s sketch) refs {
			q, k, v := s.qkv(2, 2)
			return refs{s.eagerAttention(q, k, v, s.floats("mask", 3))}
		}},
		{"finds scaled Q and K, the guard against NaN, and shared keys", func(s sketch) refs {
			q, k, v := s.qkv(4, 2)
			return refs{s.guardedAttention(q, s.repeatHeads(k), s.repeatHeads(v), s.Input("visible", tensor.Bool, 4, 3, 1))}
		}},
		{"finds heads that are parted from the batch only for the mask", func(s sketch) refs {
			x := s.floats("x", 4, 3, 2)
			scores := s.op("Add", s.reshape(s.op("MatMul", x, s.transpose(x, 0, 2, 1)), 2, 2, 3, 3), s.floats("mask", 2, 1, 1, 3))
			return refs{s.op("MatMul", s.op("Softmax", s.reshape(scores, 4, 3, 3)), x)}
		}},
		{"keeps weights that are an output, and a softmax over the queries", func(s sketch) refs {
			x, y := s.floats("x", 3, 3), s.floats("y", 3, 3)
			weights := s.op("Softmax", s.op("MatMul", x, x))
			return refs{weights, s.op("MatMul", weights, x), s.op("MatMul", s.Op("Softmax", graph.Attrs{"axis": 0}, s.op("MatMul", y, y)), y)}
		}},
	},
	"projections": {
		{"merges three, one without a bias", func(s sketch) refs {
			x := s.floats("x", -1, 2)
			return refs{s.concat(1, s.dense(x, 2, 2), s.op("MatMul", x, s.weights(2, 1)), s.dense(x, 2, 1))}
		}},
		{"keeps those that have an epilogue to gain", func(s sketch) refs {
			x := s.floats("x", -1, 2)
			return refs{s.op("Mul", s.op("Relu", s.op("MatMul", x, s.weights(2, 2))), s.op("MatMul", x, s.weights(2, 2)))}
		}},
	},
	"padding": {
		{"folds zeros into a convolution", func(s sketch) refs { return refs{s.conv(s.op("Pad", s.image(), s.ints(0, 0, 1, 0, 0, 0, 2, 3)))} }},
		{"keeps ones, and zeros before MaxPool", func(s sketch) refs {
			x, pads := s.image(), s.ints(0, 0, 1, 0, 0, 0, 0, 0)
			return refs{s.conv(s.op("Pad", x, pads, s.float(1))), s.Op("MaxPool", graph.Attrs{"kernel_shape": []int{1, 1}}, s.op("Pad", x, pads))}
		}},
	},
	"batchnorm": {
		{"scales the filters", func(s sketch) refs { return refs{s.batchNorm(s.op("Conv", s.image(), s.weights(2, 2, 1, 1)), 2)} }},
		{"keeps a convolution that has another reader", func(s sketch) refs {
			y := s.op("Conv", s.image(), s.weights(2, 2, 1, 1))
			return refs{y, s.batchNorm(y, 2)}
		}},
	},
	"masks": {
		{"compares positions with lengths in 32 bits", func(s sketch) refs {
			lengths := s.Constant(tensor.From([]int64{2, -1 << 32, 1 << 32}, 3, 1))
			return refs{s.op("Less", s.op("Range", s.int(0), s.op("Size", s.floats("x", -1)), s.int(1)), lengths)}
		}},
		{"keeps integers that are not positions", func(s sketch) refs {
			return refs{s.op("Less", s.cast(s.floats("x", -1), tensor.Int64), s.cast(s.floats("y", -1, 1), tensor.Int64))}
		}},
	},
	"constants": {
		{"computes from weights", func(s sketch) refs { return refs{s.op("Abs", s.op("Neg", s.weights(100)))} }},
		{"keeps a view", func(s sketch) refs { return refs{s.transpose(s.weights(10, 10), 1, 0)} }},
	},
	"scalars": {
		{"writes a scalar into the expression", func(s sketch) refs { return refs{s.op("Mul", s.floats("x", 2), s.float(3))} }},
		{"keeps a vector", func(s sketch) refs { return refs{s.op("Mul", s.floats("x", 2), s.Constant(vector(3, 4)))} }},
	},
	"hoisting": {
		{"moves a Map up to a product", func(s sketch) refs { return refs{s.op("Relu", s.transpose(s.product(), 1, 0))} }},
		{"keeps it below a view with other readers", func(s sketch) refs {
			y := s.transpose(s.product(), 1, 0)
			return refs{y, s.op("Relu", y)}
		}},
	},
	"pointwise": {
		{"fuses a diamond", func(s sketch) refs {
			y := s.op("Exp", s.floats("x", 2))
			return refs{s.op("Add", s.op("Neg", y), y)}
		}},
		{"keeps a narrowing for the product to do", func(s sketch) refs {
			return refs{s.op("Where", s.op("Less", s.product(), s.floats("y", 4)), s.floats("a", 4), s.floats("b", 4))}
		}},
		{"keeps what would be repeated, and 64 bits apart from 32", func(s sketch) refs {
			x := s.floats("x", 4, 2)
			return refs{s.op("Add", x, s.op("Exp", s.floats("y", 2))), s.cast(s.op("Neg", x), tensor.Float64)}
		}},
	},
	"epilogues": {
		{"gives a product its bias and activation", func(s sketch) refs { return refs{s.op("Relu", s.op("Add", s.product(), s.floats("b", 4)))} }},
		{"spares the wider of two results from being stored", func(s sketch) refs {
			x := s.floats("x", 1, 2, 4)
			wide := s.op("MatMul", x, s.floats("w", 4, 4))
			narrow := s.Op("MaxPool", graph.Attrs{"kernel_shape": []int{1}}, s.cast(x, tensor.Float16))
			return refs{s.op("Add", wide, s.cast(narrow, tensor.Float32))}
		}},
		{"keeps a result that has another reader", func(s sketch) refs {
			y := s.product()
			return refs{y, s.op("Relu", y)}
		}},
	},
	"prologues": {
		{"gives a softmax its input's Map", func(s sketch) refs { return refs{s.op("Softmax", s.op("Neg", s.floats("x", 2, 4)))} }},
		{"keeps a Map that has another reader", func(s sketch) refs {
			y := s.op("Neg", s.floats("x", 2, 4))
			return refs{y, s.op("Softmax", y)}
		}},
	},
	"distribution": {
		{"rotates halves without a copy", func(s sketch) refs {
			x := s.floats("x", 3, 4)
			halves := s.OpN("Split", 2, graph.Attrs{"axis": 1, "num_outputs": 2}, x)
			return refs{s.op("Add", x, s.op("Mul", s.concat(1, s.op("Neg", halves[1]), halves[0]), s.floats("sine", 4)))}
		}},
		{"keeps parts that are computed in place", func(s sketch) refs { return refs{s.op("Neg", s.concat(0, s.product(), s.floats("y", 1, 4)))} }},
	},
	"layout": {
		{"asks for channels-last, and looks through a transpose", func(s sketch) refs {
			return refs{s.transpose(s.conv(s.op("Neg", s.image())), 0, 2, 3, 1)}
		}},
		{"keeps a model that gives nothing", func(s sketch) refs {
			s.floats("x", 2)
			return nil
		}},
	},
	"concat": {
		{"places its parts", func(s sketch) refs {
			y := s.product()
			return refs{s.concat(1, y, s.op("Softmax", y))}
		}},
		{"keeps an input, and a convolution joined along the width", func(s sketch) refs {
			return refs{s.concat(3, s.floats("y", 1, 2, 2, 1), s.conv(s.floats("x", 1, 2, 3, 3)))}
		}},
	},
}
