package conv

import (
	"math"
	"slices"

	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// A matrix is a small one, by rows.
type matrix [][]float64

// A toomCook correlates a line d with taps g in as many multiplications as d has elements:
//
//	y = Aᵀ·((G·g) ⊙ (Bᵀ·d))
//
// A and G evaluate polynomials at a few points and at infinity, and B interpolates.
type toomCook struct{ a, g, bt matrix }

// unit is the algorithm for one tap.
var unit = newToomCook(nil, 1)

func newToomCook(points []float64, taps int) (t toomCook) {
	outputs := len(points) + 2 - taps
	powers := func(x, scale float64, n int) (row []float64) {
		for i := range n {
			row = append(row, scale*math.Pow(x, float64(i)))
		}
		return row
	}
	for i, x := range points {
		others, scale := slices.Delete(slices.Clone(points), i, i+1), 1.0
		for _, other := range others {
			scale /= x - other
		}
		t.a, t.g = append(t.a, powers(x, 1, outputs)), append(t.g, powers(x, scale, taps))
		t.bt = append(t.bt, append(withRoots(others), 0))
	}
	leading := func(n int) []float64 { return append(make([]float64, n-1), 1) }
	return toomCook{append(t.a, leading(outputs)), append(t.g, leading(taps)), append(t.bt, withRoots(points))}
}

// withRoots returns the coefficients of the product of x − root, the constant first.
func withRoots(roots []float64) []float64 {
	p := []float64{1}
	for _, root := range roots {
		p = slices.Insert(p, 0, 0)
		for i := range len(p) - 1 {
			p[i] -= root * p[i+1]
		}
	}
	return p
}

// A term is a multiple of an expression. The zero term is nothing.
type term struct {
	scale float64
	value expr.Expr
}

// plus takes one instruction, by leaving a's scale for later.
func (a term) plus(b term) term {
	switch {
	case a.scale == 0:
		return b
	case b.scale == 0:
		return a
	case b.scale == -a.scale:
		return term{a.scale, expr.Sub(a.value, b.value)}
	case b.scale == 1 && a.scale != 1:
		return b.plus(a)
	}
	return term{a.scale, expr.Add(term{b.scale / a.scale, b.value}.expression(), a.value)}
}

func (a term) expression() expr.Expr {
	if a.scale == 1 {
		return a.value
	}
	return expr.Mul(a.value, expr.Float(a.value.Type(), a.scale))
}

// times returns m·line. The rows for the points x and −x differ in the sign of
// their odd columns, so they share the sums of the even and of the odd ones.
func (m matrix) times(t tensor.DType) (values []expr.Expr) {
	for _, row := range m {
		var parts [2]term
		for i, scale := range slices.Backward(row) {
			parts[i%2] = parts[i%2].plus(term{scale, expr.Result(i, t)})
		}
		values = append(values, parts[0].plus(parts[1]).expression())
	}
	return values
}

// transposedTimes returns mᵀ·line. There all the values share the sum and the
// difference of the elements for x and −x, which are 1 and 2, 3 and 4, and so on.
func (m matrix) transposedTimes(t tensor.DType) (values []expr.Expr) {
	for column := range m[0] {
		element := func(i int) term { return term{m[i][column], expr.Result(i, t)} }
		sum := element(0)
		for i := 1; i+1 < len(m); i += 2 {
			sum = sum.plus(element(i).plus(element(i + 1)))
		}
		if len(m) > 1 {
			sum = sum.plus(element(len(m) - 1))
		}
		values = append(values, sum.expression())
	}
	return values
}
