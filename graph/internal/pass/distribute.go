package pass

import (
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
)

// distributeMap turns a Map of a Concat into a Concat of Maps, which then do the
// work of its copies. A rotary embedding's swap of halves goes that way.
func distributeMap(b *ir.Builder, in *ir.Instr) *ir.Value {
	v := in.Result()
	i := slices.IndexFunc(in.Args, isCopiedConcat)
	if !isMap(v) || i < 0 || !slices.Equal(in.Args[i].Shape, v.Shape) {
		return nil
	}
	concat := in.Args[i]
	op := concat.Def.Op.(ir.Concat)
	axis := op.Axis - v.Rank() // from the end, as inputs are aligned
	if slices.ContainsFunc(in.Args, func(x *ir.Value) bool { return x.Dim(axis) != sym.One && x.Dim(axis) != v.Dim(axis) }) {
		return nil
	}
	var parts []*ir.Value
	start := sym.Zero
	for _, part := range concat.Def.Args {
		f := fusion{op: in.Op, nodes: in.Nodes}
		_, f.out = f.adopt(in, func(x *ir.Value) (expr.Expr, bool) {
			switch {
			case x == concat && isMap(part) && part.Uses == 1 && isWide(part.Def) == isWide(in):
				f.nodes = slices.Concat(part.Def.Nodes, f.nodes)
				return f.absorb(part), true
			case x == concat:
				x = part
			case x.Dim(axis) != sym.One:
				x = b.Slice(x, x.Rank()+axis, start, part.Dim(axis), sym.One)
			}
			return f.inputs.Read(x), true
		})
		if !f.fits() {
			return nil
		}
		parts = append(parts, b.Add(f.instr(), ir.Type{DType: v.DType, Shape: ir.With(v.Shape, op.Axis, part.Dim(axis))}).Result())
		start = sym.Add(start, part.Dim(axis))
	}
	return b.Emit(op, v.Type, parts...)
}

// isCopiedConcat reports whether v is a short Concat with one reader, each part of which costs a Map or a copy.
func isCopiedConcat(v *ir.Value) bool {
	op, ok := ir.DefinedBy[ir.Concat](v)
	isFree := func(part *ir.Value) bool {
		return writesAnywhere(part.Def.Op, op.Axis) && (!isMap(part) || part.Uses > 1)
	}
	return ok && v.Uses == 1 && len(v.Def.Args) <= maxParts && !slices.ContainsFunc(v.Def.Args, isFree)
}
