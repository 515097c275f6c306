package conv

import (
	"slices"

	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// implicitGemm is a matrix product whose rows are the patches under the filter,
// gathered from the image as they are read. Groups are a batch axis.
//
// It always applies. It needs workspace for the filter, if that is not packed and
// its taps and channels are not one axis, and for the sums, if the positions of Y
// or of an epilogue input are not evenly spaced.
var implicitGemm = Solver{
	Name:    "implicit-gemm",
	Applies: func(*Problem) bool { return true },
	recipe:  implicitRecipe,
}

func implicitRecipe(p *Problem) (r recipe) {
	product := problem.Contraction{A: p.byGroup(p.X), B: p.matrix(p.W), PackedB: p.Panels, Patches: p.Slides()}
	weights := slotW
	if product.B.Err() != nil {
		reordered := p.reordered()
		product.B, weights = p.matrix(reordered), r.temporary(reordered)
		r.then(problem.Map{
			Outputs: []problem.Output{{Layout: reordered, Value: expr.Arg(0, p.DType)}},
			Inputs:  []problem.Input{{Layout: p.W}},
		}, weights, slotW)
	}
	if p.storesRows() {
		product.C, product.Epilogue = p.byGroup(p.Y), p.epilogueAs(p.byGroup)
		r.then(product, slotY, slotX, weights, slotEpilogue)
		return r
	}
	product.C = tensor.Dense(p.DType.Compute(), p.byGroup(p.Y).Shape()...)
	sums := r.temporary(product.C)
	r.then(product, sums, slotX, weights)
	r.then(finish(p.byGroup(p.Y), product.C, p.epilogueAs(p.byGroup)), slotY, sums, slotEpilogue)
	return r
}

// finish applies an epilogue to stored sums, which come before its own inputs.
func finish(y, sums tensor.Layout, e problem.Epilogue) problem.Map {
	value := expr.Arg(0, sums.DType())
	if e.Value != (expr.Expr{}) {
		// An input that the epilogue lacks is moved up too, for tensile to refuse.
		moved := slices.Repeat([]expr.Expr{expr.Arg(len(e.Inputs)+1, sums.DType())}, len(e.Inputs)+1)
		for i, in := range e.Inputs {
			moved[i] = expr.Arg(i+1, in.Layout.DType())
		}
		value = expr.Substitute(e.Value, moved, []expr.Expr{value})
	}
	return problem.Map{
		Outputs: []problem.Output{{Layout: y, Value: value}},
		Inputs:  append([]problem.Input{{Layout: sums}}, e.Inputs...),
	}
}
