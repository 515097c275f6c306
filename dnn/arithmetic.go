package dnn

import (
	"math"

	"github.com/shale-go/shale/dnn/internal/formula"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// like is the constant c in x's type.
func like(x expr.Expr, c float64) expr.Expr {
	if x.Err() != nil {
		return x
	}
	return expr.Float(x.Type(), c)
}

func reciprocal(x expr.Expr) expr.Expr { return expr.Div(like(x, 1), x) }

func square(x expr.Expr) expr.Expr { return expr.Mul(x, x) }

func isPositive(x expr.Expr) expr.Expr { return expr.Less(like(x, 0), x) }

// orZero is x where c is true, and 0 elsewhere.
func orZero(c, x expr.Expr) expr.Expr { return expr.Select(c, x, like(x, 0)) }

// sign is −1, 0 or 1.
func sign(x expr.Expr) expr.Expr {
	return expr.Select(isPositive(x), like(x, 1), orZero(expr.Less(x, like(x, 0)), like(x, -1)))
}

// isChosen is whether x is the value that a minimum or a maximum gave, which is NaN if any value is.
func isChosen(x, extreme expr.Expr) expr.Expr { return expr.Or(expr.Equal(x, extreme), expr.IsNaN(x)) }

// firstWhere adds a pass that gives the least position at which c is true, or −1.
func firstWhere(s *formula.Step, c, position expr.Expr) expr.Expr {
	none := like(position, math.Inf(1)) // which saturates
	first := s.Combine(problem.Min, expr.Select(c, position, none))
	return expr.Select(expr.Equal(first, none), like(position, -1), first)
}

// counterFor returns the narrowest type that numbers so many positions, and has a value to spare.
func counterFor(positions int) tensor.DType {
	if positions < math.MaxInt32 {
		return tensor.Int32
	}
	return tensor.Int64
}
