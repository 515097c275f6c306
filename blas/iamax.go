package blas

import (
	"math"

	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// Iamax returns the index, from 0, of the first element of x with the greatest
// |re| + |im|, or −1 if x is empty. As in the reference BLAS, a NaN is chosen if it
// is the first element, and is otherwise passed over. Iamax waits for the result.
func Iamax[T Number](h *tensile.Handle, x Vector[T]) (int, error) { return locate(h, &iamax, x) }

// IamaxTo is to [Iamax] as [DotTo] is to Dot.
func IamaxTo[T Number](h *tensile.Handle, x Vector[T], result Vector[int64]) error {
	return reduceTo[T, int64](h, &iamax, &x.view, &result.view)
}

// Iamin is like [Iamax], for the least.
func Iamin[T Number](h *tensile.Handle, x Vector[T]) (int, error) { return locate(h, &iamin, x) }

// IaminTo is to [Iamin] as [DotTo] is to Dot.
func IaminTo[T Number](h *tensile.Handle, x Vector[T], result Vector[int64]) error {
	return reduceTo[T, int64](h, &iamin, &x.view, &result.view)
}

func locate[T Number](h *tensile.Handle, r *routine, x Vector[T]) (int, error) {
	index, err := reduceInFull[T, int64](h, r, &x.view, new(view))
	return int(index), err
}

var (
	iamax = routine{name: "iamax", operands: vectorAndResult, plan: planExtreme(problem.Max, -1), replay: replayVector}
	iamin = routine{name: "iamin", operands: vectorAndResult, plan: planExtreme(problem.Min, math.Inf(1)), replay: replayVector}
)

// planExtreme finds the extreme magnitude, in which a NaN counts as never, and
// then the least position that has it.
func planExtreme(extreme problem.Combiner, never float64) func(*planner, []part) {
	return func(p *planner, v []part) {
		x, result := v[0], v[1]
		if x.rows == 0 {
			p.set(result, expr.Int(tensor.Int64, -1))
			return
		}
		size := magnitude(p.read(x))
		t := size.Type()
		// Positions as wide as the numbers share their vectors. An int64 does not, so it is stored apart.
		found := result
		if found.dtype = tensor.Float64; t == tensor.Float32 && x.rows <= math.MaxInt32 {
			found.dtype = tensor.Int32
		}
		found = p.temporary(found)
		position := p.position(x, found.dtype, problem.Position, 1, 0)
		index := expr.Select(expr.IsNaN(magnitude(p.read(x.element(0)))), expr.Int(found.dtype, 0), expr.Result(1, found.dtype))
		p.reduce(x, found, index,
			problem.Pass{Op: extreme, Value: expr.Select(expr.IsNaN(size), expr.Float(t, never), size)},
			problem.Pass{Op: problem.Min, Value: expr.Select(expr.Equal(size, expr.Result(0, t)), position, expr.Float(found.dtype, math.Inf(1)))})
		p.set(result, p.read(found))
	}
}
