package conv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
)

// Limits rule solvers out.
type Limits struct {
	Solver    string // unless empty, the only one to use
	Exact     bool
	Workspace int // bytes; negative for no limit
}

// admit returns s's recipe for p, to which it applies, or why it is ruled out.
func (l Limits) admit(s *Solver, p *Problem) (*Recipe, error) {
	if l.Exact && !s.Exact {
		return nil, fmt.Errorf("%w: it rounds differently, and Exact is set", ErrNoSolver)
	}
	r, err := s.Recipe(p)
	if err == nil && l.Workspace >= 0 && r.Workspace > l.Workspace {
		err = fmt.Errorf("%w: it needs %d bytes of workspace, and the limit is %d", ErrNoSolver, r.Workspace, l.Workspace)
	}
	return r, err
}

// Recipes returns those of the solvers that l admits, at most so many, in the given order.
func (l Limits) Recipes(p *Problem, solvers []*Solver, most int) ([]*Recipe, error) {
	var recipes []*Recipe
	var reasons error
	for _, s := range solvers {
		if len(recipes) == most || l.Solver != "" && s.Name != l.Solver {
			continue
		}
		if r, err := l.admit(s, p); err == nil {
			recipes = append(recipes, r)
		} else if reasons == nil {
			reasons = fmt.Errorf("%s: %w", s.Name, err)
		} else {
			reasons = fmt.Errorf("%w; %s: %w", reasons, s.Name, err)
		}
	}
	if len(recipes) > 0 {
		return recipes, nil
	}
	return nil, cmp.Or(reasons, fmt.Errorf("%w: %q is not among those that apply: %s", ErrNoSolver, l.Solver, names(solvers)))
}

func names(solvers []*Solver) string {
	var list []string
	for _, s := range solvers {
		list = append(list, s.Name)
	}
	return strings.Join(list, ", ")
}

// subject names p in a Store. The limits are part of it, since they decide what was measured.
func (l Limits) subject(p *Problem) string {
	text := "dnn conv " + p.String()
	if l.Exact {
		text += " exact"
	}
	if l.Workspace >= 0 {
		text += fmt.Sprint(" workspace=", l.Workspace)
	}
	return text
}

// Stored returns the recipe that an earlier Find measured as the fastest, or nil.
// An entry lists the solvers in order: "winograd-4x4=612.5us implicit-gemm=2034.0us".
func (l Limits) Stored(p *Problem, opts ...tensile.Option) *Recipe {
	entry, _ := tensile.Combine(opts...).Recall(p.Target, l.subject(p))
	winner, _, _ := strings.Cut(entry, "=")
	for _, s := range Solvers {
		if s.Name == winner && s.Applies(p) {
			if r, err := l.admit(s, p); err == nil {
				return r
			}
		}
	}
	return nil
}

// A Trial is a plan, and the least time that a run of it took.
type Trial struct {
	*Plan
	Time time.Duration

	recipe *Recipe
}

// Find measures every solver that l admits, stores the ranking, and returns it with
// the fastest first. With tune, it first tunes the kernels of those that have a chance.
func (l Limits) Find(ctx context.Context, dev *hipgo.Device, p *Problem, tune bool, opts ...tensile.Option) ([]Trial, error) {
	recipes, err := l.Recipes(p, Ranked(p), len(Solvers))
	if err != nil {
		return nil, err
	}
	w, err := newWorkbench(ctx, dev, p)
	if err != nil {
		return nil, err
	}
	defer w.close()
	trials, err := w.race(recipes, opts)
	if err == nil && tune {
		trials, err = w.raceTuned(trials, opts)
	}
	if err != nil {
		return nil, err
	}
	var entry []string
	for _, t := range trials {
		entry = append(entry, fmt.Sprintf("%s=%.1fus", t.Solver.Name, 1e6*t.Time.Seconds()))
	}
	hipgo.Logger().Debug("conv find", "problem", p, "ranking", entry)
	if l.Solver == "" {
		tensile.Combine(opts...).Remember(p.Target, l.subject(p), strings.Join(entry, " "))
	}
	return trials, nil
}

// A solver that is this many times slower than the best is neither tuned nor timed again.
const hopeless = 3

// race times the recipes in turns, so that a change in the device's clock or load
// touches all alike. One that cannot run, for lack of memory say, or is wrong, is left out.
func (w *workbench) race(recipes []*Recipe, opts []tensile.Option) (trials []Trial, failure error) {
	const rounds, brief = 5, 20 * time.Millisecond // a brief run may only have been interrupted
	for _, r := range recipes {
		t, err := w.enter(r, opts)
		if w.ctx.Err() != nil {
			return nil, w.ctx.Err()
		} else if err != nil {
			level := slog.LevelDebug
			if errors.Is(err, tensile.ErrWrongResult) {
				level = slog.LevelWarn
			}
			hipgo.Logger().Log(w.ctx, level, "conv find left a solver out", "solver", r.Solver.Name, "cause", err)
			failure = cmp.Or(failure, err)
			continue
		}
		trials = append(trials, t)
	}
	if len(trials) == 0 {
		return nil, failure
	}
	for round := range rounds {
		sortByTime(trials)
		for i := range trials {
			if t := trials[i].Time; t > hopeless*trials[0].Time && (round > 0 || t > brief) {
				break
			}
			took, err := w.time(trials[i].Plan, trials[i].Time)
			if err != nil {
				return nil, err
			}
			trials[i].Time = min(trials[i].Time, took)
		}
	}
	sortByTime(trials)
	return trials, nil
}

func sortByTime(trials []Trial) {
	slices.SortStableFunc(trials, func(a, b Trial) int { return cmp.Compare(a.Time, b.Time) })
}

// raceTuned tunes the kernels of the promising trials, and races those again.
func (w *workbench) raceTuned(trials []Trial, opts []tensile.Option) ([]Trial, error) {
	// Without a Store of the caller's, this one carries the results to the plans.
	opts = append([]tensile.Option{tensile.WithStore(new(tensile.Logic))}, opts...)
	var recipes []*Recipe
	for _, t := range trials {
		if t.Time > hopeless*trials[0].Time {
			break
		}
		for _, s := range t.recipe.steps {
			if _, err := tensile.Tune(w.ctx, w.h.Device(), s.problem, tensile.TuneConfig{}, opts...); err != nil {
				return nil, fmt.Errorf("tuning %s: %w", t.Solver.Name, err)
			}
		}
		recipes = append(recipes, t.recipe)
	}
	tuned, err := w.race(recipes, opts)
	tuned = append(tuned, trials[len(recipes):]...)
	sortByTime(tuned)
	return tuned, err
}
