package blas

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// A call whose shape is known takes a shortcut, but skips no check.
func TestShortcutsCheck(t *testing.T) {
	x, y := []float32{1, 2, 3, 4, 5, 6, 7, 8}, make([]float32, 4)
	dev, err := hipgo.Open("cpu")
	check(t, err)
	h, err := tensile.NewHandle(dev)
	check(t, err)
	buffer, err := dev.Alloc(16)
	check(t, err)
	closed := buffer.Span()
	check(t, buffer.Close())
	failed := Vec(x, 4, 1)
	failed.fail(ErrShape)
	for routine, call := range map[string]func(x, y Vector[float32]) error{
		"axpy": func(x, y Vector[float32]) error { return Axpy(h, 2, x, y) },
		"gemv": func(x, y Vector[float32]) error {
			return Gemv(h, 2, RowMajor([]float32{1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1}, 4, 4, 4), x, 1, y)
		},
	} {
		for name, c := range map[string]struct {
			x, y Vector[float32]
			want []float32
			err  error
		}{
			"other memory":    {Vec(x[4:], 4, 1), Vec(y, 4, 1), []float32{10, 12, 14, 16}, nil},
			"other stride":    {Vec(x, 4, 2), Vec(y, 4, 1), []float32{2, 6, 10, 14}, nil},
			"reversed":        {Vec(x, 4, -1), Vec(y, 4, 1), []float32{8, 6, 4, 2}, nil},
			"other length":    {Vec(x, 3, 1), Vec(y, 4, 1), make([]float32, 4), ErrShape},
			"a batch":         {Vec(x, 4, 1).Batch(2, 4), Vec(y, 4, 1), make([]float32, 4), ErrShape},
			"short input":     {Vec(x[:3], 4, 1), Vec(y, 4, 1), make([]float32, 4), ErrShort},
			"short output":    {Vec(x, 4, 1), Vec(y[:3], 4, 1), make([]float32, 4), ErrShort},
			"overlap ahead":   {Vec(x, 4, 1), Vec(x[3:], 4, 1), make([]float32, 4), ErrOverlap},
			"overlap behind":  {Vec(x[3:], 4, 1), Vec(x, 4, 1), make([]float32, 4), ErrOverlap},
			"an unsound one":  {failed, Vec(y, 4, 1), make([]float32, 4), ErrShape},
			"a closed buffer": {VecSpan[float32](closed, 4, 1), Vec(y, 4, 1), make([]float32, 4), hipgo.ErrClosed},
		} {
			for range 1000 { // until it is the likely one
				check(t, call(Vec(x, 4, 1), Vec(y, 4, 1)))
			}
			for range 2 {
				clear(y)
				if err := call(c.x, c.y); !errors.Is(err, c.err) || !slices.Equal(y, c.want) {
					t.Errorf("%s, %s: got %v and %v, want %v and %v", routine, name, y, err, c.want, c.err)
				}
			}
		}
	}
	check(t, h.Close())
	wantError(t, Axpy(h, 2, Vec(x, 4, 1), Vec(y, 4, 1)), hipgo.ErrClosed, "axpy: ")
}

// One plan serves every short length, and touches nothing past it.
func TestShortVectorsShareAPlan(t *testing.T) {
	eachHandle(t, func(t *testing.T, h *tensile.Handle) {
		if h.Device().Target().IsGPU() {
			t.Skip("a GPU plans each length")
		}
		shortVectors[float32](t, h)
		shortVectors[float64](t, h)
		shortVectors[complex64](t, h)
		shortVectors[complex128](t, h)
	})
}

func shortVectors[T Number](t *testing.T, h *tensile.Handle) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{1, 2, 7, 8, 15, 16, 17, 63, 64, 65, 1000, longestShort - 1, longestShort, longestShort + 1} {
		a, b := smallIntegers[T](r, n), smallIntegers[T](r, n)
		x, y := vectorOn(t, h, a...), vectorOn(t, h, b...)
		var want T
		for i := range a {
			want, b[i] = want+a[i]*b[i], 3*(b[i]+2*a[i])
		}
		if got, err := Dot(h, x, y); got != want || err != nil {
			t.Errorf("dot of %d: got %v and %v, want %v", n, got, err, want)
		}
		check(t, Axpy(h, 2, x, y))
		check(t, Scal(h, 3, y))
		check(t, Swap(h, x, y))
		wantMemory(t, h, x.view, b...)
		wantMemory(t, h, y.view, a...)
	}
	if h.Device().Target().Arch == "portable" {
		return
	}
	x, y, n := make([]T, 1000), make([]T, 1000), 0
	if allocations := hiptest.Allocations(func() {
		n++
		x, y := Vec(x, n, 1), Vec(y, n, 1)
		_, dot := Dot(h, x, y)
		_, asum := Asum(h, x)
		_, nrm2 := Nrm2(h, x)
		check(t, cmp.Or(dot, asum, nrm2, Axpy(h, 2, x, y), Scal(h, 2, x), Swap(h, x, y), Rot(h, x, y, 2, 3)))
	}); allocations != 0 {
		t.Errorf("new lengths of %T allocate %v times", x, allocations)
	}
}

func TestDTypeOfScalars(t *testing.T) {
	got := []tensor.DType{dtypeOf[int32](), dtypeOf[float32](), dtypeOf[float64](), dtypeOf[complex64](), dtypeOf[complex128]()}
	if want := []tensor.DType{tensor.Int32, tensor.Float32, tensor.Float64, tensor.Complex64, tensor.Complex128}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
