package gpu

import (
	"cmp"
	"slices"

	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/solution"
	"github.com/shale-go/shale/tensile/problem"
)

// A window's shape is part of the code: a model has few, and a transposed one divides by its strides.
type reduceWindowConstants struct {
	Rank       int  `hip:"RANK"`
	Threads    int  `hip:"THREADS"`
	AtTap      int  `hip:"AT_TAP"`
	Transposed bool `hip:"TRANSPOSED"`
	EmptyImage bool `hip:"EMPTY_IMAGE"`
	Taps0      int  `hip:"TAPS0"`
	Taps1      int  `hip:"TAPS1"`
	Taps2      int  `hip:"TAPS2"`
	Stride0    int  `hip:"STRIDE0"`
	Stride1    int  `hip:"STRIDE1"`
	Stride2    int  `hip:"STRIDE2"`
	Dilation0  int  `hip:"DILATION0"`
	Dilation1  int  `hip:"DILATION1"`
	Dilation2  int  `hip:"DILATION2"`
}

func reduceWindowSolutions(f *nest.ReduceWindow) []solution.Params {
	vector := 1
	if last := &f.Axes[len(f.Axes)-1]; last.Strides[0] == 1 {
		vector = chunkLength(&f.Signature, last)
	}
	// A GPU starts about one block a nanosecond, so a block of few elements leaves its memory idle.
	threads := blockThreads
	if vector == 1 {
		threads *= 2
	}
	return []solution.Params{{Kernel: "taps", Threads: threads, Vector: vector}}
}

func planReduceWindow(f *nest.ReduceWindow, s solution.Params) plan {
	l, g := newLaunch("reduce_window", &f.Signature, s.Vector), newGeometry(&f.Signature)
	copy(l.spec.outputs[:], f.Values)
	copy(l.spec.passes[:], f.Passes)
	l.spec.slots += problem.MaxSpatial
	g.operands += problem.MaxSpatial

	still := nest.Path{Slide: problem.Slide{Taps: 1, Stride: 1, Dilation: 1}, Image: nest.Axis{Size: 1}}
	paths := [...]nest.Path{still, still, still}
	copy(paths[:], f.Paths)
	last := len(f.Axes) - 1
	axes, images := slices.Clone(f.Axes[:last]), []nest.Axis{paths[0].Image, paths[1].Image, paths[2].Image}
	for _, p := range f.Paths {
		axes = append(axes, p.Out)
	}
	l.walkAll(&f.Axes[last], axes, images)
	axes = append(axes, chunked(f.Axes[last], s.Vector))
	slices.SortStableFunc(axes, func(a, b nest.Axis) int { return cmp.Compare(abs(b.Strides[0]), abs(a.Strides[0])) })

	g.add(nest.Count(axes))
	for _, axis := range axes {
		g.axis(axis)
	}
	g.offsets(&f.Axes[last])
	for _, p := range paths {
		g.axis(p.Image)
		g.add(p.Pad)
	}
	l.spec.constants = reduceWindowConstants{
		Rank: len(axes), Threads: s.Threads, AtTap: int(f.AtTap), Transposed: f.Transposed, EmptyImage: nest.Count(images) == 0,
		Taps0: paths[0].Taps, Stride0: paths[0].Stride, Dilation0: paths[0].Dilation,
		Taps1: paths[1].Taps, Stride1: paths[1].Stride, Dilation1: paths[1].Dilation,
		Taps2: paths[2].Taps, Stride2: paths[2].Stride, Dilation2: paths[2].Dilation,
	}
	l.over(g, ceilDiv(nest.Count(axes), s.Threads), s.Threads)
	return l
}
