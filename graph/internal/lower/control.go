package lower

import (
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/tensile/tensor"
)

func (l *lowering) control(in *ir.Instr) (binder, error) {
	for _, g := range in.Bodies() {
		body, err := l.graph(g)
		if err != nil {
			return nil, err
		}
		l.bodies[in] = append(l.bodies[in], body)
	}
	return bindExit, nil
}

// bindExit leaves what the instruction that ends a segment needs.
func bindExit(b *Binding, in *ir.Instr) {
	for _, arg := range in.Args {
		x := b.arrange(b.operand(arg), nil)
		b.keep(x)
		b.Passed = append(b.Passed, x)
	}
	switch op := in.Op.(type) {
	case ir.If:
		b.Count = b.int(op.Cond)
	case ir.Loop:
		b.Count = b.int(op.Trips)
	}
}

// bindResults finds its results, at the start of the next segment.
func bindResults(b *Binding, in *ir.Instr) {
	region := b.program.Segments[b.index-1].Exit.Region
	for i, v := range in.Results {
		b.defineRegion(v, region+i)
	}
}

func (b *Binding) defineRegion(v *ir.Value, region int) {
	l := tensor.Dense(v.DType, b.shape(v)...)
	b.define(v, Operand{Layout: l, Buffer: &Buffer{Bytes: l.Extent(), Region: region}})
}
