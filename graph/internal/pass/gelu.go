package pass

import (
	"maps"
	"math"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// gelus lists the forms x/2·(1 + f(linear·x + cubic·x³)), and what each is.
var gelus = []struct {
	f, gelu       func(expr.Expr) expr.Expr
	linear, cubic float64
}{
	{expr.Erf, expr.GELU, 1 / math.Sqrt2, 0},
	{expr.Tanh, expr.GELUTanh, math.Sqrt(2 / math.Pi), math.Sqrt(2/math.Pi) * 0.044715},
}

// recognizeGELU finds GELU, exact or through tanh. Exporters order and group its
// products in many ways, so both halves are multiplied out and then compared.
func recognizeGELU(b *ir.Builder, in *ir.Instr) *ir.Value {
	v := in.Result()
	if x, _ := binary(v, expr.Mul); x == nil || !v.DType.IsFloat() {
		return nil
	}
	var e expansion
	outer := e.expand(v, maxExpansion)
	for i, s := range e.leaves {
		x := e.leaves[1-i]
		if x == nil || !x.Equal(v.Type) {
			continue
		}
		for _, form := range gelus {
			u := unary(s, form.f)
			if u == nil || s.Uses > 1 || !outer.isNear(polynomial{powersOf(1-i, 1): 0.5, {1, 1}: 0.5}, v.DType) {
				continue
			}
			inner := expansion{leaves: [2]*ir.Value{x, x}}
			if inner.expand(u, maxExpansion).isNear(polynomial{{1, 0}: form.linear, {3, 0}: form.cubic}, v.DType) {
				b.Nodes = nodesOf(append(append(inner.steps, s), e.steps...)...)
				return b.Unary(form.gelu, x)
			}
		}
	}
	return nil
}

// A polynomial has a coefficient for each pair of powers of two values. Nil is no polynomial.
type polynomial map[[2]int]float64

func powersOf(leaf, power int) (powers [2]int) {
	powers[leaf] = power
	return powers
}

// isNear allows for constants that are written to the precision of a type, or to five digits.
func (p polynomial) isNear(want polynomial, t tensor.DType) bool {
	tolerance := map[int]float64{2: 1.0 / 128, 4: 1e-5, 8: 1e-14}[t.Size()]
	all := maps.Clone(want)
	maps.Copy(all, p)
	for powers := range all {
		if !(math.Abs(p[powers]-want[powers]) <= tolerance*want[powers]) {
			return false
		}
	}
	return true
}

func (p polynomial) plus(q polynomial) polynomial {
	if p == nil || q == nil {
		return nil
	}
	sum := maps.Clone(p)
	for powers, c := range q {
		sum[powers] += c
	}
	return sum
}

func (p polynomial) times(q polynomial) polynomial {
	if p == nil || q == nil || len(p)*len(q) > maxExpansion*maxExpansion {
		return nil
	}
	product := polynomial{}
	for a, x := range p {
		for b, y := range q {
			product[[2]int{a[0] + b[0], a[1] + b[1]}] += x * y
		}
	}
	return product
}

// maxExpansion bounds how deep an expansion looks.
const maxExpansion = 5

// An expansion multiplies out sums and products that nothing else reads.
type expansion struct {
	leaves [2]*ir.Value
	steps  []*ir.Value
}

func (e *expansion) expand(v *ir.Value, depth int) polynomial {
	if c, ok := v.Uniform(); ok {
		return polynomial{{}: c}
	}
	if depth == maxExpansion || depth > 0 && v.Uses == 1 {
		if p, ok := arithmetic(v, func(x *ir.Value) polynomial { return e.expand(x, depth-1) }); ok {
			e.steps = append(e.steps, v)
			return p
		}
	}
	for i, leaf := range e.leaves {
		if leaf == nil || leaf == v {
			e.leaves[i] = v
			return polynomial{powersOf(i, 1): 1}
		}
	}
	return nil
}

// arithmetic expands v from its operands, if it is a sum, a product or a small power.
func arithmetic(v *ir.Value, expand func(*ir.Value) polynomial) (polynomial, bool) {
	if x, y := binary(v, expr.Add); x != nil {
		return expand(x).plus(expand(y)), true
	}
	if x, y := binary(v, expr.Mul); x != nil {
		return expand(x).times(expand(y)), true
	}
	if x, factor := scaledOf(v); x != nil {
		return expand(x).times(polynomial{{}: factor}), true
	}
	if x := squareOf(v); x != nil {
		p := expand(x)
		return p.times(p), true
	}
	if x := unary(v, func(x expr.Expr) expr.Expr { return expr.Mul(expr.Mul(x, x), x) }); x != nil {
		p := expand(x)
		return p.times(p).times(p), true
	}
	return nil, false
}
