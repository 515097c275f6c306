package expr_test

import (
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// What the functions compute is tested through kernels, in package tensile.

var x, y = expr.Arg(0, tensor.Float32), expr.Arg(1, tensor.Float32)

func ExampleSubstitute() {
	biased := expr.Add(expr.Result(0, tensor.Float32), expr.Arg(0, tensor.Float32))
	activation := expr.ReLU(expr.Arg(0, tensor.Float32))
	fmt.Println(expr.Substitute(activation, []expr.Expr{biased}, nil))
	// Output: max(add(r0,x0),0)
}

// Equal expressions are ==, so building one again tells which function it is.
func ExampleOperands() {
	e := expr.Min(x, expr.Float(tensor.Float32, 6))
	operands := expr.Operands(e)
	fmt.Println(e == expr.Min(operands[0], operands[1]))
	fmt.Println(expr.AsFloat(operands[0]))
	fmt.Println(expr.AsFloat(operands[1]))
	// Output:
	// true
	// 0 false
	// 6 true
}

func TestEqualExpressions(t *testing.T) {
	for _, pair := range [][2]expr.Expr{
		{expr.GELU(x), expr.GELU(expr.Arg(0, tensor.Float16))},
		{expr.Const(float32(math.NaN())), expr.Const(float32(math.NaN()))},
		{expr.Cast(x, tensor.Float32), x},
		{expr.Cast(expr.Const(300.9), tensor.Uint8), expr.Const(int32(44))},
		{expr.Cast(expr.Const(true), tensor.Float64), expr.Const(1.0)},
		{expr.Substitute(expr.Sub(x, y), []expr.Expr{y, x}, nil), expr.Sub(y, x)},
		{expr.Substitute(expr.Sub(x, y), []expr.Expr{{}, x}, nil), expr.Sub(x, x)},
	} {
		if pair[0] != pair[1] || pair[0].Err() != nil {
			t.Errorf("%v is not %v", pair[0], pair[1])
		}
	}
}

func TestMistakesAreCarried(t *testing.T) {
	n, z := expr.Arg(2, tensor.Int32), expr.Arg(3, tensor.Complex64)
	for i, e := range []expr.Expr{
		{}, expr.Arg(-1, tensor.Float32), expr.Arg(0, 0), expr.Float(0, 1), expr.Add(x, n), expr.Exp(n), expr.And(x, y), expr.Less(z, z),
		expr.Select(x, x, y), expr.Cast(z, tensor.Float32), expr.Real(x), expr.Substitute(expr.Add(x, y), []expr.Expr{n}, nil),
	} {
		if built := expr.Cast(expr.GELU(e), tensor.Int8); !errors.Is(e.Err(), tensor.ErrDType) || built.Err() == nil {
			t.Errorf("mistake %d gave %v, and then %v", i, e, built)
		}
	}
}

func TestSharedTermsAreVisitedOnce(t *testing.T) {
	e := x
	for range 200 {
		e = expr.Add(e, e)
	}
	if text := expr.Substitute(e, []expr.Expr{y}, nil).String(); len(text) > 200*25 {
		t.Errorf("200 sums take %d characters", len(text))
	}
}
