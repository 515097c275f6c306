package blas

import (
	"math"
	"slices"
	"testing"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

func TestRoutinesRefuse(t *testing.T) {
	in, out := repeat(1.0, 40), repeat(7.0, 40)
	x, y, a, c := Vec(in, 3, 1), Vec(out, 3, 1), RowMajor(in, 3, 3, 3), RowMajor(out, 3, 3, 3)
	at := func(offset int) Matrix[float64] { return RowMajor(out[offset:], 3, 3, 3) }
	errorOf := func(_ float64, err error) error { return err }
	for _, bad := range []struct {
		err, kind error
		text      string
	}{
		{Axpy(nil, 2, Vec(in[:4], 3, -2), y), ErrShort, "axpy: x: memory too short: it needs 5 elements, and has 4"},
		{Axpy(nil, 2, x, Vec(out, 3, 0)), ErrStride, "axpy: y: bad stride"},
		{Axpy(nil, 2, Vec(in, 4, 1), y), tensor.ErrShape, "x has 4 elements and y has 3 elements; they must be n and n"},
		{Axpy(nil, 2, y, y), ErrOverlap, "y: overlapping memory: it shares elements with x"},
		{Axpy(nil, 2, x.Batch(math.MinInt+1, 0), y), tensor.ErrShape, "axpy: x: "},
		{Scal(nil, 2, Vec(out, -1, 1)), tensor.ErrShape, "scal: x: "},
		{Copy(nil, Vec(out, 3, -4), Vec(out[2:], 3, 3)), ErrOverlap, "copy: y: "},
		{Swap(nil, y, Vec(out[2:], 3, 1)), ErrOverlap, "swap: y: "},
		{Swap(nil, y.Batch(2, 3), Vec(out[9:], 3, 1)), tensor.ErrShape, "y: wrong shape: it is a batch of 1, and x a batch of 2"},
		{Rotm(nil, y, Vec(out[9:], 3, 1), x), tensor.ErrShape, "param has 3 elements; they must be n, n and 5"},
		{errorOf(Dot(nil, x, Vec(in[:2], 3, 1))), ErrShort, "dot: y: "},
		{errorOf(Nrm2(nil, x.Batch(2, 3))), tensor.ErrShape, "nrm2: x: wrong shape: it is a batch of 2"},
		{DotTo(nil, y, x, Vec(out[1:], 1, 1)), ErrOverlap, "result: overlapping memory: it shares elements with x"},
		{Gemv(nil, 1, RowMajor(in, 3, 3, 2), x, 0, y), ErrStride, "gemv: A: "},
		{Gemv(nil, 1, c, x, 0, c.Col(1)), ErrOverlap, "gemv: y: "},
		{Gemv(nil, 1, a, a.Row(3), 0, y), tensor.ErrShape, "gemv: x: "},
		{Gemm(nil, 1, a.Lower(), a, 0, c), tensor.ErrShape, "A: wrong shape: it must be a whole matrix"},
		{Trsm(nil, Left, 1, a, c), tensor.ErrShape, "trsm: A: wrong shape: it must be a triangle"},
		{Trsm(nil, Right, 1, a.Lower(), c.Block(0, 0, 3, 2)), tensor.ErrShape, "A is 3×3 and B is 3×2; they must be n×n and m×n"},
		{Trtri(nil, c.Lower(), c), ErrOverlap, "trtri: inverse: "},
		{Symv(nil, 1, a.Lower().Unit(), x, 0, y), tensor.ErrShape, "symv: A: wrong shape: it cannot have a unit diagonal"},
		{Syrk(nil, 1, a, 0, RowMajor(out[:8], 3, 3, 3).Upper()), ErrShort, "syrk: C: "},
		{Geam(nil, 1, c.T(), 0, a, c), ErrOverlap, "geam: C: overlapping memory: it shares elements with A"},
		{Scal(nil, 2, a.Block(0, 0, 3, 2).Row(7)), tensor.ErrShape, "a 1×2 block at (7, 0) leaves a 3×2 matrix"},
		{Gemm(nil, 1, a, a, 0, List(c, at(20), at(8))), ErrOverlap, "C: overlapping memory: its entries 0 and 2 share elements"},
		{Gemm(nil, 1, List(a, at(25)), a, 0, List(at(20), c)), ErrOverlap, "C: overlapping memory: it shares elements with A"},
		{Gemm(nil, 1, at(5), a, 0, List(at(20), at(10))), ErrOverlap, "with A"},
		{Geam(nil, 1, List(at(10), c), 0, a, List(c, at(10))), ErrOverlap, "with A"},
		{Gemm(nil, 1, a, a, 0, List(c, at(32))), ErrShort, "C: entry 1: memory too short"},
		{Gemm(nil, 1, List(a, a.T()), a, 0, List(c, at(9))), tensor.ErrShape, "A: wrong shape: entry 1 differs"},
		{Gemm(nil, 1, a, a, 0, List(c.Batch(2, 9))), tensor.ErrShape, "entry 0 is itself a batch"},
		{Gemm(nil, 1, a, a, 0, List(c).Batch(2, 9)), tensor.ErrShape, "C: "},
		{Gemm(nil, 1, a, a, 0, List[float64]().Block(0, 0, 1, 1)), tensor.ErrShape, "at least one entry"},
	} {
		wantError(t, bad.err, bad.kind, bad.text)
	}
	if !slices.Equal(out, repeat(7.0, 40)) {
		t.Errorf("a refused call wrote: %v", out)
	}
}

func TestRowsColumnsAndBlocksOfLists(t *testing.T) {
	a, b := []float64{1, 2, 3, 4, 5, 6}, []float64{7, 8, 9, 10, 11, 12}
	both := List(ColMajor(a, 2, 3, 2), ColMajor(b, 2, 3, 2))
	check(t, Swap(nil, both.Row(0), both.Row(1))) // they interleave, and share nothing
	check(t, Scal(nil, 10, both.Block(0, 1, 2, 2).Col(1)))
	if got := append(a, b...); !slices.Equal(got, []float64{2, 1, 4, 3, 60, 50, 8, 7, 10, 9, 120, 110}) {
		t.Errorf("got %v", got)
	}
}

func TestGPUsRefuseGoMemory(t *testing.T) {
	eachHandle(t, func(t *testing.T, h *tensile.Handle) {
		if h.Device().Target().IsGPU() {
			wantError(t, Copy(h, vectorOn[float32](t, h, 1, 2), Vec(make([]float32, 2), 2, 1)), hipgo.ErrWrongDevice, "copy: y: ")
		}
	})
}

func TestRepeatedCallsAllocateNothing(t *testing.T) {
	const n = 300
	dev, err := hipgo.Open("cpu", hipgo.WithThreads(1)) // waking a worker may allocate, in the runtime
	check(t, err)
	h, err := tensile.NewHandle(dev)
	check(t, err)
	defer h.Close()
	a, b := RowMajor(make([]float64, n*n), n, n, n), RowMajor(make([]float64, n*n), n, n, n)
	x, y := Vec(make([]float64, n), n, 1), Vec(make([]float64, 2*n), n, 2)
	for name, call := range map[string]func() error{
		"axpy":  func() error { return Axpy(h, 2, x, y) },
		"dot":   func() error { _, err := Dot(h, x, y); return err },
		"nrm2":  func() error { _, err := Nrm2(h, x); return err },
		"iamax": func() error { _, err := Iamax(h, x); return err },
		"symv":  func() error { return Symv(h, 2, a.Lower(), y, 3, x) },
		"her2":  func() error { return Her2(h, 2, x, y, a.Upper()) },
		"syrk":  func() error { return Syrk(h, 2, a, 3, b.Lower()) },
		"trsm":  func() error { return Trsm(h, Right, 2, a.Upper().Unit(), b) },
	} {
		if allocations := hiptest.Allocations(func() { check(t, call()) }); allocations != 0 {
			t.Errorf("%s allocates %v times", name, allocations)
		}
	}
}
