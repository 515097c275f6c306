package blas

import (
	"testing"

	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/problem"
)

func TestCallsFollowTheirHandlesStore(t *testing.T) {
	var planned []problem.Problem
	observer := tensile.WithObserver(func(p any) { planned = append(planned, p.(problem.Problem)) })
	store := tensile.WithStore(new(tensile.Logic))
	h, err := tensile.NewHandle(nil, store, observer)
	check(t, err)
	defer h.Close()
	square := func() Matrix[float32] { return RowMajor(make([]float32, 23*23), 23, 23, 23) }
	gemm := func(h *tensile.Handle, wantPlans int) {
		t.Helper()
		check(t, Gemm(h, 1, square(), square(), 0, square()))
		if len(planned) != wantPlans {
			t.Fatalf("%d plans saw the options, want %d", len(planned), wantPlans)
		}
	}
	gemm(nil, 0)
	gemm(h, 1)
	gemm(h, 1)
	_, err = tensile.Tune(t.Context(), nil, planned[0], tensile.TuneConfig{Rounds: 1}, store)
	check(t, err)
	gemm(h, 2)
}
