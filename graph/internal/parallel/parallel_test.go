package parallel

import (
	"errors"
	"slices"
	"testing"

	"github.com/shale-go/shale/graph/internal/errs"
)

func TestEachJobRunsOnce(t *testing.T) {
	for workers := range 4 {
		runs := make([]int, 100)
		err := Do(len(runs), workers, func(i, _ int) error { runs[i]++; return nil })
		if err != nil || slices.Min(runs) != 1 || slices.Max(runs) != 1 {
			t.Errorf("%d workers gave %v, and ran the jobs %v times", workers, err, runs)
		}
	}
}

func TestAMistakeOnAnyWorkerIsAnError(t *testing.T) {
	err := Do(100, 4, func(i, _ int) error { return make([]error, 50)[i] })
	if !errors.Is(err, errs.ErrInternal) {
		t.Errorf("got %v", err)
	}
}
