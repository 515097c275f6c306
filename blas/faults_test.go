package blas

// Each test here is a kind of fault that other BLAS libraries have had.

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

var nan32 = float32(math.NaN())

func TestZeroScalarsReadNothing(t *testing.T) {
	sparingly(t, func(t *testing.T, h *tensile.Handle) {
		all := func(x float32, rows, cols int) Matrix[float32] {
			return matrixOn(t, h, rows, cols, repeat(x, rows*cols)...)
		}
		y := all(nan32, 17, 1)
		check(t, Gemv(h, 1, all(1, 17, 3), all(2, 3, 1).Col(0), 0, y.Col(0)))
		wantMemory(t, h, y.view, repeat[float32](6, 17)...)
		check(t, Axpy(h, 0, all(nan32, 17, 1).Col(0), y.Col(0)))
		check(t, Ger(h, 0, all(nan32, 17, 1).Col(0), all(nan32, 1, 1).Row(0), y))
		check(t, Symm(h, Left, 0, all(nan32, 17, 17).Lower(), all(nan32, 17, 1), 0.5, y))
		check(t, Geam(h, 0, all(nan32, 17, 1), 3, y, y))
		wantMemory(t, h, y.view, repeat[float32](9, 17)...)

		b := all(nan32, 2, 3)
		check(t, Trsm(h, Left, 0, all(nan32, 2, 2).Upper(), b))
		wantMemory(t, h, b.view, repeat[float32](0, 6)...)
		c := matrixOn(t, h, 2, 2, nan32, 7, nan32, nan32)
		check(t, Syrk(h, 1, all(1, 2, 3), 0, c.Lower()))
		wantMemory[float32](t, h, c.view, 3, 7, 3, 3)
		check(t, Syrk(h, 0, all(nan32, 2, 3), 2, c.Upper()))
		wantMemory[float32](t, h, c.view, 6, 14, 3, 6)
	})
}

func wantNorm[T Number](t *testing.T, h *tensile.Handle, want, epsilon float64, x ...T) {
	t.Helper()
	got, err := Nrm2(h, vectorOn(t, h, x...))
	check(t, err)
	if right := got == want || math.Abs(got-want) <= 2*epsilon*want || math.IsNaN(got) && math.IsNaN(want); !right {
		t.Errorf("the norm of %v is %v, want %v", x, got, want)
	}
}

func TestNormNeitherOverflowsNorUnderflows(t *testing.T) {
	eachHandle(t, func(t *testing.T, h *tensile.Handle) {
		wantNorm[float32](t, h, 5e25, 0x1p-23, 3e25, 4e25)
		wantNorm[float32](t, h, 5e-30, 0x1p-23, 3e-30, 4e-30)
		wantNorm[float32](t, h, 5e-22, 0x1p-23, 3e-22, 4e-22) // whose squares are subnormal
		wantNorm(t, h, 5e-161, 0x1p-52, 3e-161, 4e-161)
		wantNorm[float32](t, h, 5*0x1p-149, 0, 3*0x1p-149, 4*0x1p-149)
		wantNorm[float32](t, h, 5*0x1p125, 0, 3*0x1p125, 4*0x1p125)
		wantNorm(t, h, math.Inf(1), 0, 1, float32(math.Inf(-1)))
		wantNorm(t, h, math.NaN(), 0, nan32, float32(math.Inf(1)))
		wantNorm(t, h, 5e200, 0x1p-52, 3e200, 4e200)
		wantNorm(t, h, 5*0x1p-1074, 0, 3*0x1p-1074, 4*0x1p-1074)
		if !simulated(h) || !testing.Short() {
			wantNorm[complex64](t, h, 5e25, 0x1p-23, 3e25i, 4e25)
			wantNorm(t, h, 5e-200, 0x1p-52, 3e-200+4e-200i)
		}
	})
}

func TestNegativeIncrementWalksFromTheFarEnd(t *testing.T) {
	sparingly(t, func(t *testing.T, h *tensile.Handle) {
		a := matrixOn(t, h, 3, 2, make([]float32, 6)...)
		check(t, Ger(h, 1, VecSpan[float32](vectorOn[float32](t, h, 1, 2, 3).span, 3, -1), vectorOn[float32](t, h, 10, 20), a))
		wantMemory[float32](t, h, a.view, 30, 60, 20, 40, 10, 20)
		y := vectorOn[float32](t, h, 0, 0)
		check(t, Axpy(h, 1, VecSpan[float32](vectorOn[float32](t, h, 1, 9, 2).span, 2, -2), y))
		wantMemory[float32](t, h, y.view, 2, 1)
	})
}

func TestExtremesTakeTheFirstOfEquals(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	long := repeat(2.0, 300_000) // enough for threads and blocks to share
	long[200_001], long[290_000], long[100_003], long[250_000] = -9, 9, 1, -1
	cases := []struct {
		x               []float64
		greatest, least int
	}{
		{[]float64{1, -7, 7, 7, 2}, 1, 0},
		{repeat(3.0, 37), 0, 0},
		{[]float64{2, nan, 5, 1, nan}, 2, 3},
		{[]float64{nan, 2, 5, 1, 3}, 0, 0},
		{[]float64{inf, nan, -inf}, 0, 0},
		{nil, -1, -1},
		{long, 200_001, 100_003},
	}
	sparingly(t, func(t *testing.T, h *tensile.Handle) {
		for _, c := range cases {
			var narrowed []float32
			for _, x := range c.x {
				narrowed = append(narrowed, float32(x))
			}
			wantExtremes(t, h, vectorOn(t, h, c.x...), c.greatest, c.least)
			wantExtremes(t, h, vectorOn(t, h, narrowed...), c.greatest, c.least)
		}
		wantExtremes(t, h, vectorOn(t, h, 4+0i, 3-3i, 5i, -1+2i), 1, 3)
	})
}

func wantExtremes[T Number](t *testing.T, h *tensile.Handle, x Vector[T], wantGreatest, wantLeast int) {
	t.Helper()
	greatest, err := Iamax(h, x)
	check(t, err)
	least, err := Iamin(h, x)
	if check(t, err); greatest != wantGreatest || least != wantLeast {
		t.Errorf("%d of %v: got %d and %d, want %d and %d", x.Len(), tensor.DTypeOf[T](), greatest, least, wantGreatest, wantLeast)
	}
}

// The buffer is over 8 GiB, of which three pages are touched.
func TestOffsetsPassTwoBillion(t *testing.T) {
	const ld = 1<<30 + 8
	eachHandle(t, func(t *testing.T, h *tensile.Handle) {
		if simulated(h) {
			t.Skip("the simulator fills all the memory that it allocates")
		}
		buffer, err := h.Device().Alloc(4 * (2*ld + 2))
		if errors.Is(err, hipgo.ErrOutOfMemory) {
			t.Skip(err)
		}
		check(t, err)
		defer buffer.Close()
		span := buffer.Span()
		for row := range 3 {
			to, err := span.Slice(4*row*ld, 8)
			check(t, err)
			check(t, h.Stream().Copy(to, vectorOn(t, h, float32(2*row+1), float32(2*row+2)).span))
		}
		y := vectorOn(t, h, nan32, nan32, nan32)
		check(t, Gemv(h, 1, RowMajorSpan[float32](span, 3, 2, ld), vectorOn[float32](t, h, 1, 1), 0, y))
		wantMemory[float32](t, h, y.view, 3, 7, 11)
	})
}

func TestSolvesAreBackwardStable(t *testing.T) {
	const n = 32
	bidiagonal, sides := make([]float32, n*n), repeat[float32](-2, n)
	for i := range n {
		if bidiagonal[i*n+i] = 1; i > 0 {
			bidiagonal[i*n+i-1] = -3
		}
	}
	sides[0] = 1
	eachHandle(t, func(t *testing.T, h *tensile.Handle) {
		b := matrixOn(t, h, n, 1, sides...)
		check(t, Trsm(h, Left, 1, matrixOn(t, h, n, n, bidiagonal...).Lower(), b))
		wantMemory(t, h, b.view, repeat[float32](1, n)...)
		b = matrixOn[float32](t, h, 1, 1, 3*0x1p-130)
		check(t, Trsm(h, Left, 1, matrixOn[float32](t, h, 1, 1, 0x1p-130).Lower(), b))
		wantMemory[float32](t, h, b.view, 3)
		if simulated(h) && testing.Short() {
			return
		}
		for _, size := range []complex64{0x1p-130, 0x1p120} {
			z := matrixOn(t, h, 1, 1, (-1+5i)*size)
			check(t, Trsm(h, Left, 1, matrixOn(t, h, 1, 1, (1+1i)*size).Lower(), z))
			wantMemory[complex64](t, h, z.view, 2+3i)
		}
		// A random triangle's condition number grows exponentially with its size.
		c := &trial[float64]{T: t, h: h, r: rand.New(rand.NewPCG(8, 1)), count: 1}
		a, x := c.matrix(300, 300, triangle), c.matrix(300, 9, output)
		c.ran(Trsm(h, Left, 1, a.mat(), x.mat()))
		x.agree(a.was(0).times(x.now(0)), x.was(0))
	})
}

func TestBytesNeverSaturate(t *testing.T) {
	eachHandle(t, func(t *testing.T, h *tensile.Handle) {
		for _, n := range []int{1, 70} {
			var a []uint8
			var b []int8
			for range n {
				a, b = append(a, 250, 240, 255, 200), append(b, 120, 110, -128, -128)
			}
			d := matrixOn(t, h, n, n, make([]int32, n*n)...)
			check(t, GemmEx[int32](h, 1, matrixOn(t, h, n, 4, a...), matrixOn(t, h, n, 4, b...).T(), 0, d, d))
			if wantMemory(t, h, d.view, repeat[int32](-1840, n*n)...); simulated(h) && testing.Short() {
				return
			}
		}
	})
}

func TestResultsRepeatToTheBit(t *testing.T) {
	const n, k = 90, 3000
	r, data := rand.New(rand.NewPCG(9, 1)), make([]float32, n*k)
	for i := range data {
		data[i] = r.Float32() - 0.5
	}
	sparingly(t, func(t *testing.T, h *tensile.Handle) {
		a, x := matrixOn(t, h, n, k, data...), vectorOn(t, h, data...)
		var first []float32
		for range 3 {
			c := matrixOn(t, h, n, n, make([]float32, n*n)...)
			check(t, Syrk(h, 1, a, 0, c.Lower()))
			check(t, DotTo(h, x, x, c.Block(0, 1, 1, 1).Row(0)))
			if first == nil {
				first = hiptest.Download[float32](t, h.Stream(), c.span)
			}
			wantMemory(t, h, c.view, first...)
		}
	})
}
