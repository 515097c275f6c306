// Package conv holds the algorithms that compute a convolution. A solver is a
// file and a line in [Solvers]: it says when it applies and what it should cost,
// and writes a recipe of tensile problems and the workspace between them.
package conv

import (
	"cmp"
	"errors"
	"slices"
)

// ErrNoSolver says that a solver, or every solver, is ruled out.
var ErrNoSolver = errors.New("no solver")

// A Solver is one algorithm.
type Solver struct {
	Name string
	// Exact says that it adds up the definition's own products, in some order.
	Exact bool
	// panelsSuffice says that it reads a Filter's panels, and never its plain weights.
	panelsSuffice bool

	applies func(*Problem) bool
	cost    func(*Problem, machine) float64

	// correlate is the forward direction, and also each phase of backward-data unless scatter is set.
	correlate func(*Recipe, correlation)
	scatter   func(*Recipe, scattering)
	gradient  func(*Recipe, gradient)
}

// Solvers lists the algorithms. Of two that should cost the same, the first is preferred.
var Solvers = []*Solver{
	&direct,
	&depthwise,
	&pointwise,
	winogradSolver("winograd-4x4", 0, 0.625, -0.625, 1.5, -1.5),
	winogradSolver("winograd-2x2", 0, 1, -1),
	&implicitGemm,
	&alignedGemm,
	&im2colGemm,
	&fft,
	&naive,
}

// Applies reports whether s can compute p.
func (s *Solver) Applies(p *Problem) bool {
	if p.Direction == Bias {
		return s == &naive
	}
	return (!p.Packed || s.panelsSuffice || p.keepsPlain()) && s.applies(p)
}

// Ranked returns the solvers that apply to p, with the one that should be fastest first.
func Ranked(p *Problem) []*Solver {
	var solvers []*Solver
	costs, m := map[*Solver]float64{}, machineFor(p.Target, p.DType)
	for _, s := range Solvers {
		if s.Applies(p) {
			solvers, costs[s] = append(solvers, s), s.cost(p, m)
		}
	}
	slices.SortStableFunc(solvers, func(a, b *Solver) int { return cmp.Compare(costs[a], costs[b]) })
	return solvers
}

// Recipe returns the steps that compute p, to which s must apply.
func (s *Solver) Recipe(p *Problem) (*Recipe, error) {
	r := &Recipe{Solver: s, machine: machineFor(p.Target, p.DType), packed: p.Packed}
	out, in := p.refs()
	switch {
	case out.len() == 0 || slices.ContainsFunc(in, func(v ref) bool { return v.len() == 0 }):
		r.zero(out, p.Sum)
	case p.Direction == Forward:
		s.correlate(r, correlation{x: p.asImages(in[0]), w: p.asFilter(in[1]), y: out.view(p.asImages), slides: p.Slides()})
	case p.Direction == Data && s.scatter != nil:
		s.scatter(r, scattering{out.view(p.asImages), p.asImages(in[0]), p.asFilter(in[1]), p.Slides()})
	case p.Direction == Data:
		for _, c := range p.phases(out.view(p.asImages), p.asImages(in[0]), p.asFilter(in[1])) {
			if c.w.len() == 0 || c.x.len() == 0 {
				r.zero(c.y, p.Sum)
			} else {
				r.scoped(func() { s.correlate(r, c) })
			}
		}
	case p.Direction == Weights:
		s.gradient(r, gradient{p.asImages(in[0]), p.asImages(in[1]), out.view(p.asFilter), p.Slides()})
	default:
		r.sumChannels(out, in[0])
	}
	return r, r.err
}
