package dnn

import (
	"cmp"

	"github.com/shale-go/shale/dnn/internal/formula"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// elementwise is a tensor operation, for one kind of Factors.
type elementwise struct {
	ElementwiseDesc
	scaled, accumulates bool
}

// arithmetic returns a type that holds the values of every tensor.
func (e *elementwise) arithmetic() tensor.DType {
	var floats, wide bool
	for _, t := range []tensor.DType{e.A.DType(), e.B.DType(), e.C.DType()} {
		floats = floats || t.IsFloat()
		wide = wide || t.Size() > 2 && t != tensor.Float32
	}
	sources := cmp.Or(e.A.DType(), e.C.DType()).Compute()
	switch {
	case !e.scaled && (e.Op <= SetTensor || e.B.DType().Compute() == sources && (sources.IsFloat() || !floats)):
		return sources
	case !e.scaled && !floats:
		return tensor.Int64
	case wide:
		return tensor.Float64
	}
	return tensor.Float32
}

// factor returns what multiplies by one of the Factors.
func (e *elementwise) factor(d *draft, number int) func(*formula.Step, expr.Expr) expr.Expr {
	if !e.scaled {
		return func(_ *formula.Step, x expr.Expr) expr.Expr { return x }
	}
	factor := d.value(number, e.arithmetic())
	return func(s *formula.Step, x expr.Expr) expr.Expr { return expr.Mul(s.Read(factor), x) }
}

// term declares A or B, and returns what reads it, scaled.
func (e *elementwise) term(d *draft, name string, l tensor.Layout, factor int) func(*formula.Step) expr.Expr {
	in, scale := d.input(name, l), e.factor(d, factor)
	return func(s *formula.Step) expr.Expr { return scale(s, s.ReadAs(e.arithmetic(), in)) }
}

func (e *elementwise) check(d *draft) {
	d.Fail("C", e.C.Err())
	switch {
	case e.Op > MaxTensors:
		d.refuse("Op", ErrInvalid, "%d is no ElementwiseOp", e.Op)
	case isSet(&e.A) != (e.Op != SetTensor) || isSet(&e.B) != (e.Op > SetTensor):
		d.refuse("A and B", ErrInvalid, "SetTensor has neither, CopyTensor has A, and the others have both")
	case e.A.DType().IsComplex() || e.B.DType().IsComplex() || e.C.DType().IsComplex():
		d.refuse("A, B and C", tensor.ErrDType, "they must be real")
	}
}

var elementwiseFunctions = [...]func(a, b expr.Expr) expr.Expr{
	AddTensors: expr.Add, MulTensors: expr.Mul, MinTensors: expr.Min, MaxTensors: expr.Max,
}

func (e *elementwise) forward(d *draft) {
	e.check(d)
	a, b, c := e.term(d, "A", e.A, factorOfA), e.term(d, "B", e.B, factorOfB), d.output("C", e.C, "A", "B")
	d.Map(e.C.Shape(), func(s *formula.Step) {
		var value expr.Expr
		switch e.Op {
		case SetTensor:
			value = s.Read(d.value(valueToSet, e.arithmetic()))
		case CopyTensor:
			value = a(s)
		default:
			value = elementwiseFunctions[e.Op](a(s), b(s))
		}
		if e.accumulates {
			value = expr.Add(value, e.factor(d, factorOfC)(s, s.ReadAs(e.arithmetic(), c)))
		}
		s.Write(c, value)
	})
}

func (e *elementwise) backward(d *draft) {
	d.floats("C", e.C)
	d.floats("A", e.A)
	dc, shares := d.input("DC", e.C), e.shares(d)
	for i, gradient := range []formula.Ref{d.output("DA", e.A), d.output("DB", e.B)} {
		scale := e.factor(d, factorOfA+i)
		d.sumInto(gradient, e.C.Shape(), func(s *formula.Step) expr.Expr {
			return scale(s, shares(s, s.ReadAs(e.arithmetic(), dc))[i])
		})
	}
}

// shares returns what divides a gradient g between the two scaled terms.
func (e *elementwise) shares(d *draft) func(s *formula.Step, g expr.Expr) [2]expr.Expr {
	if e.Op <= AddTensors {
		return func(_ *formula.Step, g expr.Expr) [2]expr.Expr { return [2]expr.Expr{g, g} }
	}
	readA, readB := e.term(d, "A", e.A, factorOfA), e.term(d, "B", e.B, factorOfB)
	return func(s *formula.Step, g expr.Expr) [2]expr.Expr {
		a, b := readA(s), readB(s)
		if e.Op == MulTensors {
			return [2]expr.Expr{expr.Mul(g, b), expr.Mul(g, a)}
		}
		isA := isChosen(a, elementwiseFunctions[e.Op](a, b))
		return [2]expr.Expr{orZero(isA, g), orZero(expr.Not(isA), g)}
	}
}

func (e *elementwise) line(backward bool) line {
	op := int(e.Op) // the verb's numbers are these, but for the first two
	if e.Op <= SetTensor {
		op = 1 - op
	}
	return newLine("tensorop", e.C.DType()).image(e.C).with("-o", op, "-G", e.accumulates).direction(backward)
}
