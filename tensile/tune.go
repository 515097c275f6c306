package tensile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/logic"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/problem"
)

// ErrWrongResult says that a solution's output differs from the reference's.
var ErrWrongResult = errors.New("wrong result")

// TuneConfig says how [Tune] measures. The zero value suits most uses.
type TuneConfig struct {
	// Again measures even if the Store has an entry that applies.
	Again bool
	// Rounds is how many times each promising solution is timed. 0 means 7.
	Rounds int
	// Progress, unless nil, is called on Tune's goroutine after each of total steps.
	Progress func(done, total int)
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
	Solution Solution
	// Time is the least that one run took.
	Time time.Duration
	// Err is why the solution could not be built or run, or is [ErrWrongResult].
	Err error
}

// Tune finds the fastest solution of p, and puts it in the attached [Store]. It
// runs each solution on random data of its own, checks the result against the
// CPU's, and times the right ones in turns. A nil device means the CPU.
func Tune(ctx context.Context, dev *hipgo.Device, p problem.Problem, config TuneConfig, opts ...Option) (Tuning, error) {
	dev = orHost(dev)
	f, solutions, err := candidates(dev.Target(), p)
	switch {
	case err != nil:
		return Tuning{}, err
	case config.Rounds < 0:
		return Tuning{}, fmt.Errorf("%w: Rounds is %d, and must not be negative", ErrArgument, config.Rounds)
	case len(solutions) == 1:
		return Tuning{Best: solutions[0]}, nil
	}
	store, key := merge(opts).store, logic.KeyOf(dev.Target(), f).String()
	if s, ok := storedWinner(store, key, solutions); ok && !config.Again {
		return Tuning{Best: s}, nil
	}
	trials, err := race(ctx, dev, p, f, solutions, config)
	if err != nil {
		return Tuning{}, err
	}
	slices.SortStableFunc(trials, func(a, b Trial) int { return cmp.Compare(a.microseconds(), b.microseconds()) })
	if best := trials[0]; best.Err != nil {
		return Tuning{Trials: trials}, fmt.Errorf("%w works: %q: %w", ErrNoSolution, best.Solution, best.Err)
	}
	put(store, key, rank(trials).String())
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

// A contender is a solution in a race.
type contender struct {
	Trial
	kernel *Kernel
	batch  batch
}

// race checks every solution, and then times them in turns, so that a change in
// the device's clock or load touches all alike.
func race(ctx context.Context, dev *hipgo.Device, p problem.Problem, f nest.Form, solutions []Solution, config TuneConfig) ([]Trial, error) {
	// After two rounds, a solution this many times slower than the best is timed no more.
	const hopeless = 2
	rounds, done := cmp.Or(config.Rounds, 7), 0
	advance := func() error {
		if done++; config.Progress != nil {
			config.Progress(done, len(solutions)+rounds)
		}
		return ctx.Err()
	}
	w, err := newWorkbench(ctx, dev, p, f)
	if err != nil {
		return nil, err
	}
	defer w.close()

	contenders := buildAll(ctx, dev, f, solutions)
	for _, c := range contenders {
		if c.Err == nil {
			c.Err = w.check(c.kernel)
		}
		if c.Err == nil {
			c.batch, c.Err = w.newBatch(c.kernel)
		}
		if err := advance(); err != nil {
			return nil, err
		}
	}
	best := time.Duration(math.MaxInt64)
	for round := range rounds {
		for _, c := range contenders {
			if c.Err != nil || round >= 2 && c.Time/hopeless > best {
				continue
			}
			var took time.Duration
			if took, c.Err = w.time(c.batch); c.Err == nil {
				c.Time, best = min(cmp.Or(c.Time, took), took), min(best, took)
			}
		}
		if err := advance(); err != nil {
			return nil, err
		}
	}
	trials := make([]Trial, len(contenders))
	for i, c := range contenders {
		trials[i] = c.Trial
	}
	return trials, nil
}

// buildAll compiles side by side: on a GPU that takes longer than measuring does.
func buildAll(ctx context.Context, dev *hipgo.Device, f nest.Form, solutions []Solution) []*contender {
	contenders := make([]*contender, len(solutions))
	slots := make(chan struct{}, runtime.GOMAXPROCS(0))
	var builders sync.WaitGroup
	for i, s := range solutions {
		c := &contender{Trial: Trial{Solution: s}}
		contenders[i] = c
		slots <- struct{}{}
		builders.Go(func() {
			defer func() { <-slots }()
			if c.Err = ctx.Err(); c.Err == nil {
				c.kernel, c.Err = newKernel(dev, f, s)
			}
		})
	}
	builders.Wait()
	return contenders
}
