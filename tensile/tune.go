package tensile

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/logic"
	"github.com/shale-go/shale/tensile/problem"
)

const defaultRounds = 7

// TuneConfig says how [Tune] measures. The zero value suits most uses.
type TuneConfig struct {
	_ growable
	// Again measures even if the Store has an entry that applies.
	Again bool
	// Rounds is how many times each promising solution is timed. 0 means 7.
	Rounds int
}

// A Tuning is what [Tune] found.
type Tuning struct {
	Best Solution
	// Trials has every solution, the fastest first and the failures last. It is
	// empty if there is only one solution, or the Store knew the answer.
	Trials []Trial
}

// A Trial is how one solution did.
type Trial struct {
	_        growable
	Solution Solution
	// Time is the least that one run took.
	Time time.Duration
	// Err is why the solution could not be built or run, or is [ErrWrongResult].
	Err error
}

// Tune finds the fastest solution of p, and puts it in the attached [Store]. It
// runs each solution on random data of its own, checks every element of the
// result, and times the right ones in turns. A nil device means the CPU.
func Tune(ctx context.Context, dev *hipgo.Device, p problem.Problem, config TuneConfig, opts ...Option) (Tuning, error) {
	dev, p = orHost(dev), relaxed(p, opts)
	f, solutions, err := candidates(dev.Target(), p)
	switch {
	case err != nil:
		return Tuning{}, err
	case config.Rounds < 0:
		return Tuning{}, fmt.Errorf("%w: Rounds is %d, and must not be negative", ErrInvalid, config.Rounds)
	case len(solutions) == 1:
		return Tuning{Best: solutions[0]}, nil
	}
	store, key := merge(opts).Store(), logic.KeyOf(dev.Target(), f)
	if known, ok := exact(store, key, solutions); ok && !config.Again {
		return Tuning{Best: known.Solution}, nil
	}
	trials, err := race(ctx, dev, p, f, solutions, cmp.Or(config.Rounds, defaultRounds))
	if err != nil {
		return Tuning{}, err
	}
	slices.SortStableFunc(trials, func(a, b Trial) int { return cmp.Compare(a.microseconds(), b.microseconds()) })
	if best := trials[0]; best.Err != nil {
		return Tuning{Trials: trials}, fmt.Errorf("%w works: %q: %w", ErrNoSolution, best.Solution, best.Err)
	}
	put(store, key.String(), rank(trials).String())
	hipgo.Logger().Debug("tuned", "key", key, "solution", trials[0].Solution, "time", trials[0].Time)
	return Tuning{Best: trials[0].Solution, Trials: trials}, nil
}

func (t *Trial) microseconds() float64 {
	if t.Err != nil {
		return math.Inf(1)
	}
	return float64(t.Time) / float64(time.Microsecond)
}

func rank(trials []Trial) logic.Ranking {
	results := make([]logic.Result, len(trials))
	for i, t := range trials {
		results[i] = logic.Result{Solution: t.Solution, Microseconds: t.microseconds()}
	}
	return logic.Rank(results)
}
