package gpu

import (
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/solution"
	"github.com/shale-go/shale/tensile/problem"
)

type triangularConstants struct {
	Rank         int  `hip:"RANK"`
	MaxRows      int  `hip:"MAX_ROWS"`
	Columns      int  `hip:"COLUMNS"`
	Solve        bool `hip:"SOLVE"`
	UnitDiagonal bool `hip:"UNIT_DIAGONAL"`
	ConjugateA   bool `hip:"CONJUGATE_A"`
}

// triangularSolutions gives a block N columns: few, since one thread divides them all in turn.
func triangularSolutions(f *nest.Triangular) []solution.Params {
	if f.Columns.Size == 1 {
		return []solution.Params{{Kernel: "triangular", N: 1}}
	}
	return []solution.Params{{Kernel: "triangular", N: 4}}
}

func planTriangular(t hipgo.Target, f *nest.Triangular, s solution.Params) plan {
	l, g := newLaunch("triangular", &f.Signature, 1), newGeometry(&f.Signature)
	l.spec.constants = triangularConstants{len(f.Batch), problem.MaxTriangle, s.N, f.Solve, f.UnitDiagonal, f.ConjA}
	panels := ceilDiv(f.Columns.Size, s.N)
	blocks := g.loops(f.Batch, 1) * panels
	g.needs(blocks)
	g.axis(f.Rows)
	g.axis(f.Depth)
	g.axis(f.Columns)
	g.divisor(panels)
	l.over(g, blocks, ceilDiv(f.Rows.Size, t.WarpSize)*t.WarpSize)
	return l
}
