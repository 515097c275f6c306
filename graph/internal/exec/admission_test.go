package exec

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shale-go/shale/hipgo"
)

func TestAdmission(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // whose clock is not the real one
		cpu := hipgo.Target{Arch: "portable", L3: 1 << 20}
		a := newAdmission(cpu, 1)
		enter := func(wait time.Duration, crowded bool) {
			t.Helper()
			start := time.Now()
			if err := a.enter(t.Context()); err != nil || time.Since(start) != wait || a.isCrowded() != crowded {
				t.Fatalf("in after %v, want %v; crowded: %v; error: %v", time.Since(start), wait, a.isCrowded(), err)
			}
		}
		enter(0, false)
		time.AfterFunc(patience/2, a.leave)
		enter(patience/2, false)
		enter(patience, true)

		time.AfterFunc(patience/2, a.leave) // which takes the spare place back
		enter(patience*3/2, true)

		a.noteRun(cpu, 1<<30, 1<<10)
		enter(0, true)
		enter(0, true)
		ctx, cancel := context.WithTimeout(t.Context(), 5*patience)
		defer cancel()
		if err := a.enter(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("with every place taken: %v", err)
		}

		a.noteRun(cpu, 1<<30, 1<<25)
		for range fewestPlaces {
			a.leave()
		}
		enter(0, false)
		enter(patience, true)
	})
}
