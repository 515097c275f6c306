package main

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/shale-go/shale/graph"
)

const maxCallers = 1 << 12

// runsPerSecond shares at least so many runs among callers, who each start with one that is not timed.
func runsPerSecond(ctx context.Context, program *graph.Program, inputs graph.Values, callers, runs int) (float64, error) {
	errs := make([]error, callers)
	together := func(each int) {
		var all sync.WaitGroup
		for caller := range callers {
			all.Go(func() {
				for i := 0; i < each && errs[caller] == nil; i++ {
					_, errs[caller] = program.Run(ctx, inputs)
				}
			})
		}
		all.Wait()
	}
	together(1)
	each, start := (runs+callers-1)/callers, time.Now()
	together(each)
	return float64(each*callers) / time.Since(start).Seconds(), cmp.Or(errs...)
}
