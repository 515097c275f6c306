package gpu

import (
	"cmp"
	"slices"

	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/internal/solution"
	"github.com/shale-go/shale/tensile/problem"
)

type windowConstants struct {
	Rank    int `hip:"RANK"`
	Threads int `hip:"THREADS"`
	Op      int `hip:"OP"`
	// Each is the taps of a slide that is unrolled, or 0.
	Taps0      int  `hip:"TAPS0"`
	Taps1      int  `hip:"TAPS1"`
	Taps2      int  `hip:"TAPS2"`
	EmptyImage bool `hip:"EMPTY_IMAGE"`
}

func windowSolutions(f *nest.Window) []solution.Params {
	if taps := asReduceWindow(f); taps != nil {
		return reduceWindowSolutions(taps)
	}
	vector := 1
	if f.Channels.Strides[nest.WindowY] == 1 {
		vector = chunkLength(&f.Signature, &f.Channels)
	}
	return []solution.Params{{Kernel: "window", Threads: blockThreads / 2, Vector: vector}}
}

// asReduceWindow restates a pooling whose chunks would lie along a slide, where only
// reduce_window.hip has them. It returns nil for any other.
func asReduceWindow(f *nest.Window) *nest.ReduceWindow {
	slots, t := len(f.Operands), f.Operands[nest.WindowX].DType.Compute()
	if f.Op == problem.WeightedSum || slots+problem.MaxSpatial > problem.MaxOperands {
		return nil
	}
	x, result := scalar.Leaf(scalar.OpArg, 0, t), scalar.Leaf(scalar.OpResult, 0, t)
	r := &nest.ReduceWindow{Signature: f.Signature, Axes: nest.Simplify([]nest.Axis{f.Batch, f.Channels}, 0), AtTap: 1 << nest.WindowX}
	r.FirstInput, r.Passes = nest.WindowX, []nest.Pass{nest.Fold(problem.Sum, x)}
	taps := 1
	for i, s := range f.Slides {
		p := nest.Path{Slide: s.Slide, Out: f.Positions[i], Image: nest.Axis{Size: s.In}}
		p.Out.Strides[slots+i], p.Image.Strides[nest.WindowX] = 1, s.InStride
		if f.Op == problem.MeanWithPadding && (s.Out-1)*s.Stride+(s.Taps-1)*s.Dilation >= s.Pad+s.In+s.PadAfter {
			return nil // its windows differ in their counts
		}
		r.Paths, taps = append(r.Paths, p), taps*s.Taps
	}
	if run := runningPath(r); run < 0 || runLength(r, &r.Paths[run]) == 1 {
		return nil
	}
	switch f.Op {
	case problem.Largest:
		r.Passes[0] = nest.Fold(problem.Max, x)
	case problem.Mean:
		r.Passes = append(r.Passes, nest.Fold(problem.Sum, scalar.Int(t, 1)))
		result = scalar.Apply(scalar.OpDiv, result, scalar.Leaf(scalar.OpResult, 1, t))
	case problem.MeanWithPadding:
		result = scalar.Apply(scalar.OpDiv, result, scalar.Int(t, int64(taps)))
	}
	r.Values = []scalar.Expr{scalar.Rewrite(f.Value, func(e scalar.Expr) scalar.Expr {
		switch n := scalar.Root(e); n.Op {
		case scalar.OpResult:
			return result
		case scalar.OpArg:
			return scalar.Leaf(scalar.OpArg, n.Index+f.FirstInput-r.FirstInput, e.Type())
		}
		return scalar.Expr{}
	})}
	return r
}

// A windowAxis also moves the start of the window along each slide.
type windowAxis struct {
	nest.Axis
	moves [problem.MaxSpatial]int
}

func planWindow(f *nest.Window, s solution.Params) plan {
	if s.Kernel != "window" {
		return planReduceWindow(asReduceWindow(f), s)
	}
	l, g := newLaunch("window", &f.Signature, s.Vector), newGeometry(&f.Signature)
	combiner := problem.Sum
	if f.Op == problem.Largest {
		combiner = problem.Max
	}
	l.spec.slots += problem.MaxSpatial
	l.spec.outputs[0], l.spec.passes[0] = f.Value, resultOf(combiner, f.Operands[nest.WindowX])

	missing := problem.MaxSpatial - len(f.Slides)
	axes, moving := []windowAxis{{Axis: f.Batch}}, append([]nest.Axis{f.Batch}, f.Positions...)
	for i, slide := range f.Slides {
		axis := windowAxis{Axis: f.Positions[i]}
		axis.moves[missing+i] = slide.Stride
		axes = append(axes, axis)
		taps := nest.Axis{Size: 2} // only its strides matter
		if taps.Strides[nest.WindowX] = slide.InStride; f.Op == problem.WeightedSum {
			taps.Strides[nest.WindowWeights] = f.TapStrides[i]
		}
		moving = append(moving, taps)
	}
	l.walkAll(&f.Channels, moving)
	axes = append(axes, windowAxis{Axis: chunked(f.Channels, s.Vector)})
	slices.SortStableFunc(axes, func(a, b windowAxis) int {
		return cmp.Compare(abs(b.Strides[nest.WindowY]), abs(a.Strides[nest.WindowY]))
	})

	chunks := nest.Count(f.Positions) * f.Batch.Size * f.Channels.Size / s.Vector
	g.add(chunks)
	for _, axis := range axes {
		g.axis(axis.Axis)
		g.add(axis.moves[:]...)
	}
	g.offsets(&f.Channels)
	g.add(0, 0, 0)
	taps := addSlides(g, f)
	l.spec.constants = windowConstants{
		Rank: len(axes), Threads: s.Threads, Op: int(f.Op), Taps0: taps[0], Taps1: taps[1], Taps2: taps[2],
		EmptyImage: f.Operands[nest.WindowX].Extent == 0,
	}
	l.over(g, ceilDiv(chunks, s.Threads), s.Threads)
	return l
}

// addSlides adds the three Slides of window.hip, and returns the taps of those to unroll.
func addSlides(g *geometry, f *nest.Window) (unrolled [problem.MaxSpatial]int) {
	const mostTaps, mostUnrolled = 7, 27
	missing := problem.MaxSpatial - len(f.Slides)
	for i := range missing {
		g.add(1, 0, 0, 1, 0, 0, 0)
		unrolled[i] = 1
	}
	for i, s := range f.Slides {
		weights := 0
		if f.Op == problem.WeightedSum {
			weights = f.TapStrides[i]
		}
		g.add(s.Taps, s.Dilation, s.Pad, s.In, s.PadAfter, s.InStride, weights)
	}
	total := 1
	for i, s := range slices.Backward(f.Slides) {
		if total *= s.Taps; s.Taps > mostTaps || total > mostUnrolled {
			break
		}
		unrolled[missing+i] = s.Taps
	}
	return unrolled
}

// resultOf returns how a kernel combines values that it computes itself, of op's compute type.
func resultOf(c problem.Combiner, op nest.Operand) nest.Pass {
	pass := nest.Fold(c, scalar.Leaf(scalar.OpResult, 0, op.DType))
	pass.Value = scalar.Expr{}
	return pass
}
