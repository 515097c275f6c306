package gpu

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/tensor"
)

var typeNames = [...]string{
	tensor.Bool: "bool",
	tensor.Int8: "i8", tensor.Int16: "i16", tensor.Int32: "i32", tensor.Int64: "i64",
	tensor.Uint8: "u8", tensor.Uint16: "u16", tensor.Uint32: "u32", tensor.Uint64: "u64",
	tensor.Float16: "f16", tensor.BFloat16: "bf16", tensor.Float32: "f32", tensor.Float64: "f64",
	tensor.Complex64: "c64", tensor.Complex128: "c128",
}

func storedName(t tensor.DType) string {
	if t == tensor.Bool {
		return "b8"
	}
	return typeNames[t]
}

// writeFunction writes e as a function of the inputs and the results, and
// returns the operands that it reads, a bit for each.
func writeFunction(b *strings.Builder, name string, e scalar.Expr, firstInput int) (reads uint32) {
	fmt.Fprintf(b, "template <class Inputs, class Results> DEVICE %s %s(const Inputs& x, const Results& r) {\n", typeNames[e.Type()], name)
	names := map[scalar.Expr]string{}
	for i, x := range scalar.Order(e) {
		var text string
		switch n := scalar.Root(x); n.Op {
		case scalar.OpConst:
			text = constant(n)
		case scalar.OpArg:
			text = fmt.Sprint("x.x", firstInput+n.Index)
			reads |= 1 << (firstInput + n.Index)
		case scalar.OpResult:
			text = fmt.Sprint("r.r", n.Index)
		case scalar.OpCast:
			text = cmp.Or(quantisation(n, names), fmt.Sprintf("cast<%s>(%s)", storedName(n.To), names[n.Args[0]]))
		case scalar.OpAdd, scalar.OpSub:
			text = sumOrDifference(n, names)
		default:
			text = operation(n.Op, n.Type, names[n.Args[0]], names[n.Args[1]], names[n.Args[2]])
		}
		names[x] = fmt.Sprint("t", i)
		fmt.Fprintf(b, "  const %s %s = %s;\n", typeNames[x.Type()], names[x], text)
	}
	fmt.Fprintf(b, "  return %s;\n}\nconstexpr u32 %s_READS = %#x;\n", names[e], strings.ToUpper(name), reads)
	return reads
}

// sumOrDifference leaves the compiler no choice in what it fuses, so that an
// expression has one value wherever it appears. As on the CPU, a sum takes in a
// product and a difference does not: x·s − max(x·s) has to be 0 at the maximum.
func sumOrDifference(n scalar.Node, names map[scalar.Expr]string) string {
	x, y := names[n.Args[0]], names[n.Args[1]]
	switch first := scalar.Root(n.Args[0]); {
	case n.Op == scalar.OpAdd && first.Op == scalar.OpErf && n.Args[1] == expr.Float(tensor.Float32, 1):
		return fmt.Sprintf("erf_plus_one(%s)", names[first.Args[0]])
	case n.Type.IsInteger():
		return operation(n.Op, n.Type, x, y)
	case n.Op == scalar.OpSub:
		return fmt.Sprintf("add_unfused(%s, -%s)", x, y)
	}
	for i, other := range []string{y, x} {
		if product := scalar.Root(n.Args[i]); product.Op == scalar.OpMul && n.Type.IsFloat() {
			return fmt.Sprintf("fma(%s, %s, %s)", names[product.Args[0]], names[product.Args[1]], other)
		}
	}
	return fmt.Sprintf("add_unfused(%s, %s)", x, y)
}

// quantisation returns the text of a cast of Min(Max(Round(x) + zero, low), high) to an integer, or ""
// for any other. Rounding and converting are both slow instructions, and one can do the work of both.
func quantisation(cast scalar.Node, names map[scalar.Expr]string) string {
	n := scalar.Root(cast.Args[0])
	// peel passes an operation whose second operand is a small whole number, and returns that.
	peel := func(op scalar.Op) (int, bool) {
		if n.Op != op || scalar.Root(n.Args[1]).Op != scalar.OpConst {
			return 0, false
		}
		c := float64(scalar.As[float32](scalar.Root(n.Args[1]).Value))
		if c != math.Trunc(c) || math.Abs(c) > math.MaxUint16 {
			return 0, false
		}
		n = scalar.Root(n.Args[0])
		return int(c), true
	}
	if cast.Type != tensor.Int32 || n.Type != tensor.Float32 {
		return ""
	}
	high, hasHigh := peel(scalar.OpMin)
	low, hasLow := peel(scalar.OpMax)
	zero, _ := peel(scalar.OpAdd)
	if !hasHigh || !hasLow || n.Op != scalar.OpRound {
		return ""
	}
	x := n.Args[0]
	if n = scalar.Root(x); n.Op == scalar.OpMax && n.Args[1] == expr.Float(tensor.Float32, 0) && low >= zero {
		x = n.Args[0] // a ReLU, which low repeats
	}
	return fmt.Sprintf("cast<%s>(quantise<%d, %d, %d>(%s))", storedName(cast.To), zero, low, high, names[x])
}

// writeCombiner writes the type of result i, its identity, and how two of them combine.
func writeCombiner(b *strings.Builder, i int, pass nest.Pass) {
	t := pass.Identity.Type()
	fmt.Fprintf(b, "typedef %s Result%d;\n", typeNames[t], i)
	fmt.Fprintf(b, "DEVICE %s identity%d() { return %s; }\n", typeNames[t], i, constant(scalar.Root(pass.Identity)))
	fmt.Fprintf(b, "DEVICE %[1]s combine%[2]d(%[1]s x, %[1]s y) { return %[3]s; }\n", typeNames[t], i, operation(pass.Op, t, "x", "y"))
}

// operation returns the text of op, whose result has type t.
func operation(op scalar.Op, t tensor.DType, operands ...string) string {
	wraps := t.IsInteger() && (op == scalar.OpAdd || op == scalar.OpSub || op == scalar.OpMul || op == scalar.OpNeg)
	text := op.Def().GPU
	for i, name := range operands {
		if wraps {
			name = "wrapping(" + name + ")"
		}
		text = strings.ReplaceAll(text, fmt.Sprint("$", i), name)
	}
	return text
}

// constant spells a value by its bits, which loses nothing, be it a NaN or an infinity.
func constant(n scalar.Node) string {
	single := func(x float32) string { return fmt.Sprintf("bit_cast<f32>(%#xu) /* %v */", math.Float32bits(x), x) }
	double := func(x float64) string { return fmt.Sprintf("bit_cast<f64>(%#xull) /* %v */", math.Float64bits(x), x) }
	switch x := n.Value.Any(n.Type).(type) {
	case float32:
		return single(x)
	case float64:
		return double(x)
	case complex64:
		return fmt.Sprintf("c64{%s, %s}", single(real(x)), single(imag(x)))
	case complex128:
		return fmt.Sprintf("c128{%s, %s}", double(real(x)), double(imag(x)))
	case bool:
		return fmt.Sprint(x)
	default:
		return fmt.Sprintf("%s(%dull)", typeNames[n.Type], x)
	}
}
