package gpu

import (
	"slices"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/solution"
	"github.com/shale-go/shale/tensile/problem"
)

type triangularConstants struct {
	Rank         int  `hip:"RANK"`
	MaxRows      int  `hip:"MAX_ROWS"`
	Columns      int  `hip:"COLUMNS"`
	AlongDepth   bool `hip:"ALONG_DEPTH"` // A is read that way, and not down its columns
	Solve        bool `hip:"SOLVE"`
	UnitDiagonal bool `hip:"UNIT_DIAGONAL"`
	ConjugateA   bool `hip:"CONJUGATE_A"`
}

// triangularSolutions gives a block N columns: as many as a thread has registers for, or fewer if that fills the device better.
func triangularSolutions(t hipgo.Target, f *nest.Triangular) []solution.Params {
	many := min(128/f.Operands[nest.TriangularB].DType.Size(), 16)
	solutions := []solution.Params{{Kernel: "triangular", N: many}, {Kernel: "triangular", N: 4}}
	switch {
	case f.Columns.Size == 1:
		return []solution.Params{{Kernel: "triangular", N: 1}}
	case f.Columns.Size <= 4 || nest.Count(f.Batch)*f.Columns.Size <= 8*t.Units:
		slices.Reverse(solutions)
	}
	return solutions
}

func planTriangular(t hipgo.Target, f *nest.Triangular, s solution.Params) plan {
	l, g := newLaunch("triangular", &f.Signature, 1), newGeometry(&f.Signature)
	alongDepth := abs(f.Depth.Strides[nest.TriangularA]) <= abs(f.Rows.Strides[nest.TriangularA])
	l.spec.constants = triangularConstants{len(f.Batch), problem.MaxTriangle, s.N, alongDepth, f.Solve, f.UnitDiagonal, f.ConjA}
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
