package pass

import (
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/tensile/expr"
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
	inputs   ir.Inputs
	in, out  expr.Expr
	nodes    []ir.Node
}

// adopt returns the expressions of from in terms of f's inputs. Where replace
// gives an expression for an input, that stands in for it.
func (f *fusion) adopt(from *ir.Instr, replace func(v *ir.Value) (expr.Expr, bool)) (in, out expr.Expr) {
	var args []expr.Expr
	for _, v := range from.Inputs() {
		e, ok := replace(v)
		if !ok {
			e = f.inputs.Read(v)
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
