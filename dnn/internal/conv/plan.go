package conv

import (
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/problem"
)

// A Plan is a recipe with its kernels. It is immutable.
type Plan struct {
	Solver    *Solver
	Workspace int // bytes
	launches  []launch
}

type launch struct {
	kernel *tensile.Kernel
	args   []argument
}

// Plan builds r's kernels.
func (r *Recipe) Plan(dev *hipgo.Device, opts ...tensile.Option) (*Plan, error) {
	plan := &Plan{Solver: r.Solver, Workspace: r.Workspace}
	for _, s := range r.steps {
		k, err := tensile.Plan(dev, s.problem, opts...)
		if err != nil {
			return nil, err
		}
		plan.launches = append(plan.launches, launch{k, s.args})
	}
	return plan, nil
}

// Kernels returns how many kernels a run starts.
func (p *Plan) Kernels() int { return len(p.launches) }

// Run runs the plan on its problem's operands, and then the epilogue's inputs. The
// caller has checked their sizes. A packed problem takes a filter, whose Arg is its W.
func (p *Plan) Run(h *tensile.Handle, args []tensile.Arg, filter *Filter) (err error) {
	scope := h.Enter()
	defer scope.Exit()
	var workspace hipgo.Span
	if p.Workspace > 0 {
		if workspace, err = scope.Workspace(p.Workspace); err != nil {
			return err
		}
	}
	return p.runIn(scope.Handle(), workspace, args, filter)
}

func (p *Plan) runIn(h *tensile.Handle, workspace hipgo.Span, args []tensile.Arg, filter *Filter) (err error) {
	var own [problem.MaxOperands]tensile.Arg
	for _, l := range p.launches {
		for i, a := range l.args {
			if own[i], err = a.resolve(h, workspace, args, filter); err != nil {
				return err
			}
		}
		if err := l.kernel.Run(h, own[:len(l.args)]...); err != nil {
			return err
		}
	}
	return nil
}

func (a argument) resolve(h *tensile.Handle, workspace hipgo.Span, args []tensile.Arg, filter *Filter) (tensile.Arg, error) {
	span := workspace
	switch {
	case a.kind == inPanels:
		return filter.panelsOf(h, part{a.form, a.index})
	case a.kind == nowhere:
		return tensile.Value(int64(a.offset)), nil
	case a.kind == inArgument && a.offset == 0:
		return args[a.index], nil
	case a.kind == inArgument:
		span = args[a.index].Span()
	}
	span, err := span.Slice(a.offset, span.Len()-a.offset)
	return tensile.Memory(span), err
}
