package scalar

import (
	"math"

	"github.com/shale-go/shale/tensile/tensor"
)

// An Op is the operation at a node.
type Op uint8

// The operations. Package expr documents what they compute.
const (
	OpInvalid Op = iota
	OpConst
	OpArg
	OpResult
	OpCast
	OpSelect

	OpAdd
	OpSub
	OpMul
	OpDiv
	OpRem
	OpPow
	OpNeg
	OpAbs
	OpMin
	OpMax

	OpEqual
	OpLess
	OpLessEqual

	OpAnd
	OpOr
	OpXor
	OpNot
	OpShiftLeft
	OpShiftRight

	OpFloor
	OpCeil
	OpRound
	OpSqrt
	OpExp
	OpExpm1
	OpLog
	OpLog1p
	OpErf
	OpSin
	OpCos
	OpTan
	OpAsin
	OpAcos
	OpAtan
	OpSinh
	OpCosh
	OpTanh
	OpAsinh
	OpAcosh
	OpAtanh

	OpComplex
	OpReal
	OpImag

	OpToBits
	OpFromBits

	// These are cheaper forms for kernels that know more of their values.
	OpDecay   // exp(x), where x ≤ 0; a result below the normal range may be 0
	OpAtLeast // max(x, y), where y is not NaN

	// These appear only in the vector forms, and have no Go or GPU form.
	OpMulAdd   // x·y + z, rounded once
	OpToFloat  // int32 to float32
	OpTruncate // float32 to int32; the least int32 below its range, that or 0 for NaN, and undefined above
	OpRoundToHalf
	OpAtMost       // min(x, y), where y is not NaN
	OpShiftInZeros // x >> y, as if both were unsigned

	opCount
)

// A Def defines an operation on every device.
type Def struct {
	Name  string
	Arity int
	// GPU is the operation's text, with $0 to $2 for the operands. The functions
	// that it calls are overloaded for each type by the GPU prelude.
	GPU string

	types  class
	result func(operand tensor.DType) tensor.DType // nil: the operands' type
	// real and real2 are the Go form for floats; the operators' are in column.go.
	real  func(float64) float64
	real2 func(float64, float64) float64
}

// A class is a set of compute types.
type class uint8

const (
	bools class = 1 << iota
	integers
	floats
	complexes

	reals   = integers | floats
	numbers = reals | complexes
	all     = bools | numbers
)

func (d *Def) accepts(t tensor.DType) bool {
	switch {
	case t.IsInteger():
		return d.types&integers != 0
	case t.IsFloat():
		return d.types&floats != 0
	case t.IsComplex():
		return d.types&complexes != 0
	}
	return d.types&bools != 0
}

// IsComparison reports whether op compares two numbers.
func (op Op) IsComparison() bool { return op == OpEqual || op == OpLess || op == OpLessEqual }

// Def returns the definition of op.
func (op Op) Def() *Def { return &defs[op] }

var defs = [opCount]Def{
	OpConst:  {Name: "const"},
	OpArg:    {Name: "x"},
	OpResult: {Name: "r"},
	OpCast:   {Name: "cast", Arity: 1},
	OpSelect: {Name: "select", Arity: 3, types: all, GPU: "$0 ? $1 : $2"},

	OpAdd: {Name: "add", Arity: 2, types: numbers, GPU: "$0 + $1"},
	OpSub: {Name: "sub", Arity: 2, types: numbers, GPU: "$0 - $1"},
	OpMul: {Name: "mul", Arity: 2, types: numbers, GPU: "$0 * $1"},
	OpDiv: {Name: "div", Arity: 2, types: numbers, GPU: "op_div($0, $1)"},
	OpRem: {Name: "rem", Arity: 2, types: reals, GPU: "op_rem($0, $1)", real2: math.Mod},
	OpPow: {Name: "pow", Arity: 2, types: reals, GPU: "op_pow($0, $1)", real2: realPower},
	OpNeg: {Name: "neg", Arity: 1, types: numbers, GPU: "-$0"},
	OpAbs: {Name: "abs", Arity: 1, types: reals, GPU: "op_abs($0)", real: math.Abs},
	OpMin: {Name: "min", Arity: 2, types: bools | reals, GPU: "op_min($0, $1)"},
	OpMax: {Name: "max", Arity: 2, types: bools | reals, GPU: "op_max($0, $1)"},

	OpEqual:     {Name: "eq", Arity: 2, types: all, result: truth, GPU: "$0 == $1"},
	OpLess:      {Name: "lt", Arity: 2, types: reals, result: truth, GPU: "$0 < $1"},
	OpLessEqual: {Name: "le", Arity: 2, types: reals, result: truth, GPU: "$0 <= $1"},

	OpAnd:        {Name: "and", Arity: 2, types: bools | integers, GPU: "$0 & $1"},
	OpOr:         {Name: "or", Arity: 2, types: bools | integers, GPU: "$0 | $1"},
	OpXor:        {Name: "xor", Arity: 2, types: bools | integers, GPU: "$0 ^ $1"},
	OpNot:        {Name: "not", Arity: 1, types: bools | integers, GPU: "op_not($0)"},
	OpShiftLeft:  {Name: "shl", Arity: 2, types: integers, GPU: "op_shl($0, $1)"},
	OpShiftRight: {Name: "shr", Arity: 2, types: integers, GPU: "op_shr($0, $1)"},

	OpFloor: function("floor", math.Floor),
	OpCeil:  function("ceil", math.Ceil),
	OpRound: function("rint", math.RoundToEven),
	OpSqrt:  function("sqrt", math.Sqrt),
	OpExp:   function("exp", math.Exp),
	OpExpm1: function("expm1", math.Expm1),
	OpLog:   function("log", logarithm),
	OpLog1p: function("log1p", math.Log1p),
	OpErf:   function("erf", math.Erf),
	OpSin:   function("sin", math.Sin),
	OpCos:   function("cos", math.Cos),
	OpTan:   function("tan", tangent),
	OpAsin:  function("asin", arcsine),
	OpAcos:  function("acos", arccosine),
	OpAtan:  function("atan", math.Atan),
	OpSinh:  function("sinh", math.Sinh),
	OpCosh:  function("cosh", math.Cosh),
	OpTanh:  function("tanh", math.Tanh),
	OpAsinh: function("asinh", math.Asinh),
	OpAcosh: function("acosh", math.Acosh),
	OpAtanh: function("atanh", math.Atanh),

	OpComplex: {Name: "complex", Arity: 2, types: floats, result: paired, GPU: "op_complex($0, $1)"},
	OpReal:    {Name: "real", Arity: 1, types: complexes, result: paired, GPU: "$0.re"},
	OpImag:    {Name: "imag", Arity: 1, types: complexes, result: paired, GPU: "$0.im"},

	OpToBits:   {Name: "tobits", Arity: 1, types: floats, result: sameWidth, GPU: "bit_cast<Either<sizeof $0 == 4, i32, i64>>($0)"},
	OpFromBits: {Name: "frombits", Arity: 1, types: integers, result: sameWidth, GPU: "bit_cast<Either<sizeof $0 == 4, f32, f64>>($0)"},

	OpDecay:   {Name: "decay", Arity: 1, types: floats, GPU: "op_decay($0)", real: math.Exp},
	OpAtLeast: {Name: "atleast", Arity: 2, types: floats, GPU: "op_max($0, $1)"},

	OpMulAdd:       {Name: "muladd", Arity: 3, types: floats},
	OpToFloat:      {Name: "tofloat", Arity: 1, types: integers, result: sameWidth},
	OpTruncate:     {Name: "truncate", Arity: 1, types: floats, result: sameWidth},
	OpRoundToHalf:  {Name: "roundtohalf", Arity: 1, types: floats},
	OpShiftInZeros: {Name: "shrz", Arity: 2, types: integers},
	OpAtMost:       {Name: "atmost", Arity: 2, types: floats},
}

// function defines one of C's functions of a real number.
func function(name string, f func(float64) float64) Def {
	return Def{Name: name, Arity: 1, types: floats, GPU: "op_" + name + "($0)", real: f}
}

// tangent keeps the cubic term, which math.Tan drops too early.
func tangent(x float64) float64 {
	if math.Abs(x) < 1e-6 {
		return x + x*x*x/3
	}
	return math.Tan(x)
}

// realPower scales a subnormal base first, because math.Pow takes its logarithm.
func realPower(x, y float64) float64 {
	if x > 0 && x < 0x1p-1022 {
		return math.Pow(x*0x1p54, y) * math.Pow(0x1p-54, y)
	}
	return math.Pow(x, y)
}

// logarithm scales a subnormal first, because math.Log misreads one on amd64.
func logarithm(x float64) float64 {
	if x > 0 && x < 0x1p-1022 {
		return math.Log(x*0x1p54) - 54*math.Ln2
	}
	return math.Log(x)
}

// arcsine and arccosine avoid the cancellation that package math's suffer near ±1.
func arcsine(x float64) float64   { return math.Atan2(x, math.Sqrt((1-x)*(1+x))) }
func arccosine(x float64) float64 { return math.Atan2(math.Sqrt((1-x)*(1+x)), x) }

func truth(tensor.DType) tensor.DType { return tensor.Bool }

// paired turns a float type into the complex type made of it, and back.
func paired(t tensor.DType) tensor.DType {
	return map[tensor.DType]tensor.DType{
		tensor.Float32: tensor.Complex64, tensor.Complex64: tensor.Float32,
		tensor.Float64: tensor.Complex128, tensor.Complex128: tensor.Float64,
	}[t]
}

// sameWidth turns a float type into the integer type as wide, and back.
func sameWidth(t tensor.DType) tensor.DType {
	return map[tensor.DType]tensor.DType{
		tensor.Float32: tensor.Int32, tensor.Int32: tensor.Float32,
		tensor.Float64: tensor.Int64, tensor.Int64: tensor.Float64,
	}[t]
}
