package blas

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

func TestGemmSpecialScalars(t *testing.T) {
	nan, inf := float32(math.NaN()), float32(math.Inf(1))
	all := repeat[float32]
	cases := []struct {
		name          string
		m, n, k       int
		alpha, beta   float32
		a, b, c, want []float32
	}{
		{"beta 0 does not read C", 17, 19, 3, 1, 0, all(1, 17*3), all(2, 3*19), all(nan, 17*19), all(6, 17*19)},
		{"alpha 0 does not read A", 2, 2, 2, 0, -2, []float32{nan, 1, 2, inf}, all(1, 4), []float32{1, 2, 3, 4}, []float32{-2, -4, -6, -8}},
		{"both 0 read nothing", 2, 2, 2, 0, 0, all(nan, 4), all(nan, 4), all(nan, 4), all(0, 4)},
		{"k 0 still scales C", 2, 2, 0, 5, 0.5, nil, nil, []float32{2, 4, 6, 8}, []float32{1, 2, 3, 4}},
		{"k 0 ignores alpha", 2, 2, 0, inf, 1, nil, nil, all(3, 4), all(3, 4)},
		{"m 0 touches nothing", 0, 2, 2, 1, 0, nil, nil, all(7, 4), all(7, 4)},
		{"n 0 touches nothing", 2, 0, 2, 1, 0, nil, nil, all(7, 4), all(7, 4)},
	}
	eachHandle(t, func(t *testing.T, h *tensile.Handle) {
		upload := func(data []float32, rows, cols int) Matrix[float32] {
			return RowMajorSpan[float32](hiptest.Upload(t, h.Device(), data), rows, cols, cols)
		}
		for _, c := range cases {
			out := upload(c.c, c.m, c.n)
			check(t, Gemm(h, c.alpha, upload(c.a, c.m, c.k), upload(c.b, c.k, c.n), c.beta, out))
			if got := hiptest.Download[float32](t, h.Stream(), out.span); !slices.Equal(got, c.want) {
				t.Errorf("%s: got %v, want %v", c.name, got, c.want)
			}
		}
	})
}

func TestGemmRefuses(t *testing.T) {
	x, y, z := make([]float64, 40), make([]float64, 40), slices.Repeat([]float64{7}, 40)
	a, b, c := RowMajor(x, 2, 3, 3), RowMajor(y, 3, 4, 4), RowMajor(z, 2, 4, 4)
	check(t, Gemm(nil, 0, a, b, 1, c)) // a remembered shape must still be checked
	for _, bad := range []struct {
		a, b, c Matrix[float64]
		kind    error
		text    string
	}{
		{RowMajor(x[:5], 2, 3, 3), b, c, ErrShort, "A: memory too short: it needs 6 elements, and has 5"},
		{a, b, RowMajor(z[:7], 2, 4, 4), ErrShort, "C: "},
		{a, b.Batch(2, 29), c.Batch(2, 8), ErrShort, "B: "},
		{a, RowMajor(y[:9], 5, 5, 5).Block(2, 1, 3, 4), c, ErrShort, "B: "},
		{a, ColMajor(y, 3, 4, 2), c, ErrStride, "B: bad stride: the leading dimension is 2, and must be at least 3"},
		{a, RowMajor(y, 3, 5, 4).Block(0, 0, 3, 4), c, ErrStride, "B: "},
		{a.Batch(2, -6), b, c.Batch(2, 8), ErrStride, "A: "},
		{a.T(), b, c, tensor.ErrShape, "A is 3×2, B is 3×4 and C is 2×4"},
		{a.Batch(2, 6), b, c.Batch(3, 8), tensor.ErrShape, "A: wrong shape: it is a batch of 2, and C a batch of 3"},
		{RowMajor(x, -2, 3, 3), b, c, tensor.ErrShape, "A: "},
		{RowMajor(x, 2, 3, math.MaxInt), b, c, tensor.ErrShape, "too large"},
		{a.Block(1, 0, 2, 3), b, c, tensor.ErrShape, "A: wrong shape: a 2×3 block at (1, 0)"},
		{RowMajor(z[7:], 2, 3, 3), b, c, ErrOverlap, "C: overlapping memory: it shares elements with A"},
		{a, RowMajor(z, 3, 4, 4), c, ErrOverlap, "with B"},
		{a, b, c.Batch(2, 7), ErrOverlap, "C: "},
		{a, b, c.Batch(2, 0), ErrOverlap, "C: "},
	} {
		wantError(t, Gemm(nil, 1, bad.a, bad.b, 0, bad.c), bad.kind, bad.text)
	}
	if slices.Min(z) != 7 {
		t.Errorf("a refused call wrote to C: %v", z)
	}
}

// An LU factorisation updates one block of a matrix from two others.
func TestGemmOnBlocksOfOneMatrix(t *testing.T) {
	const n, done = 37, 5
	data := smallIntegers[float32](rand.New(rand.NewPCG(5, 1)), n*n)
	want := slices.Clone(data)
	for i := done; i < n; i++ {
		for j := done; j < n; j++ {
			for l := range done {
				want[i*n+j] -= data[i*n+l] * data[l*n+j]
			}
		}
	}
	eachHandle(t, func(t *testing.T, h *tensile.Handle) {
		m := RowMajorSpan[float32](hiptest.Upload(t, h.Device(), data), n, n, n)
		left, top := m.Block(done, 0, n-done, done), m.T().Block(done, 0, n-done, done).T()
		check(t, Gemm(h, -1, left, top, 1, m.Block(done, done, n-done, n-done)))
		if got := hiptest.Download[float32](t, h.Stream(), m.span); !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

// More shapes than the cache holds, from many goroutines at once.
func TestGemmFromManyGoroutines(t *testing.T) {
	const shapes = 3 << cacheSetBits * cacheWays
	ones := slices.Repeat([]float32{1}, shapes)
	var group sync.WaitGroup
	for seed := range uint64(8) {
		group.Go(func() {
			r, c := rand.New(rand.NewPCG(seed, 1)), make([]float32, 1)
			for range shapes / 2 {
				k := 1 + r.IntN(shapes)
				row := RowMajor(ones, 1, k, k)
				if err := Gemm(nil, 1, row, row.T(), 0, RowMajor(c, 1, 1, 1)); err != nil || c[0] != float32(k) {
					t.Errorf("%d ones sum to %v: %v", k, c[0], err)
					return
				}
			}
		})
	}
	group.Wait()
}

func TestGemmAllocatesNothing(t *testing.T) {
	eachHandle(t, func(t *testing.T, h *tensile.Handle) {
		m := RowMajorSpan[float32](hiptest.Guarded(t, h.Device(), 32*32*4), 32, 32, 32)
		allocations := hiptest.Allocations(func() {
			check(t, Gemm(h, -1, m.Block(16, 0, 16, 16), m.Block(0, 16, 16, 16), 1, m.Block(16, 16, 16, 16)))
		})
		if check(t, h.Sync()); allocations != 0 {
			t.Errorf("%v allocations", allocations)
		}
	})
}
