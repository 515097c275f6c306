package calibrate

import (
	"fmt"
	"math"
	"slices"

	"github.com/shale-go/shale/graph/internal/exec"
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// probes are outputs that are added to a graph, each of which gathers numbers over the runs.
type probes struct {
	*ir.Builder
	outputs int
	all     map[string]*probe
}

type probe struct {
	combiner problem.Combiner
	numbers  []float64
}

// attach makes room for probes in g. Their names start with a zero byte, as no model's do.
func (p *probes) attach(g *ir.Graph) {
	p.Builder, p.all = ir.NewBuilder(g), map[string]*probe{}
	for _, in := range g.Instrs {
		if _, ok := in.Op.(ir.Output); ok {
			p.outputs++
		}
	}
}

// watch gathers x over every axis but one, or with -1 over all.
func (p *probes) watch(combiner problem.Combiner, x *ir.Value, axis int) *probe {
	shape := ir.Ones(x.Rank())
	if axis >= 0 {
		shape[axis] = x.Shape[axis]
	}
	name := fmt.Sprint("\x00", len(p.all))
	p.Output(p.outputs+len(p.all), name, p.Reduce(combiner, x, shape))
	p.all[name] = &probe{combiner: combiner}
	return p.all[name]
}

// Take moves the probes' numbers out of the outputs of a run.
func (p *probes) Take(out exec.Values) {
	for name, probe := range p.all {
		floats, _ := tensor.Data[float32](out[name].(tensor.Tensor))
		delete(out, name)
		for i, x := range floats {
			switch x := float64(x); {
			case i == len(probe.numbers):
				probe.numbers = append(probe.numbers, x)
			case probe.combiner == problem.Min:
				probe.numbers[i] = min(probe.numbers[i], x)
			case probe.combiner == problem.Max:
				probe.numbers[i] = max(probe.numbers[i], x)
			default:
				probe.numbers[i] += x
			}
		}
	}
}

// A Survey finds the range and the mean of each channel that a layer reads.
type Survey struct {
	probes
	Layers []*Layer
	// Fingerprints are those of the Layers, whose weights are gone once the graph is compiled.
	Fingerprints []float64
	inputs       map[input]*surveyed
}

type surveyed struct {
	low, high, sum, count *probe
	// reach is, for each channel, the sum of the squares of the weights that multiply it.
	reach  []float64
	padded bool
	grid   *Grid
}

// Attach is the pass that adds the survey's outputs.
func (s *Survey) Attach(g *ir.Graph) {
	s.Layers, s.inputs = Layers(g), map[input]*surveyed{}
	s.attach(g)
	for _, l := range s.Layers {
		in := s.inputs[l.input]
		if s.Nodes = l.instr.Nodes; in == nil {
			positions := s.Size(tensor.Float32, sym.Product(ir.With(l.x.Shape, l.axis, sym.One)...))
			in = &surveyed{
				low: s.watch(problem.Min, l.x, l.axis), high: s.watch(problem.Max, l.x, l.axis), sum: s.watch(problem.Sum, l.x, l.axis),
				count: s.watch(problem.Sum, s.Reshape(positions, sym.One), -1), reach: make([]float64, l.channels),
			}
			s.inputs[l.input] = in
		}
		w := l.weights()
		s.Fingerprints = append(s.Fingerprints, fingerprint(w))
		l.each(func(at, _, channel int) { in.reach[channel] += float64(w[at]) * float64(w[at]) })
		in.padded = in.padded || l.isPadded()
	}
	g.Sweep()
}

// Grid returns the one that suits a layer's input, once the runs are taken.
func (s *Survey) Grid(l *Layer) (*Grid, error) {
	in := s.inputs[l.input]
	if in.grid != nil {
		return in.grid, nil
	}
	isWild := func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }
	if slices.ContainsFunc(slices.Concat(in.low.numbers, in.high.numbers, in.sum.numbers, in.reach), isWild) {
		return nil, l.instr.Blame(fmt.Errorf("%w: on the samples, its inputs are empty or not finite", hipgo.ErrInvalid))
	}
	in.grid = in.chooseGrid()
	return in.grid, nil
}
