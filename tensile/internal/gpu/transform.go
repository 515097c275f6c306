package gpu

import (
	"fmt"
	"strings"

	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/solution"
	"github.com/shale-go/shale/tensile/problem"
)

type transformConstants struct {
	Threads   int `hip:"THREADS"`
	InHeight  int `hip:"IN_HEIGHT"`
	InWidth   int `hip:"IN_WIDTH"`
	OutHeight int `hip:"OUT_HEIGHT"`
	OutWidth  int `hip:"OUT_WIDTH"`
}

func transformSolutions() []solution.Params {
	return []solution.Params{{Kernel: "transform", Threads: blockThreads / 2}}
}

func planTransform(f *nest.Transform, s solution.Params) plan {
	l, g := newLaunch("transform", &f.Signature, 1), newGeometry(&f.Signature)
	down, across := &f.Sides[0], &f.Sides[1]
	l.spec.outputs[0], l.spec.passes[0] = f.Value, resultOf(problem.Sum, f.Operands[nest.TransformX])
	l.spec.lines = [2]nest.Line{down.Line, across.Line}
	l.spec.constants = transformConstants{s.Threads, down.In, across.In, down.Out, across.Out}
	count := g.loops([]nest.Axis{f.Batch, down.Tiles, across.Tiles, f.Channels}, 1)
	for _, side := range []*nest.Side{down, across} {
		reach := side.Elements
		reach.Size = problem.MaxTileSide + side.X.Pad
		g.axis(reach)
		g.add(side.X.Step, side.X.Pad, side.X.Size, side.Y.Step, side.Y.Pad, side.Y.Size)
	}
	l.over(g, ceilDiv(count, s.Threads), s.Threads)
	return l
}

// writeLines writes a function for each value of a Transform's lines, and a list of them for each side.
func (s *spec) writeLines(b *strings.Builder) {
	for i, side := range [2]string{"down", "across"} {
		var numbers []int
		for j, value := range s.lines[i].Values[:s.lines[i].Out] {
			writeFunction(b, fmt.Sprint(side, j), value, 0)
			numbers = append(numbers, j)
		}
		if len(numbers) > 0 {
			writeList(b, "EACH_"+strings.ToUpper(side), numbers)
		}
	}
}
