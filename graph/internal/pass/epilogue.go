package pass

import (
	"cmp"
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// fuseEpilogue merges a Map into the computation whose result only it reads.
func fuseEpilogue(b *ir.Builder, in *ir.Instr) *ir.Value {
	if !isMap(in.Result()) {
		return nil
	}
	host := hostOf(in)
	if host == nil {
		return nil
	}
	f := fusion{op: host.Def.Op, operands: host.Def.Operands(), nodes: slices.Concat(host.Def.Nodes, in.Nodes)}
	value := f.absorb(host)
	if _, f.out = f.adopt(in, func(v *ir.Value) (expr.Expr, bool) { return value, v == host }); !f.fits() {
		return nil
	}
	return b.Add(f.instr(), in.Result().Type).Result()
}

// canHost reports whether the instruction that computes v can do the work of the Map in as well.
func canHost(v *ir.Value, in *ir.Instr) bool {
	reads := 0
	for _, arg := range in.Args {
		if arg == v {
			reads++
		}
	}
	if isMap(v) || !v.Def.Op.Traits().Out || reads < v.Uses || isWide(v.Def) != isWide(in) {
		return false
	}
	if _, stretches := ir.DefinedBy[ir.MatMul](v); stretches {
		return !isSmaller(v.Type, in.Result().Type)
	}
	return slices.Equal(v.Shape, in.Result().Shape)
}

// hostOf returns the argument whose instruction should do the work of the Map in, or nil.
func hostOf(in *ir.Instr) (host *ir.Value) {
	for _, v := range in.Args {
		if canHost(v, in) && (host == nil || outranks(v, host)) {
			host = v
		}
	}
	return host
}

// outranks reports whether v is the better of two hosts. The other is stored, so
// that is the heavier; or else the later, as the other is in memory by then.
func outranks(v, other *ir.Value) bool { return cmp.Or(burden(v)-burden(other), v.ID-other.ID) > 0 }

// burden orders values by the bytes that storing an element takes. Integer sums count as a
// little more than floats, which need no scales beside them, and may yet be halved.
func burden(v *ir.Value) int {
	if v.DType == tensor.Int32 {
		return v.DType.Size() + 1
	}
	return v.DType.Size()
}

// isBetterStored reports whether the Map v should stay out of its reader, to be an epilogue and
// be stored in place of a heavier host. A narrower one always does, as the reader may widen it again.
// Any other does only once the reader has a better host, since till then it can follow v into this one.
func isBetterStored(v *ir.Value, reader *ir.Instr) bool {
	host := hostOf(v.Def)
	if host == nil || burden(v) >= burden(host) {
		return false
	}
	return v.DType.Size() < host.DType.Size() || slices.ContainsFunc(reader.Args, func(rival *ir.Value) bool {
		if isMap(rival) {
			rival = hostOf(rival.Def)
		}
		return rival != nil && rival.Def.Op.Traits().Out && outranks(rival, host)
	})
}
