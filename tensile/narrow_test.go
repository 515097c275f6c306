package tensile_test

import (
	"math"
	"slices"
	"testing"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// A floatFormat is a narrow float as its specification gives it.
type floatFormat struct {
	dtype          tensor.DType
	mantissa, bias int
	largest, above float64 // above is what a larger number becomes
}

var floatFormats = []floatFormat{
	{tensor.Float8E4M3FN, 3, 7, 448, math.NaN()},
	{tensor.Float8E4M3FNUZ, 3, 8, 240, math.NaN()},
	{tensor.Float8E5M2, 2, 15, 57344, math.Inf(1)},
	{tensor.Float8E5M2FNUZ, 2, 16, 57344, math.NaN()},
	{tensor.Float4E2M1, 1, 1, 6, 6},
}

// value is that of a code without a sign, were there no largest.
func (f floatFormat) value(code int) float64 {
	exponent, fraction := code>>f.mantissa, math.Ldexp(float64(code%(1<<f.mantissa)), -f.mantissa)
	if exponent == 0 {
		return math.Ldexp(fraction, 1-f.bias)
	}
	return math.Ldexp(1+fraction, exponent-f.bias)
}

// roundings lists each number, each midpoint and its neighbours, with what they must become.
func (f floatFormat) roundings() (from, to []float32) {
	add := func(x float32, want float64) {
		if want > f.largest {
			want = f.above
		}
		from, to = append(from, x, -x), append(to, float32(want), float32(-want))
	}
	for code := 0; f.value(code) <= f.largest; code++ {
		low, high := f.value(code), f.value(code+1)
		middle := float32(low+high) / 2
		add(float32(low), low)
		add(math.Nextafter32(middle, 0), low)
		add(middle, f.value(code+code%2))
		add(math.Nextafter32(middle, math.MaxFloat32), high)
	}
	add(math.MaxFloat32, math.Inf(1))
	add(float32(math.Inf(1)), math.Inf(1))
	add(1e-40, 0)
	if f.above != f.largest {
		add(float32(math.NaN()), math.NaN())
	}
	return from, to
}

// throughNarrow stores numbers as a narrow type, and returns the bytes and what they are read as.
func throughNarrow(t *testing.T, dev *hipgo.Device, dtype tensor.DType, numbers []float32) ([]byte, []float32) {
	h, wide := newHandle(t, dev), tensor.View(hiptest.Upload(t, dev, numbers), dense(f32, len(numbers)))
	narrow := tensor.View(hiptest.Guarded(t, dev, len(numbers)), dense(dtype, len(numbers)))
	must(t, tensile.Copy(h, narrow, wide))
	must(t, tensile.Copy(h, wide, narrow))
	return hiptest.Download[byte](t, h.Stream(), narrow.Span()), hiptest.Download[float32](t, h.Stream(), wide.Span())
}

func wantFloats(t *testing.T, dtype tensor.DType, from, got, want []float32) {
	t.Helper()
	for i := range want {
		if got[i] != want[i] && (!math.IsNaN(float64(got[i])) || !math.IsNaN(float64(want[i]))) {
			t.Fatalf("%v as %v is %v, want %v", from[i], dtype, got[i], want[i])
		}
	}
}

func TestNarrowFloats(t *testing.T) {
	hiptest.Each(t, func(t *testing.T, dev *hipgo.Device) {
		for i, f := range floatFormats {
			if testing.Short() && simulated(dev) && i != 1 {
				continue
			}
			from, want := f.roundings()
			codes, got := throughNarrow(t, dev, f.dtype, from)
			wantFloats(t, f.dtype, from, got, want)
			for code := 1; f.value(code) <= f.largest; code++ {
				if at := 8 * code; int(codes[at]) != code || int(codes[at+1]) != code+1<<(f.dtype.Bits()-1) {
					t.Fatalf("±%v as %v has the bits %#x, want %#x and a sign", from[at], f.dtype, codes[at:at+2], code)
				}
			}
		}
	})
}

func TestNarrowIntegersAndPowers(t *testing.T) {
	nan := float32(math.NaN())
	hiptest.Each(t, func(t *testing.T, dev *hipgo.Device) {
		if testing.Short() && simulated(dev) {
			t.Skip("the floats stand for these")
		}
		for dtype, c := range map[tensor.DType]struct{ from, want []float32 }{
			tensor.Int4:  {[]float32{-9, -8, -1.7, 7, 8}, []float32{7, -8, -1, 7, -8}},
			tensor.Uint4: {[]float32{-1, 0, 15, 16, 2.9}, []float32{15, 0, 15, 0, 2}},
			tensor.Int2:  {[]float32{-3, -2, 1, 2, 3}, []float32{1, -2, 1, -2, -1}},
			tensor.Uint2: {[]float32{-1, 0, 3, 4, 5}, []float32{3, 0, 3, 0, 1}},
			tensor.Float8E8M0: {
				[]float32{0, 0x1p-127, 0x1.8p-127, 1.4, 1.5, -4, 0x1p127, 0x1.8p127, nan},
				[]float32{0x1p-127, 0x1p-127, 0x1p-126, 1, 2, 4, 0x1p127, nan, nan},
			},
		} {
			_, got := throughNarrow(t, dev, dtype, c.from)
			wantFloats(t, dtype, c.from, got, c.want)
		}
	})
}

func TestNarrowTypesInExpressions(t *testing.T) {
	const e4m3 = tensor.Float8E4M3FN
	codes, sum := []byte{0x38, 0x40, 0xb0}, tensor.New(f32, 1) // 1, 2 and -0.5
	rounded := expr.Cast(expr.Mul(expr.Arg(0, e4m3), expr.Float(f32, 1.1)), e4m3)
	k, err := tensile.Plan(nil, problem.Reduce{
		Shape: []int{3}, Axes: 1, Passes: []problem.Pass{{Value: rounded}}, Inputs: []problem.Input{{Layout: dense(e4m3, 3)}},
		Outputs: []problem.Output{{Layout: sum.Layout, Value: expr.Result(0, f32)}},
	})
	must(t, err)
	must(t, k.Run(nil, tensile.Memory(sum.Span()), tensile.Memory(hipgo.SpanOf(codes))))
	if got, _ := tensor.Data[float32](sum); !slices.Equal(got, []float32{1.125 + 2.25 - 0.5625}) {
		t.Errorf("the sum is %v", got)
	}

	m := dense(e4m3, 2, 2)
	for _, p := range []problem.Problem{
		problem.Contraction{C: dense(f32, 2, 2), A: m, B: m},
		problem.Scan{Y: dense(tensor.Int4, 2), X: dense(i8, 2)},
		problem.Sort{Positions: dense(i64, 2, 2), X: m},
	} {
		_, err := tensile.Plan(nil, p)
		wantError(t, err, tensor.ErrDType)
	}
}
