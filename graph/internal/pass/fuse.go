package pass

import (
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// Limits on one fused instruction. They keep a kernel within its registers, and
// the fusing of a long chain linear.
const (
	maxFused  = 32
	maxInputs = 8
)

// A fusion is an instruction in the making, whose inputs grow as it takes in
// the expressions of others.
type fusion struct {
	op       ir.Op
	operands []*ir.Value
	inputs   []*ir.Value
	in, out  expr.Expr
	nodes    []ir.Node
}

// read returns the expression that reads v.
func (f *fusion) read(v *ir.Value) expr.Expr {
	if !slices.Contains(f.inputs, v) {
		f.inputs = append(f.inputs, v)
	}
	return expr.Arg(slices.Index(f.inputs, v), v.DType)
}

// adopt returns the expressions of from in terms of f's inputs. Where replace
// gives an expression for an input, that stands in for it.
func (f *fusion) adopt(from *ir.Instr, replace func(v *ir.Value) (expr.Expr, bool)) (in, out expr.Expr) {
	var args []expr.Expr
	for _, v := range from.Inputs() {
		e, ok := replace(v)
		if !ok {
			e = f.read(v)
		}
		args = append(args, e)
	}
	if from.Op.Traits().In {
		in = expr.Substitute(from.In, args, nil)
	}
	if from.Op.Traits().Out {
		out = expr.Substitute(from.Out, args, nil)
	}
	return in, out
}

func keepAll(*ir.Value) (expr.Expr, bool) { return expr.Expr{}, false }

// absorb returns the expression that gives v's elements as they would have been stored.
func (f *fusion) absorb(v *ir.Value) expr.Expr {
	in, out := f.adopt(v.Def, keepAll)
	if v.Def.Op.Traits().In {
		f.in = in
	}
	if v.DType.IsFloat() && out.Type() == v.DType.Compute() {
		return out // rounding to a half type on the way would only lose time and digits
	}
	return expr.Cast(out, v.DType)
}

func (f *fusion) fits() bool { return len(f.inputs) <= maxInputs && len(f.nodes) <= maxFused }

func (f *fusion) instr() *ir.Instr {
	return &ir.Instr{Op: f.op, Args: slices.Concat(f.operands, f.inputs), In: f.in, Out: f.out, Nodes: f.nodes}
}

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
		if isBytes(v) && slices.ContainsFunc(v.Def.Args, func(arg *ir.Value) bool { return canHost(arg, v.Def) }) {
			continue // as an epilogue it leaves fewer bytes in memory, if in must read them from there
		}
		if sums := lastSums(v.Def); sums != nil && slices.ContainsFunc(fused.Args, func(other *ir.Value) bool { return followsSums(other, sums) }) {
			continue // in can be only one product's epilogue, and the other's sums would be stored raw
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

// lastSums returns the last integer product that in reads, or nil.
func lastSums(in *ir.Instr) (last *ir.Value) {
	for _, v := range in.Args {
		if v.DType == tensor.Int32 && isContraction(v.Def) && (last == nil || v.ID > last.ID) {
			last = v
		}
	}
	return last
}

// followsSums reports whether v is an integer product that comes after sums, or a Map of one.
func followsSums(v, sums *ir.Value) bool {
	if isMap(v) {
		v = lastSums(v.Def)
	}
	return v != nil && v.DType == tensor.Int32 && isContraction(v.Def) && v.ID > sums.ID
}

// fuseEpilogue merges a Map into the computation whose result only it reads.
// Of several it takes the last, as the others' results are in memory by then; but raw sums go first.
func fuseEpilogue(b *ir.Builder, in *ir.Instr) *ir.Value {
	if !isMap(in.Result()) {
		return nil
	}
	var host *ir.Value
	for _, v := range in.Args {
		if canHost(v, in) && (host == nil || v.ID > host.ID) {
			host = v
		}
	}
	if sums := lastSums(in); sums != nil && canHost(sums, in) {
		host = sums
	}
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
