package nest

import (
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/tensor"
)

// No back end meets a narrow type. Such an operand becomes one of bytes, and the
// expressions that read or write it decode or encode those.

// A narrowOperand is what a builder remembers of one.
type narrowOperand struct {
	dtype  tensor.DType // 0 if the operand is not narrow
	served bool         // an expression converts it, or it is only moved
}

// declaredType returns an operand's type as the problem gives it.
func (b *builder) declaredType(operand int) tensor.DType {
	if t := b.narrow[operand].dtype; t != 0 {
		return t
	}
	return b.Operands[operand].DType
}

// narrowInput returns the byte that e reads, and its type, if e is an input of a narrow type.
func (b *builder) narrowInput(e scalar.Expr) (code scalar.Expr, t tensor.DType) {
	n := scalar.Root(e)
	if i := b.FirstInput + n.Index; n.Op == scalar.OpArg && i < len(b.Operands) && b.narrow[i].dtype.Compute() == n.Type {
		return scalar.Leaf(scalar.OpArg, n.Index, b.Operands[i].DType), b.narrow[i].dtype
	}
	return scalar.Expr{}, 0
}

// widened returns e with its narrow inputs and its casts to narrow types spelled out.
func (b *builder) widened(e scalar.Expr) scalar.Expr {
	if e.Err() != nil {
		return e
	}
	wide := map[scalar.Expr]scalar.Expr{}
	replace := func(x scalar.Expr) scalar.Expr { return wide[x] }
	for _, x := range scalar.Order(e) {
		if code, t := b.narrowInput(x); t != 0 {
			wide[x] = scalar.Decode(code, t)
		} else if n := scalar.Root(x); n.Op == scalar.OpCast && n.To.IsNarrow() {
			wide[x] = scalar.Decode(scalar.Encode(scalar.Rewrite(n.Args[0], replace), n.To), n.To)
		}
	}
	if len(wide) == 0 {
		return e
	}
	return scalar.Rewrite(e, replace)
}

// encoded returns the byte that stands for e in an output of the narrow type t.
func (b *builder) encoded(e scalar.Expr, t tensor.DType) scalar.Expr {
	for i := range b.Outputs {
		b.narrow[i].served = b.narrow[i].served || b.narrow[i].dtype == t
	}
	if code, from := b.narrowInput(e); from == t {
		return code
	}
	return scalar.Encode(b.widened(e), t)
}

// moves notes that the first two operands are only copied, one to the other.
func (b *builder) moves() { b.narrow[0].served, b.narrow[1].served = true, true }

// checkNarrow refuses a narrow operand that a kernel would take for bytes. A narrow
// integer that is only read does have its value as a byte.
func (b *builder) checkNarrow() {
	for i, op := range b.Operands {
		if n := b.narrow[i]; n.dtype != 0 && !n.served && (n.dtype.IsFloat() || i < b.Outputs) {
			b.fail(tensor.ErrDType, "%s is %v, which only an expression can read or write; cast it first", op.Name, n.dtype)
		}
	}
}
