package tensile

import (
	"cmp"
	"context"
	"math"
	"runtime"
	"sync"
	"time"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/problem"
)

// A contender is a solution in a race.
type contender struct {
	Trial
	kernel *Kernel
	batch  batch
}

// race checks every solution, and then times them in turns, so that a change in
// the device's clock or load touches all alike.
func race(ctx context.Context, dev *hipgo.Device, p problem.Problem, f nest.Form, solutions []Solution, rounds int) ([]Trial, error) {
	// After two rounds, a solution this many times slower than the best is timed no more.
	const hopeless = 3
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
		if err := ctx.Err(); err != nil {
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
		if err := ctx.Err(); err != nil {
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
