package gpu

import (
	"github.com/shale-go/shale/tensile/internal/kernel"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/solution"
	"github.com/shale-go/shale/tensile/problem"
)

type ctcConstants struct {
	Threads     int  `hip:"THREADS"`
	HasGradient bool `hip:"HAS_GRADIENT"`
}

func ctcSolutions() []solution.Params { return []solution.Params{{Kernel: "ctc", Threads: 512}} }

type ctc struct {
	*launch
	workspaces [3]int // bytes of the cells, the offsets and the states
}

func planCTC(f *nest.CTC, s solution.Params) plan {
	const stateBytes = 12
	l, g := newLaunch("ctc", &f.Signature, 1), newGeometry(&f.Signature)
	l.spec.helpers, l.spec.constants = "fault", ctcConstants{s.Threads, f.HasGradient}
	l.spec.passes[0] = resultOf(problem.Max, f.Operands[nest.CTCLogits]) // for its identity, the logarithm of 0
	for _, axis := range []nest.Axis{f.Steps, f.Batch, f.Classes, f.Labels} {
		g.axis(axis)
	}
	cells := max(f.Steps.Size, 1) * f.States()
	g.add(f.Blank, cells)
	g.needs(2 * f.Batch.Size * cells)
	g.needs(f.Steps.Size * f.Classes.Size)
	l.over(g, f.Batch.Size, s.Threads)
	return &ctc{l, [3]int{2 * f.Batch.Size * cells * f.Compute().Size(), 2 * f.Batch.Size * max(f.Steps.Size, 1) * 8, f.Batch.Size * f.States() * stateBytes}}
}

// Run implements kernel.Runner.
func (p *ctc) Run(c *kernel.Context, args []kernel.Arg) error {
	list := p.begin(c)
	for _, bytes := range p.workspaces {
		span, err := c.Reserve(bytes)
		if err != nil {
			return err
		}
		list.Span(span)
	}
	for i, name := range nest.CTCFaults {
		faults, number, err := stateOf(c).report(c.Stream.Device(), name)
		if err != nil {
			return err
		}
		if i == 0 {
			list.Span(faults)
		}
		list.Int64(number)
	}
	return p.finish(c, list, p.shape, args)
}
