package dnn

import (
	"cmp"
	"context"
	"time"

	"github.com/shale-go/shale/dnn/internal/conv"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
)

// A FindMode says how far to go in choosing a solver. What is measured goes to the
// [tensile.Store] that the options attach.
type FindMode uint8

// The modes.
const (
	// FindFast takes the stored result, or else a cost model's choice. It never measures.
	FindFast FindMode = iota
	// FindHybrid takes the stored result, or else measures each solver.
	FindHybrid
	// FindNormal measures each solver, and tunes the kernels of those that have a chance.
	FindNormal
)

// A ConvSolver is one way to compute a convolution.
type ConvSolver struct {
	_ growable
	// Name is what [ConvDesc.Solver] takes.
	Name string
	// Workspace is how many bytes it borrows from a handle.
	Workspace int
	// Exact says that it adds up the definition's own products, in some order.
	Exact bool
	// Time is the least that a run took, or 0 if none was measured.
	Time time.Duration
	// Stored says that the attached Store has it as the fastest.
	Stored bool
}

// ConvSolvers lists the solvers that apply to d and that d allows, with the cost
// model's choice first. It compiles and measures nothing.
func ConvSolvers(dev *hipgo.Device, d ConvDesc, opts ...tensile.Option) ([]ConvSolver, error) {
	p, err := d.problem(cmp.Or(dev, hipgo.Host()).Target(), tensile.Combine(opts...))
	if err != nil {
		return nil, named("conv", err)
	}
	recipes, err := d.limits().Recipes(p, conv.Ranked(p), len(conv.Solvers))
	stored := d.limits().Stored(p, opts...)
	var solvers []ConvSolver
	for _, r := range recipes {
		solvers = append(solvers, ConvSolver{
			Name: r.Solver.Name, Workspace: r.Workspace, Exact: r.Solver.Exact, Stored: stored != nil && stored.Solver == r.Solver,
		})
	}
	return solvers, named("conv", err)
}

// FindConv measures each of [ConvSolvers] on data of its own, and returns them with
// the fastest first. One whose result is wrong is left out, with a warning.
// With [FindNormal] in d it tunes their kernels too. Later plans
// that have the same Store attached use what it found.
func FindConv(ctx context.Context, dev *hipgo.Device, d ConvDesc, opts ...tensile.Option) ([]ConvSolver, error) {
	dev = cmp.Or(dev, hipgo.Host())
	p, err := d.problem(dev.Target(), tensile.Combine(opts...))
	if err != nil {
		return nil, named("conv", err)
	}
	trials, err := d.limits().Find(ctx, dev, p, d.Find == FindNormal, opts...)
	var solvers []ConvSolver
	for _, t := range trials {
		solvers = append(solvers, ConvSolver{Name: t.Solver.Name, Workspace: t.Workspace, Exact: t.Solver.Exact, Time: t.Time})
	}
	return solvers, named("conv", err)
}

func (d *ConvDesc) limits() conv.Limits {
	l := conv.Limits{Solver: d.Solver, Exact: d.Exact, Workspace: max(d.MaxWorkspace, 0)}
	if d.MaxWorkspace == 0 {
		l.Workspace = -1
	}
	return l
}

// choose is the find modes: each asks the Store or not, and then measures or not.
func (d *ConvDesc) choose(dev *hipgo.Device, p *conv.Problem, opts []tensile.Option) (*conv.Plan, error) {
	limits := d.limits()
	if d.Find > FindNormal {
		return nil, blame("Find", ErrInvalid, "%d is unknown", d.Find)
	}
	if d.Find != FindNormal && d.Solver == "" {
		if r := limits.Stored(p, opts...); r != nil {
			return r.Plan(dev, opts...)
		}
	}
	if d.Find == FindNormal || d.Find == FindHybrid && d.Solver == "" {
		trials, err := limits.Find(context.Background(), dev, p, d.Find == FindNormal, opts...)
		if err != nil {
			return nil, err
		}
		return trials[0].Plan, nil
	}
	recipes, err := limits.Recipes(p, conv.Ranked(p), 1)
	if err != nil {
		return nil, err
	}
	return recipes[0].Plan(dev, opts...)
}
