package tensile_test

import (
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// Integers are judged in unbounded arithmetic, and then wrapped.

func specialIntegers() []uint64 {
	values := []uint64{3, 5, 7, 33, 65, 1<<24 + 1, 1<<53 + 1, 1<<60 + 1<<36 + 1, 0x123456789abcdef1}
	for _, bit := range []int{1, 5, 6, 7, 8, 15, 16, 31, 32, 63} {
		values = append(values, 1<<bit, 1<<bit-1)
	}
	for _, x := range slices.Clone(values) {
		values = append(values, -x)
	}
	return append(values, 0)
}

func encodedBits(t tensor.DType, values []uint64) []byte {
	memory := make([]byte, len(values)*t.Size())
	for i, x := range values {
		if t == boolean {
			x &= 1
		}
		putBits(t, memory, i, x)
	}
	return memory
}

func bigAt(t tensor.DType, memory []byte, i int) *big.Int {
	if t == u64 {
		return new(big.Int).SetUint64(bitsAt(t, memory, i))
	}
	return big.NewInt(int64(bitsAt(t, memory, i)))
}

var wordModulus = new(big.Int).Lsh(big.NewInt(1), 64)

func wrapped(t tensor.DType, x *big.Int) *big.Int {
	return bigAt(t, encodedBits(t, []uint64{new(big.Int).Mod(x, wordModulus).Uint64()}), 0)
}

type (
	exactOperation  func(z, x, y *big.Int) *big.Int
	integerFunction struct {
		name  string
		build func(x, y expr.Expr) expr.Expr
		want  exactOperation
	}
)

func unlessZero(f exactOperation) exactOperation {
	return func(z, x, y *big.Int) *big.Int {
		if y.Sign() == 0 {
			return z
		}
		return f(z, x, y)
	}
}

func shifting(f func(z, x *big.Int, n uint) *big.Int) exactOperation {
	return func(z, x, y *big.Int) *big.Int {
		if !y.IsUint64() {
			return f(z, x, 64)
		}
		return f(z, x, uint(min(y.Uint64(), 64)))
	}
}

func comparing(orders ...int) exactOperation {
	return func(z, x, y *big.Int) *big.Int {
		return z.SetInt64(int64(real(truth(slices.Contains(orders, x.Cmp(y))).x)))
	}
}

func picking(order int) exactOperation {
	return func(_, x, y *big.Int) *big.Int {
		if x.Cmp(y) == order {
			return x
		}
		return y
	}
}

// exactPower truncates towards zero when the exponent is negative.
func exactPower(z, x, y *big.Int) *big.Int {
	if y.Sign() < 0 && x.CmpAbs(big.NewInt(1)) != 0 {
		return z
	}
	return z.Exp(new(big.Int).Mod(x, wordModulus), new(big.Int).Abs(y), wordModulus)
}

func ignoringY(f func(expr.Expr) expr.Expr) func(x, y expr.Expr) expr.Expr {
	return func(x, _ expr.Expr) expr.Expr { return f(x) }
}

var logicalFunctions = []integerFunction{
	{"and", expr.And, (*big.Int).And},
	{"or", expr.Or, (*big.Int).Or},
	{"xor", expr.Xor, (*big.Int).Xor},
	{"not", ignoringY(expr.Not), func(z, x, _ *big.Int) *big.Int { return z.Not(x) }},
	{"min", expr.Min, picking(-1)},
	{"max", expr.Max, picking(1)},
	{"equal", expr.Equal, comparing(0)},
}

var integerFunctions = map[string][]integerFunction{
	"common": append(slices.Clip(logicalFunctions), []integerFunction{
		{"add", expr.Add, (*big.Int).Add},
		{"sub", expr.Sub, (*big.Int).Sub},
		{"mul", expr.Mul, (*big.Int).Mul},
		{"neg", ignoringY(expr.Neg), func(z, x, _ *big.Int) *big.Int { return z.Neg(x) }},
		{"abs", ignoringY(expr.Abs), func(z, x, _ *big.Int) *big.Int { return z.Abs(x) }},
		{"less", expr.Less, comparing(-1)},
		{"lessequal", expr.LessEqual, comparing(-1, 0)},
		{"shiftleft", expr.ShiftLeft, shifting((*big.Int).Lsh)},
		{"shiftright", expr.ShiftRight, shifting((*big.Int).Rsh)},
	}...),
	"rare": {
		{"div", expr.Div, unlessZero((*big.Int).Quo)},
		{"rem", expr.Rem, unlessZero((*big.Int).Rem)},
		{"pow", expr.Pow, exactPower},
	},
}

func checkIntegers(t *testing.T, dev *hipgo.Device, dtype tensor.DType, functions []integerFunction) {
	var values []expr.Expr
	for _, f := range functions {
		values = append(values, f.build(expr.Arg(0, dtype), expr.Arg(1, dtype)))
	}
	xs, ys := pairs(specialIntegers())
	x, y := encodedBits(dtype, xs), encodedBits(dtype, ys)
	outputs := evaluate(t, dev, values, slices.Repeat([]tensor.DType{dtype}, len(values)), dtype, x, y)
	for j, f := range functions {
		for i := range xs {
			a, b, got := bigAt(dtype, x, i), bigAt(dtype, y, i), bigAt(dtype, outputs[j], i)
			if want := wrapped(dtype, f.want(new(big.Int), a, b)); got.Cmp(want) != 0 {
				t.Errorf("%s(%v, %v) = %v, want %v", f.name, a, b, got, want)
				break
			}
		}
	}
}

func TestIntegerFunctions(t *testing.T) {
	t.Parallel()
	eachInParallel(t, "bool", func(t *testing.T, dev *hipgo.Device) { checkIntegers(t, dev, boolean, logicalFunctions) })
	for _, dtype := range []tensor.DType{i8, u16, i32, u32, i64, u64} {
		for group, functions := range integerFunctions {
			eachInParallel(t, group+"-"+dtype.String(), func(t *testing.T, dev *hipgo.Device) { checkIntegers(t, dev, dtype, functions) })
		}
	}
}

// castSamples returns values of type t: for the half types, all of them.
func castSamples(t tensor.DType) []byte {
	switch {
	case t == f16 || t == bf16:
		var all []uint64
		for bits := range uint64(math.MaxUint16 + 1) {
			all = append(all, bits)
		}
		return encodedBits(t, all)
	case t.IsFloat():
		return encoded(t, specialFloats())
	case t == c64:
		return encoded(f32, specialFloats()[1:])
	case t == c128:
		return encoded(f64, specialFloats()[1:])
	}
	return encodedBits(t, specialIntegers())
}

// castOf stores in want what element i of memory becomes as a to.
func castOf(want []byte, to, from tensor.DType, memory []byte, i int) {
	switch {
	case from.IsInteger() && to.IsInteger():
		putBits(to, want, 0, bitsAt(from, memory, i))
	case from.IsInteger() && to != f64 && to != c128:
		once, _ := new(big.Float).SetInt(bigAt(from, memory, i)).Float32()
		put(to, want, 0, complex(float64(once), 0))
	default:
		put(to, want, 0, get(from, memory, i))
	}
}

func checkCasts(t *testing.T, dev *hipgo.Device, from tensor.DType, targets []tensor.DType, storedAs func(tensor.DType) tensor.DType) {
	var values []expr.Expr
	var stored []tensor.DType
	for _, to := range targets {
		values, stored = append(values, expr.Cast(expr.Arg(0, from), to)), append(stored, storedAs(to))
	}
	samples, want := castSamples(from), make([]byte, 16)
	for j, output := range evaluate(t, dev, values, stored, from, samples) {
		to := targets[j]
		for i := range len(samples) / from.Size() {
			castOf(want, to, from, samples, i)
			a, b := get(stored[j], output, i), get(to, want, 0)
			if excess(real(a), real(b), 0)+excess(imag(a), imag(b), 0) > 0 || to.IsInteger() && bitsAt(stored[j], output, i) != bitsAt(to, want, 0) {
				t.Errorf("%v(%v), stored as %v, is %v; want %v", to, get(from, samples, i), stored[j], a, b)
				break
			}
		}
	}
}

func TestCasts(t *testing.T) {
	t.Parallel()
	same := func(t tensor.DType) tensor.DType { return t }
	narrow := []tensor.DType{boolean, i8, i16, i32, u8, u16, f16, bf16, f32}
	for _, from := range allTypes {
		eachInParallel(t, from.String(), func(t *testing.T, dev *hipgo.Device) {
			if from.IsComplex() {
				checkCasts(t, dev, from, []tensor.DType{c64, c128}, same)
				return
			}
			// A wide type could force a slower path on the narrow ones, which would hide the faster.
			for _, targets := range [][]tensor.DType{narrow, {c64}, {c128}, {u32, i64, u64, f64, c64, c128}} {
				checkCasts(t, dev, from, targets, same)
			}
			// A cast rounds even if no store does.
			checkCasts(t, dev, from, narrow, tensor.DType.Compute)
		})
	}
}

func TestComplexFunctions(t *testing.T) {
	t.Parallel()
	for _, dtype := range []tensor.DType{c64, c128} {
		eachInParallel(t, dtype.String(), func(t *testing.T, dev *hipgo.Device) {
			x, y := expr.Arg(0, dtype), expr.Arg(1, dtype)
			values := []expr.Expr{
				expr.Add(x, y), expr.Sub(x, y), expr.Mul(x, y), expr.Div(x, y), expr.Neg(x), expr.Conj(x),
				expr.Complex(expr.Imag(x), expr.Real(y)), expr.Equal(x, y),
			}
			samples := []complex128{1, 1i, -2 + 3i, 2 + 3i, 0.375 - 7i, 0x1p50 + 0x1p49i, 0x1p-50 - 0x1p-51i}
			as, bs := pairs(samples)
			// The squares of these overflow a float32, and their quotient is plain.
			as, bs = append(as, 0x1p80+0x1p80i), append(bs, 0x1p80i)
			first, second := make([]byte, len(as)*dtype.Size()), make([]byte, len(as)*dtype.Size())
			for i := range as {
				put(dtype, first, i, as[i])
				put(dtype, second, i, bs[i])
			}
			outputs := evaluate(t, dev, values, slices.Repeat([]tensor.DType{dtype}, len(values)), dtype, first, second)
			for i, a := range as {
				b := bs[i]
				for j, want := range []complex128{a + b, a - b, a * b, a / b, -a, conjugated(a, true), complex(imag(a), real(b)), truth(a == b).x} {
					got := get(dtype, outputs[j], i)
					if magnitude(want) < math.MaxFloat32 && !(magnitude(got-want) <= 4*epsilon(dtype)*magnitude(want)) {
						t.Errorf("%v of %v and %v is %v, want %v", values[j], a, b, got, want)
					}
				}
			}
		})
	}
}

func TestSaturate(t *testing.T) {
	eachInParallel(t, "float32", func(t *testing.T, dev *hipgo.Device) {
		floats := []float32{0.5, 1.5, -2.5, 126.5, 127.5, -128.5, 254.5, 255.5, 40000, -40000, 3e9, -3e9}
		floats = append(floats, float32(math.Inf(1)), float32(math.Inf(-1)), math.Float32frombits(0x7fc12345))
		samples, err := tensor.From(floats).Span().Bytes()
		must(t, err)
		ranges := []struct {
			dtype           tensor.DType
			zero, low, high float64
		}{
			{u8, 0, 0, 255}, {u8, 127, 0, 255}, {i8, 0, -128, 127}, {i8, -3, -128, 127},
			{u16, 0, 0, 65535}, {i16, 0, -32768, 32767}, {i32, 0, math.MinInt32, math.MaxInt32},
		}
		var values []expr.Expr
		var stored []tensor.DType
		for _, r := range ranges {
			nearest := expr.Round(expr.Arg(0, f32))
			if r.zero != 0 {
				nearest = expr.Add(nearest, expr.Float(f32, r.zero))
			}
			nearest = expr.Saturate(nearest, r.dtype)
			values, stored = append(values, nearest, nearest), append(stored, r.dtype, i32)
		}
		for j, output := range evaluate(t, dev, values, stored, f32, samples) {
			for i, x := range floats {
				want := min(max(math.RoundToEven(float64(x))+ranges[j/2].zero, ranges[j/2].low), ranges[j/2].high)
				if math.IsNaN(want) {
					want = 0
				}
				if got := real(get(stored[j], output, i)); got != want {
					t.Errorf("%v saturates to the %v %v, stored as %v; want %v", x, ranges[j/2].dtype, got, stored[j], want)
				}
			}
		}
	})
}
