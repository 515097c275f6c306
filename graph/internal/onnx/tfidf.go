package onnx

import (
	"slices"

	"github.com/shale-go/shale/graph/internal/host"
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

func tfIdf(n *node) *ir.Value {
	x, columns := n.ranked(0, 1), n.ints("ngram_indexes")
	if len(columns) == 0 || slices.Min(columns) < 0 || slices.Max(columns) > maxWindow {
		n.invalid("its ngram_indexes must list columns from 0 to 2^30")
	}
	rows, width := n.flatten(n.Cast(x, tensor.Int64), x.Rank()-1), sym.Const(slices.Max(columns)+1)
	counts := ir.Type{DType: tensor.Float32, Shape: []sym.Dim{rows.Dim(0), width}}
	y := n.Host(&ir.Host{Run: n.nGrams(columns).Count}, []*ir.Value{rows}, counts)[0]
	mode := n.choice("mode", "TF", "IDF", "TFIDF")
	if mode == "IDF" {
		y = n.Binary(expr.Min, y, n.Scalar(y.DType, 1))
	}
	if weights := n.floatList("weights"); mode != "TF" && len(weights) > 0 {
		y = n.Binary(expr.Mul, y, n.shaped(n.Tensor(tensor.From(weights)), "the list of weights", width))
	}
	return n.Reshape(y, ir.With(x.Shape, x.Rank()-1, width)...)
}

// nGrams reads the pool, which has all the runs of one token, then those of two, and so on.
func (n *node) nGrams(columns []int) *host.NGrams {
	pool := n.need("pool_int64s").Ints
	starts := append(n.ints("ngram_counts"), len(pool))
	if starts[0] < 0 || !slices.IsSorted(starts) {
		n.invalid("its ngram_counts must be rising positions in its pool")
	}
	grams := &host.NGrams{Skips: min(max(n.int("max_skip_count", 0), 0), maxWindow)}
	for length := 1; length < len(starts); length++ {
		for run := range slices.Chunk(pool[starts[length-1]:starts[length]], length) {
			if len(run) < length || len(columns) == 0 {
				n.invalid("its pool does not divide into one run for each of its ngram_indexes")
			}
			if n.int("min_gram_length", 1) <= length && length <= n.int("max_gram_length", 1) {
				grams.Add(run, columns[0])
			}
			columns = columns[1:]
		}
	}
	return grams
}
