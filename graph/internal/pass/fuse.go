package pass

import (
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// inlineScalars writes constants of one element into the expressions that read them.
func inlineScalars(b *ir.Builder, in *ir.Instr) *ir.Value {
	if !slices.ContainsFunc(in.Inputs(), func(v *ir.Value) bool { _, ok := v.Inline(); return ok }) {
		return nil
	}
	f := fusion{op: in.Op, operands: in.Operands(), nodes: in.Nodes}
	f.in, f.out = f.adopt(in, (*ir.Value).Inline)
	return b.Add(f.instr(), in.Result().Type).Result()
}

// fusePointwise merges into a Map the Maps that only it reads.
func fusePointwise(b *ir.Builder, in *ir.Instr) *ir.Value {
	if !isMap(in.Result()) {
		return nil
	}
	return absorbMaps(b, in)
}

// fusePrologue merges into an instruction that works along rows the Maps that only it reads.
func fusePrologue(b *ir.Builder, in *ir.Instr) *ir.Value {
	if !in.Op.Traits().In {
		return nil
	}
	return absorbMaps(b, in)
}

// absorbMaps fuses into in as many Maps as it can.
func absorbMaps(b *ir.Builder, in *ir.Instr) *ir.Value {
	// The graph still counts the reads made by the Maps absorbed so far.
	reads := make(map[*ir.Value]int)
	for _, v := range in.Args {
		reads[v]++
	}
	fused := in
	for i := 0; i < len(fused.Inputs()); i++ {
		v := fused.Inputs()[i]
		if !isMap(v) || slices.Contains(in.Operands(), v) || reads[v] < v.Uses || isSmaller(v.Type, in.Domain()) || isWide(v.Def) != isWide(in) {
			continue
		}
		if isBetterStored(v, fused) {
			continue
		}
		f := fusion{op: in.Op, operands: in.Operands(), nodes: slices.Concat(v.Def.Nodes, fused.Nodes)}
		if !isMap(in.Result()) {
			f.nodes = slices.Concat(fused.Nodes, v.Def.Nodes)
		}
		value := f.absorb(v)
		if f.in, f.out = f.adopt(fused, func(x *ir.Value) (expr.Expr, bool) { return value, x == v }); !f.fits() {
			continue
		}
		for _, arg := range v.Def.Args {
			reads[arg]++
		}
		fused, i = f.instr(), -1
	}
	if fused == in {
		return nil
	}
	return b.Add(fused, in.Result().Type).Result()
}

// isSmaller reports whether part is broadcast to fill whole, so that fusing
// would repeat its work. Two lengths that both vary are presumed equal: if a
// run shows otherwise, its answer is still right.
func isSmaller(part, whole ir.Type) bool {
	for axis := -whole.Rank(); axis < 0; axis++ {
		if part.Dim(axis) == sym.One && whole.Dim(axis) != sym.One {
			return true
		}
	}
	return false
}

// isWide reports whether in computes in 64 bits. Mixing that with narrower work
// would cost the whole kernel its vector instructions.
func isWide(in *ir.Instr) bool {
	return slices.ContainsFunc(in.Args, has64Bits) || slices.ContainsFunc(in.Results, has64Bits)
}

func has64Bits(v *ir.Value) bool { return v.DType.Compute().Size() > tensor.Float32.Size() }
