package gpu

import (
	"slices"

	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/solution"
	"github.com/shale-go/shale/tensile/problem"
)

const blockThreads = 256

type mapConstants struct {
	Rank    int `hip:"RANK"`
	Threads int `hip:"THREADS"`
	Stages  int `hip:"STAGES"`
}

type transposeConstants struct {
	Rank    int `hip:"RANK"`
	Threads int `hip:"THREADS"`
	Side    int `hip:"SIDE"`
	Turned  int `hip:"TURNED"`
}

func mapSolutions(f *nest.Map) []solution.Params {
	s := solution.Params{Kernel: "map", Threads: blockThreads, Stages: 1, Vector: chunkLength(&f.Signature, &f.Axes[len(f.Axes)-1])}
	if s.Vector == 1 {
		s.Stages = 4 // to keep as many bytes in flight
	}
	side := 32
	axis, turned := turnedInputs(f, side)
	if turned == 0 {
		return []solution.Params{s}
	}
	// Small elements need a larger square, to keep as many bytes in flight.
	if f.Operands[0].DType.Size() < 4 && min(f.Axes[axis].Size, f.Axes[len(f.Axes)-1].Size) >= 2*side {
		if other, fitting := turnedInputs(f, 2*side); other == axis && fitting == turned {
			side *= 2
		}
	}
	return []solution.Params{{Kernel: "transpose", M: side, N: side, Threads: blockThreads}, s}
}

// turnedInputs finds an outer axis along which inputs are contiguous that are far
// apart along the innermost. It returns the axis, and a bit for each such input.
func turnedInputs(f *nest.Map, side int) (axis, turned int) {
	const (
		shortestSide = 8
		sharedBytes  = 40 << 10
	)
	last := len(f.Axes) - 1
	if f.Axes[last].Size < shortestSide {
		return 0, 0
	}
	for axis = last - 1; axis >= 0; axis-- {
		room := sharedBytes
		for i := f.FirstInput; i < len(f.Operands) && f.Axes[axis].Size >= shortestSide; i++ {
			op := &f.Operands[i]
			bytes := side * (side + 1) * op.DType.Compute().Size()
			if op.Source == problem.Memory && abs(f.Axes[axis].Strides[i]) == 1 && abs(f.Axes[last].Strides[i]) > 1 && bytes <= room {
				turned, room = turned|1<<i, room-bytes
			}
		}
		if turned != 0 {
			return axis, turned
		}
	}
	return 0, 0
}

func planMap(f *nest.Map, s solution.Params) plan {
	if s.Kernel == "transpose" {
		return planTranspose(f, s)
	}
	l, g, last := newLaunch("map", &f.Signature, s.Vector), newGeometry(&f.Signature), len(f.Axes)-1
	copy(l.spec.outputs[:], f.Values)
	l.spec.constants = mapConstants{Rank: len(f.Axes), Threads: s.Threads, Stages: s.Stages}
	l.walkAll(&f.Axes[last], f.Axes[:last])
	chunks := g.loops(f.Axes, s.Vector)
	l.over(g, ceilDiv(chunks, s.Threads*s.Stages), s.Threads)
	return l
}

func planTranspose(f *nest.Map, s solution.Params) plan {
	axis, turned := turnedInputs(f, s.M)
	last := len(f.Axes) - 1
	rows, columns := f.Axes[axis], f.Axes[last]
	planes := slices.Concat(f.Axes[:axis], f.Axes[axis+1:last])
	if len(planes) == 0 {
		planes = []nest.Axis{{Size: 1}}
	}
	across, down := ceilDiv(columns.Size, s.N), ceilDiv(rows.Size, s.M)

	l, g := newLaunch("transpose", &f.Signature, 1), newGeometry(&f.Signature)
	copy(l.spec.outputs[:], f.Values)
	l.spec.constants = transposeConstants{Rank: len(planes), Threads: s.Threads, Side: s.M, Turned: turned}
	blocks := g.loops(planes, 1) * across * down
	g.divisor(across)
	g.divisor(down)
	g.axis(rows)
	g.axis(columns)
	l.over(g, blocks, s.Threads)
	return l
}
