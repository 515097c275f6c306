package lower

import (
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
)

// compute adds a step that stores e in out.
func (b *Binding) compute(kind string, out Operand, e expr.Expr, inputs ...Operand) {
	s := &Step{Kind: kind, Writes: []Operand{out}, Reads: inputs, merges: true}
	b.share(s, recipe{op: ir.Map{}, out: e}, solve(func() problem.Problem {
		return problem.Map{Outputs: []problem.Output{{Layout: s.Writes[0].Layout, Value: e}}, Inputs: problemInputs(inputs)}
	}))
}

func bindMap(b *Binding, in *ir.Instr) {
	inputs, order := b.operands(in.Args), in.Result().Order
	if order == nil {
		order = orderLike(b.shape(in.Result()), inputs)
	}
	b.compute("map", b.result(in.Result(), order), in.Out, inputs...)
}

// epilogue describes in's Out to a library.
func epilogue(in *ir.Instr, inputs []Operand) problem.Epilogue {
	return problem.Epilogue{Value: in.Out, Inputs: problemInputs(inputs)}
}
