package tensile_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

func tunableCases() []testCase {
	return slices.Concat(contractionCases(), patchesCases(), quantizedCases(), reduceCases(), windowCases(), mapCases(), attentionCases(), transformCases())
}

// The kernels are known to be right, so a failed trial is a fault in Tune's own check.
func TestTuneAcceptsRightSolutionsAndPlanTakesTheWinner(t *testing.T) {
	t.Parallel()
	hiptest.Each(t, func(t *testing.T, dev *hipgo.Device) {
		cases, stride := tunableCases(), 1
		switch {
		case simulated(dev) && testing.Short():
			cases = []testCase{copying("transposed", dense(tensor.Float32, 40, 33), dense(tensor.Float32, 33, 40).Permute(1, 0))}
		case dev.Target().IsGPU():
			stride = 13
		case testing.Short():
			stride = 5
		}
		for i, c := range cases {
			if i%stride == 0 && c.work <= largePointwise {
				t.Run(c.name, func(t *testing.T) { tuneAndPlan(t, dev, c.problem) })
			}
		}
	})
}

func tuneAndPlan(t *testing.T, dev *hipgo.Device, p problem.Problem) {
	store := tensile.WithStore(mapStore{})
	solutions, err := tensile.Solutions(dev.Target(), p)
	must(t, err)
	tuning, err := tensile.Tune(t.Context(), dev, p, tensile.TuneConfig{Rounds: 1}, store)
	must(t, err)
	if len(solutions) > 1 && len(tuning.Trials) != len(solutions) {
		t.Errorf("%d trials of %d solutions", len(tuning.Trials), len(solutions))
	}
	for _, trial := range tuning.Trials {
		if trial.Err != nil || trial.Time <= 0 || trial.Time < tuning.Trials[0].Time {
			t.Errorf("%+v, and the best is %+v", trial, tuning.Trials[0])
		}
	}
	k, err := tensile.Plan(dev, p, store)
	must(t, err)
	if k.Solution() != tuning.Best {
		t.Errorf("planned %v, and the winner is %v", k.Solution(), tuning.Best)
	}
}

func TestEveryProblemHasAKey(t *testing.T) {
	for _, c := range slices.Concat(tunableCases(), gatherCases()) {
		choice, err := tensile.Explain(hipgo.Host().Target(), c.problem)
		if err != nil || !strings.Contains(choice.Subject, " type=") {
			t.Errorf("%s: subject %q, error %v", c.name, choice.Subject, err)
		}
	}
}

func TestTuneMeasuresOnceUnlessAskedAgain(t *testing.T) {
	p, store := gemm(tensor.Float32, 9, 20, 30).named("").problem, tensile.WithStore(mapStore{})
	for i, step := range []struct{ again, measures bool }{{false, true}, {false, false}, {true, true}} {
		tuning, err := tensile.Tune(t.Context(), nil, p, tensile.TuneConfig{Again: step.again, Rounds: 1}, store)
		must(t, err)
		if measured := len(tuning.Trials) > 0; measured != step.measures {
			t.Errorf("call %d: measured is %v", i, measured)
		}
	}
}

func TestTuneAndPlanAgreeOnTF32(t *testing.T) {
	p, option := gemm(f32, 128, 128, 128).named("").problem, tensile.Combine(tensile.WithStore(mapStore{}), tensile.WithTF32())
	_, err := tensile.Tune(t.Context(), nil, p, tensile.TuneConfig{Rounds: 1}, option)
	must(t, err)
	choice, err := tensile.Explain(hipgo.Host().Target(), p, option)
	if must(t, err); choice.Reason != tensile.ByStore {
		t.Errorf("the choice is by %s", choice.Reason)
	}
}

func TestTuneStoresNothingWhenItFails(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	small := gemm(tensor.Float32, 9, 20, 30).named("").problem
	huge := problem.Contraction{C: dense(tensor.Float32, 1<<22, 1<<22), A: dense(tensor.Float32, 1<<22, 2), B: dense(tensor.Float32, 2, 1<<22)}
	for _, c := range []struct {
		ctx    context.Context
		p      problem.Problem
		rounds int
		want   error
	}{
		{cancelled, small, 0, context.Canceled},
		{t.Context(), small, -1, tensile.ErrInvalid},
		{t.Context(), huge, 0, hipgo.ErrOutOfMemory},
	} {
		store := mapStore{}
		_, err := tensile.Tune(c.ctx, nil, c.p, tensile.TuneConfig{Rounds: c.rounds}, tensile.WithStore(store))
		if !errors.Is(err, c.want) || len(store) > 0 {
			t.Errorf("got %v and stored %v, want %v", err, store, c.want)
		}
	}
}

func TestSourcesNeedNoDevice(t *testing.T) {
	p := gemm(tensor.Float16, 64, 64, 64).named("").problem
	target, err := hipgo.TargetFor("gfx942")
	must(t, err)
	s, err := tensile.Select(target, p)
	must(t, err)
	sources, err := tensile.Sources(target, p, s)
	if err != nil || !strings.Contains(strings.Join(sources, ""), "__builtin_amdgcn_mfma") {
		t.Errorf("got %d sources without a matrix instruction, and %v", len(sources), err)
	}
	if _, err := tensile.Sources(target, p, tensile.Solution{}); !errors.Is(err, tensile.ErrNoSolution) {
		t.Errorf("for no solution: %v", err)
	}
	if _, err := tensile.Sources(hipgo.Host().Target(), p, s); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("for the CPU: %v", err)
	}
}
