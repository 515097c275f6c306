package conv

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// randomize fills memory with whole numbers from −2 to 2, whose products add up exactly in any order.
func (w *workbench) randomize(memory hipgo.Span, t tensor.DType) error {
	numbers, random := make([]int8, memory.Len()/t.Size()), rand.New(rand.NewPCG(uint64(len(w.args)), 0))
	for i := range numbers {
		numbers[i] = int8(random.Uint32()%5) - 2
	}
	typed := tensor.New(t, len(numbers))
	if err := tensile.Copy(nil, typed, tensor.From(numbers)); err != nil {
		return err
	}
	return cmp.Or(w.h.Stream().Copy(memory, typed.Span()), w.h.Sync())
}

// spoil overwrites the output, so that a plan which skips a part of it is noticed.
func (w *workbench) spoil() error { return w.h.Stream().Fill(w.args[0].Span(), 0x7b) }

// result returns the elements that the last run wrote.
func (w *workbench) result() ([]float32, error) {
	layout := w.problem.Operands()[0]
	onHost, numbers := hipgo.SpanOf(make([]byte, layout.Extent())), make([]float32, layout.Len())
	if err := cmp.Or(w.h.Stream().Copy(onHost, w.args[0].Span()), w.h.Sync()); err != nil {
		return nil, err
	}
	return numbers, tensile.Copy(nil, tensor.From(numbers).Reshape(layout.Shape()...), tensor.View(onHost, layout))
}

// computeReference runs the solver that follows the definition, on weights that are not packed yet.
func (w *workbench) computeReference() error {
	plain := *w.problem
	plain.Packed = false
	r, err := naive.Recipe(&plain)
	if err != nil {
		return err
	}
	p, err := r.Plan(w.h.Device())
	if err != nil {
		return err
	}
	if err := p.Run(w.h, w.args, nil); err != nil {
		return err
	}
	w.want, err = w.result()
	return err
}

// check compares each element of the last run with the reference's. It looks for
// wrong results, not for lost digits, so it allows for the coarsest type's rounding.
func (w *workbench) check(s *Solver) error {
	got, err := w.result()
	if err != nil {
		return err
	}
	tolerance, spared := 0x1p-6, 0
	if !s.Exact {
		if tolerance = 0x1p-3; w.problem.Epilogue.Value != (expr.Expr{}) {
			spared = len(got) / 16 // an epilogue may jump where a sum is all but the same
		}
	}
	var mean float64
	for _, x := range w.want {
		if size := math.Abs(float64(x)); size <= math.MaxFloat32 {
			mean += size / float64(len(got))
		}
	}
	wrong, isInteger := 0, w.problem.Operands()[0].DType().IsInteger()
	for i, want := range w.want {
		x, y := float64(got[i]), float64(want)
		allowed := tolerance * (min(math.Abs(y), math.MaxFloat32) + mean)
		if isInteger {
			allowed = max(allowed, 1)
		}
		if x != y && !(math.Abs(x-y) <= allowed) && (!math.IsNaN(x) || !math.IsNaN(y)) {
			wrong++
		}
	}
	if wrong > spared {
		return fmt.Errorf("%s: %w: %d of %d elements differ from the reference's", s.Name, tensile.ErrWrongResult, wrong, len(got))
	}
	return nil
}
