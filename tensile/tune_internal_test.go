package tensile

import (
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/kernel"
	"github.com/shale-go/shale/tensile/internal/logic"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// paddedProduct has a gap after each row of C.
func paddedProduct(m, n, k int) problem.Contraction {
	return problem.Contraction{
		C: tensor.Strided(tensor.Float32, []int{m, n}, []int{n + 4, 1}),
		A: tensor.Dense(tensor.Float32, m, k), B: tensor.Dense(tensor.Float32, k, n),
	}
}

func formOf(t *testing.T, p problem.Problem) (nest.Form, []Solution) {
	t.Helper()
	f, solutions, err := candidates(hipgo.Host().Target(), p)
	if err != nil {
		t.Fatal(err)
	}
	return f, solutions
}

func TestSelectionAsksTheStoreThenTheTableThenTheModel(t *testing.T) {
	target := hipgo.Host().Target()
	f, solutions := formOf(t, paddedProduct(128, 128, 128))
	near, _ := formOf(t, paddedProduct(100, 128, 192))
	far, _ := formOf(t, paddedProduct(4096, 128, 128))
	enter := func(store Store, at nest.Form, winner int) {
		store.Put(logic.KeyOf(target, at).String(), fmt.Sprintf("%v @1us; %v @2us", solutions[winner], solutions[0]))
	}
	store, table := new(Logic), new(logic.Table)
	for _, step := range []struct {
		store  Store
		at     nest.Form
		winner int
		want   Reason
	}{
		{table, far, 1, ByPrediction},
		{table, near, 1, ByTableNear},
		{table, f, 2, ByTable},
		{store, near, 1, ByStoreNear},
		{store, f, 2, ByStore},
	} {
		enter(step.store, step.at, step.winner)
		want := solutions[step.winner]
		if step.want == ByPrediction {
			want = solutions[0]
		}
		if got := lookUp(target, f, solutions, store, table); got.Reason != step.want || got.Solution != want {
			t.Errorf("got %+v, want %v by %s", got, want, step.want)
		}
	}
}

func TestEmbeddedNeighboursOnlyBreakTies(t *testing.T) {
	target, err := hipgo.TargetFor("sm_90a")
	if err != nil {
		t.Fatal(err)
	}
	halves := func(rows, columns int) tensor.Layout { return tensor.Dense(tensor.Float16, rows, columns) }
	product := func(n int) problem.Problem {
		return problem.Contraction{A: halves(4096, 768), B: halves(768, n), C: halves(4096, n)}
	}
	f, solutions, err := candidates(target, product(2304))
	near, _, nearErr := candidates(target, product(2048))
	if err != nil || nearErr != nil {
		t.Fatal(err, nearErr)
	}
	table := new(logic.Table)
	table.Put(logic.KeyOf(target, near).String(), fmt.Sprintf("%v @1us; %v @2us", solutions[len(solutions)-1], solutions[0]))
	if got := lookUp(target, f, solutions, nil, table); got.Reason != ByPrediction {
		t.Errorf("the model's last choice won: %+v", got)
	}
}

// A faulty runner spoils C after a sound one has computed it.
type faulty struct {
	kernel.Runner
	spoil func(c, before []float32)
}

func (f faulty) Run(context *kernel.Context, args []kernel.Arg) error {
	span := args[nest.C].Span
	c, err := tensor.Data[float32](tensor.View(span, tensor.Dense(tensor.Float32, span.Len()/4)))
	if err != nil {
		return err
	}
	before := append([]float32(nil), c...)
	defer f.spoil(c, before)
	return f.Runner.Run(context, args)
}

func TestCheckNoticesOneWrongElement(t *testing.T) {
	const n = 40
	p := paddedProduct(50, n, 30)
	f, solutions := formOf(t, p)
	w, err := newWorkbench(t.Context(), hipgo.Host(), p, f)
	if err != nil {
		t.Fatal(err)
	}
	defer w.close()
	for name, c := range map[string]struct {
		spoil func(c, before []float32)
		want  error
	}{
		"sound":          {func(_, _ []float32) {}, nil},
		"a term too few": {func(c, _ []float32) { c[7] -= 1.0 / 256 }, ErrWrongResult},
		"NaN":            {func(c, _ []float32) { c[7] = float32(math.NaN()) }, ErrWrongResult},
		"skipped":        {func(c, before []float32) { c[len(c)-1] = before[len(c)-1] }, ErrWrongResult},
		"past a row":     {func(c, _ []float32) { c[n] = 0 }, ErrWrongResult},
	} {
		k, err := newKernel(hipgo.Host(), f, solutions[0])
		if err != nil {
			t.Fatal(err)
		}
		k.runner, k.direct = faulty{k.runner, c.spoil}, nil
		if err := w.check(k); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}
