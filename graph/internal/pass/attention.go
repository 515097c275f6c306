package pass

import (
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// recognizeAttention finds softmax(f(Q·Kᵀ))·V, where f is any chain of pointwise
// steps: scales, masks, biases and caps. It takes in scales of Q and K, a guard
// that turns the NaNs of a fully masked query to zeros, and keys that are
// repeated for several heads.
func recognizeAttention(b *ir.Builder, in *ir.Instr) *ir.Value {
	if !isProduct(in.Result()) {
		return nil
	}
	weights, v := softmaxOf(in.Args[0]), in.Args[1]
	if weights == nil {
		return nil
	}
	path := pathToProduct(weights.Def.Args[0], maxScoreSteps)
	if path == nil || path[0].DType != v.DType {
		return nil
	}
	product, rank := path[0], path[0].Def.Args[1].Rank()
	batch, ok := batchOf(path, v, in.Result())
	f := fusion{op: ir.Attention{}, nodes: slices.Concat(in.Nodes, nodesOf(path...), weights.Def.Nodes)}
	q, qScale := unscale(b, product.Def.Args[0], maxViews)
	k, kScale := unscale(b, product.Def.Args[1], maxViews)
	if f.in = f.score(path, qScale*kScale); !ok || !f.fits() {
		return nil
	}
	f.operands = []*ir.Value{q, b.MoveAxis(k, rank-1, rank-2), v}
	t := in.Result().Type
	if batch != nil {
		for i, x := range f.operands {
			f.operands[i] = b.Reshape(x, slices.Concat(batch, x.Shape[x.Rank()-2:])...)
		}
		t.Shape = slices.Concat(batch, t.Shape[t.Rank()-2:])
	}
	if k, v := unrepeat(b, f.operands[1]), unrepeat(b, f.operands[2]); k != nil && v != nil && k.Dim(-3) == v.Dim(-3) {
		f.operands[1], f.operands[2] = k, v
	}
	return b.Reshape(b.Add(f.instr(), t).Result(), in.Result().Shape...)
}

// softmaxOf returns the softmax along rows that v is, perhaps converted or with its
// NaNs made zeros, if nothing else reads it.
func softmaxOf(v *ir.Value) *ir.Value {
	if x := castOf(v); x != nil && v.Uses == 1 {
		v = x
	}
	reads := 1
	if x := nanAsZero(v); x != nil && v.Uses == 1 {
		v, reads = x, 2
	}
	if op, ok := ir.DefinedBy[ir.Softmax](v); !ok || op != (ir.Softmax{Axis: v.Rank() - 1}) || v.Uses > reads {
		return nil
	}
	return v
}

// nanAsZero returns x if v is Where(IsNaN(x), 0, x).
func nanAsZero(v *ir.Value) *ir.Value {
	cond, zero, x := selectOf(v)
	if x == nil || unary(cond, expr.IsNaN) != x || cond.Uses > 1 || !isAll(zero, 0) || !x.Equal(v.Type) {
		return nil
	}
	return x
}

// maxScoreSteps bounds the search for the product.
const maxScoreSteps = 8

// pathToProduct returns a matrix product and the values that lead from it to v,
// each of which only the next reads. It returns nil if there is none.
func pathToProduct(v *ir.Value, steps int) []*ir.Value {
	switch {
	case v.Uses > 1 || !v.DType.IsFloat():
	case isProduct(v) && !v.Def.Args[1].Constant:
		return []*ir.Value{v}
	case steps > 0 && (isMap(v) && !mixesWidths(v.Def) || is[ir.Reshape](v) && sameEnd(v.Shape, v.Def.Args[0].Shape, 2)):
		for _, arg := range v.Def.Args {
			if isMap(v) && isSmaller(arg.Type, v.Type) {
				continue
			}
			if path := pathToProduct(arg, steps-1); path != nil {
				return append(path, v)
			}
		}
	}
	return nil
}

// mixesWidths reports whether in converts to or from 64 bits.
func mixesWidths(in *ir.Instr) bool {
	return slices.ContainsFunc(in.Args, func(v *ir.Value) bool {
		return v.DType != tensor.Bool && has64Bits(v) != has64Bits(in.Result())
	})
}

// batchOf returns the batch axes under which the masks on the path are applied,
// if a reshape makes those differ from the product's: older models multiply with
// batch and heads merged, and part them only to add a mask.
func batchOf(path []*ir.Value, v, result *ir.Value) (batch []sym.Dim, ok bool) {
	reshapes := slices.DeleteFunc(slices.Clone(path), func(x *ir.Value) bool { return !is[ir.Reshape](x) })
	if len(reshapes) == 0 {
		return nil, true
	}
	product, last := path[0], path[len(path)-1]
	if len(reshapes) != 2 || !reshapes[1].Equal(product.Type) || !slices.Equal(last.Shape, product.Shape) {
		return nil, false
	}
	for _, x := range []*ir.Value{product.Def.Args[0], product.Def.Args[1], v, result} {
		if !slices.Equal(x.Shape[:x.Rank()-2], product.Shape[:product.Rank()-2]) {
			return nil, false
		}
	}
	parted := false
	for i, x := range path[1:] {
		parted = parted != is[ir.Reshape](x)
		readsBatch := func(arg *ir.Value) bool { return arg != path[i] && arg.Rank() > 2 }
		if !parted && slices.ContainsFunc(x.Def.Args, readsBatch) {
			return nil, false
		}
	}
	return reshapes[0].Shape[:reshapes[0].Rank()-2], true
}

// score returns what the path does to a product, which is scaled first.
func (f *fusion) score(path []*ir.Value, scale float64) expr.Expr {
	score := expr.Result(0, path[0].DType)
	if scale != 1 {
		score = expr.Mul(score, expr.Float(path[0].DType, scale))
	}
	for i, x := range path[1:] {
		if !isMap(x) {
			continue
		}
		if scaled, factor := scaledOf(x); scaled == path[i] {
			score = expr.Mul(score, expr.Float(x.DType, factor)) // cheaper than the division that it may be
			continue
		}
		_, score = f.adopt(x.Def, func(arg *ir.Value) (expr.Expr, bool) { return score, arg == path[i] })
	}
	return score
}

// unscale returns x and c such that v is c·x, looking through so many views.
func unscale(b *ir.Builder, v *ir.Value, views int) (*ir.Value, float64) {
	if x, c := scaledOf(v); x != nil && v.Uses == 1 {
		return x, c
	}
	if views == 0 || v.Uses > 1 || !isRearrangement(v.Def.Op) {
		return v, 1
	}
	x, c := unscale(b, v.Def.Args[0], views-1)
	if x == v.Def.Args[0] {
		return v, 1
	}
	return remake(b, v.Def, v.Shape, x), c
}

// unrepeat returns the heads of which v, [batch, heads, length, width], repeats each, or nil.
func unrepeat(b *ir.Builder, v *ir.Value) *ir.Value {
	if !is[ir.Reshape](v) || v.Rank() != 4 {
		return nil
	}
	copies := v.Def.Args[0]
	x := unbroadcast(copies)
	if copies.Rank() != 5 || x.Dim(-3) != sym.One || v.Dim(1) != sym.Mul(copies.Dim(1), copies.Dim(2)) || v.Dim(3) != copies.Dim(4) {
		return nil
	}
	// The counts of elements agree, so if either of the other axes does then both do.
	if v.Dim(0) != copies.Dim(0) && v.Dim(2) != copies.Dim(3) {
		return nil
	}
	return b.Reshape(broadcast(b, x, ir.With(copies.Shape, 2, sym.One)), ir.With(v.Shape, 1, copies.Dim(1))...)
}
