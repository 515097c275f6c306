package ir

import (
	"errors"
	"fmt"
	"slices"

	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
)

// Verify returns the first rule of the IR that a swept graph breaks.
func (g *Graph) Verify() error {
	uses := make(map[*Value]int)
	for _, in := range g.Instrs {
		for _, arg := range in.Args {
			if _, defined := uses[arg]; !defined {
				return fmt.Errorf("%v: %v is not defined before it", in, arg)
			}
			uses[arg]++
		}
		if err := in.verify(); err != nil {
			return fmt.Errorf("%v: %w", in, err)
		}
		for _, v := range in.Results {
			if v.Def != in || v.ID != len(uses) {
				return fmt.Errorf("%v: its result has another definition, or is numbered out of order", in)
			}
			uses[v] = 0
		}
	}
	for v, count := range uses {
		if v.Uses != count {
			return fmt.Errorf("%v: it counts %d uses, and has %d", v.Def, v.Uses, count)
		}
	}
	return nil
}

func (in *Instr) verify() error {
	t := in.Op.Traits()
	for _, body := range in.Bodies() {
		if err := body.Verify(); err != nil {
			return err
		}
	}
	switch {
	case t.In != (in.In != expr.Expr{}), t.Out != (in.Out != expr.Expr{}):
		return errors.New("its expressions are not those of its Op")
	case len(in.Args) < t.Operands, t.Operands != Variadic && len(in.Operands()) != t.Operands:
		return errors.New("wrong number of operands")
	case t.View && in.Result().DType != in.Args[0].DType:
		return errors.New("a view changes the element type")
	case len(in.Inputs()) > MaxInputs:
		return errors.New("too many inputs for a kernel")
	}
	for _, v := range in.Results {
		if v.Order != nil && !slices.Equal(slices.Sorted(slices.Values(v.Order)), Axes(0, v.Rank())) {
			return errors.New("its Order is not one of its axes")
		}
	}
	return errors.Join(in.verifyExpr(in.In), in.verifyExpr(in.Out), in.verifyInputs())
}

// MaxInputs is the most inputs that an instruction's expressions may have. It
// leaves a kernel room for its own operands.
const MaxInputs = problem.MaxOperands - 8

// verifyExpr checks that e reads only inputs that exist, as the types that they have.
func (in *Instr) verifyExpr(e expr.Expr) error {
	if e == (expr.Expr{}) {
		return nil
	}
	args := slices.Repeat([]expr.Expr{expr.Arg(-1, 0)}, problem.MaxOperands) // each an error
	for i, v := range in.Inputs() {
		args[i] = expr.Arg(i, v.DType)
	}
	if expr.Substitute(e, args, nil) != e || e.Err() != nil {
		return errors.New("an expression does not fit its inputs")
	}
	return nil
}

func (in *Instr) verifyInputs() error {
	for _, v := range in.Inputs() {
		domain := in.Domain()
		for axis := -v.Rank(); axis < 0; axis++ {
			clash := v.Dim(axis) != sym.One && v.Dim(axis).IsConst() && sym.Equal(v.Dim(axis), domain.Dim(axis)) == sym.Zero
			if clash || v.Rank() > domain.Rank() {
				return fmt.Errorf("%v does not broadcast to %v", v.Type, domain.Shape)
			}
		}
	}
	return nil
}
