package conv

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// A workbench holds made-up data for one problem on a device, and checks and times plans on it.
type workbench struct {
	ctx        context.Context
	problem    *Problem
	want       []float32 // the right output
	h          *tensile.Handle
	args       []tensile.Arg
	filter     *Filter
	start, end *hipgo.Event
	owned      []io.Closer
	err        error
}

// own has w close c, unless opening it failed.
func own[C io.Closer](w *workbench, open func() (C, error)) (c C) {
	if w.err != nil {
		return c
	}
	if c, w.err = open(); w.err == nil {
		w.owned = append(w.owned, c)
	}
	return c
}

func newWorkbench(ctx context.Context, dev *hipgo.Device, p *Problem) (*workbench, error) {
	w := &workbench{ctx: ctx, problem: p}
	if w.h = own(w, func() (*tensile.Handle, error) { return tensile.NewHandle(dev) }); w.err == nil {
		w.h.Stream().SetContext(ctx)
	}
	w.start, w.end = own(w, dev.NewEvent), own(w, dev.NewEvent)
	for _, l := range p.Operands() {
		w.add(problem.Input{Layout: l})
	}
	for _, in := range p.Epilogue.Inputs {
		w.add(in)
	}
	if w.err == nil {
		w.err = w.computeReference()
	}
	if p.Packed {
		const weights = 2
		if w.filter = own(w, func() (*Filter, error) { return Pack(w.h, p.Geometry, tensor.View(w.args[weights].Span(), p.W)) }); w.err == nil {
			w.args[weights] = w.filter.Arg()
		}
	}
	if w.err != nil {
		w.close()
	}
	return w, w.err
}

func (w *workbench) add(in problem.Input) {
	if in.Source != problem.Memory {
		w.args = append(w.args, tensile.Value[int32](1))
	} else if buffer := own(w, func() (*hipgo.Buffer, error) { return w.h.Device().Alloc(in.Layout.Extent()) }); w.err == nil {
		w.args, w.err = append(w.args, tensile.Memory(buffer.Span())), w.randomize(buffer.Span(), in.Layout.DType())
	}
}

func (w *workbench) close() {
	for _, c := range w.owned {
		if err := c.Close(); err != nil {
			hipgo.Logger().Debug("freeing what find used", "cause", err)
		}
	}
}

// enter plans r, checks its result, and times it once. A run before that grows the workspace and packs the filter.
func (w *workbench) enter(r *Recipe, opts []tensile.Option) (t Trial, err error) {
	t.recipe = r
	if t.Plan, err = r.Plan(w.h.Device(), opts...); err != nil {
		return t, err
	}
	if err = w.spoil(); err == nil {
		t.Time, err = w.time(t.Plan, time.Hour)
	}
	if err != nil {
		return t, err
	}
	if err = w.check(r.Solver); err != nil || t.Time > time.Second {
		return t, err
	}
	t.Time, err = w.time(t.Plan, t.Time)
	return t, err
}

// time returns how long one run takes, among enough for a clock to tell if each takes about as expected.
func (w *workbench) time(p *Plan, expected time.Duration) (time.Duration, error) {
	const enough, mostRuns = 300 * time.Microsecond, 32
	runs, err := min(enough/expected+1, mostRuns), w.h.Stream().Record(w.start)
	for i := time.Duration(0); i < runs && err == nil; i++ {
		err = p.Run(w.h, w.args, w.filter)
	}
	if err = cmp.Or(err, w.h.Stream().Record(w.end), w.h.Sync()); err != nil {
		return 0, err
	}
	took, err := w.end.Since(w.start)
	return max(took/runs, 1), err
}
