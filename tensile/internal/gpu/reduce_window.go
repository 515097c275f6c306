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
	Run        int  `hip:"RUN"`
	RunPad     int  `hip:"RUN_PAD"`
	Piece      int  `hip:"PIECE"`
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
		vector = outputChunk(f, last)
	}
	if run := runningPath(f); run >= 0 {
		vector = runLength(f, &f.Paths[run])
	}
	// A GPU starts about one block a nanosecond, so a block of few elements leaves its memory idle.
	threads := blockThreads
	if vector == 1 {
		threads *= 2
	}
	return []solution.Params{{Kernel: "taps", Threads: threads, Vector: vector}}
}

// outputChunk returns the longest chunk of output 0 that divides an axis.
func outputChunk(f *nest.ReduceWindow, a *nest.Axis) int {
	vector := chunkBytes / max(f.Operands[0].DType.Size(), 2)
	for a.Size%vector != 0 {
		vector /= 2
	}
	return vector
}

// runningPath returns the path along which output 0 is contiguous, or -1.
func runningPath(f *nest.ReduceWindow) int {
	return slices.IndexFunc(f.Paths, func(p nest.Path) bool { return p.Out.Size > 1 && p.Out.Strides[0] == 1 })
}

// runLength returns how many neighbours along p a thread takes. The code that finds
// their taps is unrolled, and must be the same for every chunk.
func runLength(f *nest.ReduceWindow, p *nest.Path) int {
	const longestReach, mostTaps = 16, 64
	vector, taps := outputChunk(f, &p.Out), 1.0
	for _, each := range f.Paths {
		taps *= float64(each.Taps)
	}
	if max(p.Taps*p.Dilation, p.Pad, 4*p.Stride) > longestReach || taps > mostTaps || f.Transposed && vector%p.Stride != 0 {
		return 1
	}
	return vector
}

// pieceLength returns how many pixels along p are read at once, for chunks of the outputs
// that run along it. A piece is aligned, and lies wholly inside the image or outside it.
func pieceLength(f *nest.ReduceWindow, p *nest.Path, vector int) int {
	if f.Transposed {
		vector /= p.Stride
	}
	for p.Image.Size%vector != 0 {
		vector /= 2
	}
	return vector
}

// sharingTaps cuts an innermost axis that would fill most of a block into strips, if windows overlap along
// the axis around it. A block then runs down a strip, and finds most of its taps in its own cache.
func sharingTaps(f *nest.ReduceWindow, axes []nest.Axis, threads int) []nest.Axis {
	const narrowest, widest = 8, 32
	last := len(axes) - 1
	strip := axes[last]
	strip.Size = min(strip.Size&-strip.Size, widest)
	for i, p := range f.Paths {
		if last > 0 && axes[last-1].Strides[len(f.Operands)+i] != 0 && p.Taps > 2*p.Stride && strip.Size >= narrowest && 4*axes[last].Size > threads {
			return append(axes[:last-1:last-1], chunked(axes[last], strip.Size), axes[last-1], strip)
		}
	}
	return axes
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
	axes, images := slices.Clone(f.Axes), []nest.Axis{paths[0].Image, paths[1].Image, paths[2].Image}
	for _, p := range f.Paths {
		axes = append(axes, p.Out)
	}
	run, runPad, piece, inner := runningPath(f), 0, 1, len(f.Axes)-1
	if s.Vector == 1 {
		run = -1
	} else if run >= 0 {
		runPad, piece, inner = paths[run].Pad, pieceLength(f, &paths[run], s.Vector), len(f.Axes)+run
	}
	along := axes[inner]
	axes = slices.Delete(axes, inner, inner+1)
	l.walkAll(&along, axes, images)
	for i := range f.Operands {
		if run >= 0 && f.AtTap>>i&1 != 0 {
			l.walk(i, piece, accessOf(i, piece, &images[run], axes, images[:run], images[run+1:]))
		}
	}
	axes = append(axes, chunked(along, s.Vector))
	slices.SortStableFunc(axes, func(a, b nest.Axis) int { return cmp.Compare(abs(b.Strides[0]), abs(a.Strides[0])) })
	axes = sharingTaps(f, axes, s.Threads)

	g.add(nest.Count(axes))
	for _, axis := range axes {
		g.axis(axis)
	}
	g.offsets(&along)
	for _, p := range paths {
		g.axis(p.Image)
		g.add(p.Pad)
	}
	l.spec.constants = reduceWindowConstants{
		Rank: len(axes), Threads: s.Threads, AtTap: int(f.AtTap), Transposed: f.Transposed, EmptyImage: nest.Count(images) == 0,
		Run: run, RunPad: runPad, Piece: piece,
		Taps0: paths[0].Taps, Stride0: paths[0].Stride, Dilation0: paths[0].Dilation,
		Taps1: paths[1].Taps, Stride1: paths[1].Stride, Dilation1: paths[1].Dilation,
		Taps2: paths[2].Taps, Stride2: paths[2].Stride, Dilation2: paths[2].Dilation,
	}
	l.over(g, ceilDiv(nest.Count(axes), s.Threads), s.Threads)
	return l
}
