package blas

import (
	"errors"
	"slices"
	"testing"

	"github.com/shale-go/shale/tensile/tensor"
)

// A call like the routine's recent one skips the cache, but no check.
func TestRecentCall(t *testing.T) {
	x, y := []float32{1, 2, 3, 4, 5, 6, 7, 8}, make([]float32, 4)
	r := &routine{name: axpy.name, operands: axpy.operands, plan: axpy.plan, replay: axpy.replay}
	run := func(alpha float32, x, y Vector[float32]) error { return call(nil, r, alpha, 0, &x.view, &y.view) }
	for i := 0; r.recent.Load() == nil; i++ {
		if check(t, run(2, Vec(x, 4, 1), Vec(y, 4, 1))); i > 1e4 {
			t.Fatal("no call is remembered")
		}
	}
	recent, failed := r.recent.Load(), Vec(x, 4, 1)
	failed.fail(tensor.ErrShape)
	for name, c := range map[string]struct {
		alpha float32
		x, y  Vector[float32]
		want  []float32
		err   error
	}{
		"other memory":   {3, Vec(x[4:], 4, 1), Vec(y, 4, 1), []float32{15, 18, 21, 24}, nil},
		"other stride":   {2, Vec(x, 4, 2), Vec(y, 4, 1), []float32{2, 6, 10, 14}, nil},
		"other length":   {2, Vec(x, 3, 1), Vec(y, 3, 1), []float32{2, 4, 6, 0}, nil},
		"short input":    {2, Vec(x[:3], 4, 1), Vec(y, 4, 1), make([]float32, 4), ErrShort},
		"short output":   {2, Vec(x, 4, 1), Vec(y[:3], 4, 1), make([]float32, 4), ErrShort},
		"overlap":        {2, Vec(x, 4, 1), Vec(x[3:], 4, 1), make([]float32, 4), ErrOverlap},
		"an unsound one": {2, failed, Vec(y, 4, 1), make([]float32, 4), tensor.ErrShape},
	} {
		clear(y)
		r.recent.Store(recent)
		if err := run(c.alpha, c.x, c.y); !errors.Is(err, c.err) || !slices.Equal(y, c.want) {
			t.Errorf("%s: got %v and %v, want %v and %v", name, y, err, c.want, c.err)
		}
	}
	r.recent.Store(recent)
	wide, sum := Vec([]float64{1, 2, 3, 4}, 4, 1), make([]float64, 4)
	out := Vec(sum, 4, 1)
	if check(t, call[float64](nil, r, 2, 0, &wide.view, &out.view)); !slices.Equal(sum, []float64{2, 4, 6, 8}) {
		t.Errorf("other type: got %v", sum)
	}
}

func TestDTypeOfScalars(t *testing.T) {
	got := []tensor.DType{dtypeOf[int32](), dtypeOf[float32](), dtypeOf[float64](), dtypeOf[complex64](), dtypeOf[complex128]()}
	if want := []tensor.DType{tensor.Int32, tensor.Float32, tensor.Float64, tensor.Complex64, tensor.Complex128}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
