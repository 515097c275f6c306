package pass

import (
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
)

// simplifyView removes views that undo one another, and those that would copy
// or would keep neighbours from fusing.
func simplifyView(b *ir.Builder, in *ir.Instr) *ir.Value {
	v := in.Result()
	switch op := in.Op.(type) {
	case ir.Reshape:
		return simplifyReshape(b, in.Args[0], v.Shape)
	case ir.Transpose:
		if is[ir.Transpose](in.Args[0]) {
			return b.Transpose(in.Args[0], op.Perm...)
		}
	case ir.Broadcast:
		if x := in.Args[0]; is[ir.Broadcast](x) || x.Equal(v.Type) {
			return broadcast(b, unbroadcast(x), v.Shape)
		}
	case ir.Slice:
		return partAt(op, in.Args[0], v.Type)
	}
	return nil
}

func simplifyReshape(b *ir.Builder, x *ir.Value, shape []sym.Dim) *ir.Value {
	switch rank := len(shape); {
	case slices.Equal(x.Shape, shape):
		return x
	case is[ir.Reshape](x):
		if v := simplifyReshape(b, x.Def.Args[0], shape); v != nil {
			return v
		}
		return b.Reshape(x, shape...)
	case swapsLastAxes(x) && is[ir.Reshape](x.Def.Args[0]) && sameEnd(x.Shape, shape, 2):
		// An exporter merges the batch axes to transpose matrices, which may copy them.
		matrices := b.Reshape(x.Def.Args[0], slices.Concat(shape[:rank-2], []sym.Dim{shape[rank-1], shape[rank-2]})...)
		return b.MoveAxis(matrices, rank-1, rank-2)
	case rank > x.Rank() && sameEnd(x.Shape, shape, 1) && isDenseLayer(x, maxViews):
		return unflatten(b, x, shape[:rank-1])
	}
	return nil
}

// sameEnd reports whether two shapes agree in their last so many axes.
func sameEnd(a, b []sym.Dim, axes int) bool {
	return len(a) >= axes && len(b) >= axes && slices.Equal(a[len(a)-axes:], b[len(b)-axes:])
}

func swapsLastAxes(v *ir.Value) bool {
	op, ok := ir.DefinedBy[ir.Transpose](v)
	rank := v.Rank()
	return ok && slices.Equal(op.Perm, append(ir.Axes(0, rank-2), rank-1, rank-2))
}

// isDenseLayer reports whether v is a matrix product followed by at most so many
// Maps, with vectors for their other inputs, that nothing else reads.
func isDenseLayer(v *ir.Value, maps int) bool {
	if v.Uses > 1 || v.Rank() != 2 {
		return false
	}
	if is[ir.MatMul](v) {
		return true
	}
	matrices := slices.DeleteFunc(slices.Clone(v.Def.Args), isVector)
	return maps > 0 && isMap(v) && len(matrices) == 1 && matrices[0].Equal(v.Type) && isDenseLayer(matrices[0], maps-1)
}

func isVector(v *ir.Value) bool { return v.Rank() < 2 || v.Dim(-2) == sym.One && v.Constant }

// unflatten computes a dense layer on rows that have several axes. Gemm takes only
// matrices, so exporters put reshapes around it, which nothing could fuse across.
func unflatten(b *ir.Builder, v *ir.Value, rows []sym.Dim) *ir.Value {
	args := slices.Clone(v.Def.Args)
	if isMap(v) {
		i := slices.IndexFunc(args, func(arg *ir.Value) bool { return !isVector(arg) })
		args[i] = unflatten(b, args[i], rows)
	} else {
		args[0] = b.Reshape(args[0], slices.Concat(rows, args[0].Shape[1:])...)
	}
	return remake(b, v.Def, slices.Concat(rows, v.Shape[1:]), args...)
}

// partAt returns the part of a Concat that a slice of it takes, or nil.
func partAt(op ir.Slice, whole *ir.Value, t ir.Type) *ir.Value {
	concat, ok := ir.DefinedBy[ir.Concat](whole)
	if !ok || concat.Axis != op.Axis || op.Step != sym.One {
		return nil
	}
	start := sym.Zero
	for _, part := range whole.Def.Args[:min(len(whole.Def.Args), maxParts)] {
		if start == op.Start && part.Equal(t) {
			return part
		}
		start = sym.Add(start, part.Shape[op.Axis])
	}
	return nil
}

// maxParts bounds the search among a Concat's parts, which keeps the pass linear.
const maxParts = 16
