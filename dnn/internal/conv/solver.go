// Package conv holds the algorithms that compute a convolution. A solver is a
// file and a line in [Solvers]: it says when it applies, and writes a recipe of
// tensile problems and the workspace between them.
package conv

import (
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// A Solver is one algorithm.
type Solver struct {
	Name    string
	Applies func(*Problem) bool
	recipe  func(*Problem) recipe
}

// Solvers lists the algorithms, the preferred ones first. The last always applies.
var Solvers = []*Solver{
	&depthwise,
	&pointwise,
	&implicitGemm,
}

// Choose returns the solver that is expected to be fastest.
func Choose(p *Problem) *Solver {
	for _, s := range Solvers {
		if s.Applies(p) {
			return s
		}
	}
	return &implicitGemm
}

// A slot is memory that the steps of a recipe can name.
type slot uint8

const (
	slotY slot = iota
	slotX
	slotW
	slotEpilogue // all of the epilogue's inputs
	firstTemporary

	maxTemporaries = 4
)

// A recipe is a sequence of problems, with the workspace that they share.
type recipe struct {
	steps       []step
	temporaries []int // bytes
}

type step struct {
	problem problem.Problem
	args    []slot
}

func (r *recipe) then(p problem.Problem, args ...slot) { r.steps = append(r.steps, step{p, args}) }

// temporary reserves workspace for l.
func (r *recipe) temporary(l tensor.Layout) slot {
	r.temporaries = append(r.temporaries, l.Extent())
	return firstTemporary + slot(len(r.temporaries)-1)
}

// A Plan is a recipe with its kernels.
type Plan struct {
	Solver string
	recipe
	kernels []*tensile.Kernel
}

// Plan builds the kernels that compute p, to which s must apply.
func (s *Solver) Plan(dev *hipgo.Device, p *Problem, opts ...tensile.Option) (*Plan, error) {
	plan := &Plan{Solver: s.Name, recipe: s.recipe(p)}
	for i := range plan.steps {
		k, err := tensile.Plan(dev, plan.steps[i].problem, opts...)
		if err != nil {
			return nil, err
		}
		plan.kernels, plan.steps[i].problem = append(plan.kernels, k), nil
	}
	return plan, nil
}

// Workspace returns the bytes of workspace that the steps share.
func (r *recipe) Workspace() int {
	total := 0
	for _, bytes := range r.temporaries {
		total += bytes
	}
	return total
}

// Run runs the plan on Y, X, W and then the epilogue's inputs.
func (p *Plan) Run(h *tensile.Handle, args []tensile.Arg) error {
	scope := h.Enter()
	defer scope.Exit()
	var slots [firstTemporary + maxTemporaries]tensile.Arg
	copy(slots[:slotEpilogue], args)
	for i, bytes := range p.temporaries {
		span, err := scope.Workspace(bytes)
		if err != nil {
			return err
		}
		slots[int(firstTemporary)+i] = tensile.Memory(span)
	}
	var room [problem.MaxOperands]tensile.Arg
	for i, k := range p.kernels {
		own := room[:0]
		for _, s := range p.steps[i].args {
			if s == slotEpilogue {
				own = append(own, args[slotEpilogue:]...)
			} else {
				own = append(own, slots[s])
			}
		}
		if err := k.Run(scope.Handle(), own...); err != nil {
			return err
		}
	}
	return nil
}
